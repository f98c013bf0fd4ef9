"""Parsers for the files that Doxygen writes."""
