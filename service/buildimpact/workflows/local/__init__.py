"""What needs the user's own checkout or compiler, and so never runs in the service."""
