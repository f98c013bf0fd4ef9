"""A git checkout: its changes, its history and its objects. Nothing here writes to it."""
