"""The client of a running buildimpact service."""
