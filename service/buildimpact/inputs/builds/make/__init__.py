"""Makefiles that a build tool generated."""
