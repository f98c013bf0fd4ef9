"""Commits, branches and pushes: what is known of a snapshot's place in history."""
