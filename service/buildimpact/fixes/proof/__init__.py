"""Compile edited copies of the project, and compare the results with the original."""
