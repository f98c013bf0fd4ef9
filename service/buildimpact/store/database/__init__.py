"""The database itself: connections, tables and the version of its schema."""
