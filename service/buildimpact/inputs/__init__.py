"""Input formats: a source in, a snapshot out."""
