"""Scan one commit after another."""
