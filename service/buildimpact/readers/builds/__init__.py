"""Records that a compiler or build tool leaves behind."""
