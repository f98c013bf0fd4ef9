"""What compiling costs, in seconds and in bytes."""
