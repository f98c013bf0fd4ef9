"""Snapshots as bytes, for the database and for uploads. docs/storage.md describes the format."""
