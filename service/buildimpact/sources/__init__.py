"""Folders, archives and git trees as named files. Readers open nothing else."""
