"""What removing or adding includes would do."""
