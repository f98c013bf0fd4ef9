"""Ninja's manifest and its log of timings."""
