"""Background jobs, each calling a workflow."""
