"""Compilers and their command lines."""
