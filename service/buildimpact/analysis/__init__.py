"""Pure functions from snapshots to figures."""
