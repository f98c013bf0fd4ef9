"""Which headers each target should precompile, and what that would save."""
