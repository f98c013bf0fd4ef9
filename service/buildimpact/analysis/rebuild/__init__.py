"""What an edit rebuilds."""
