"""Commits that the service has stored: uploading, finding and following them."""
