"""What changed between two snapshots, which includes did it, and whether the budget allows it."""
