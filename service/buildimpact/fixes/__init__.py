"""Propose edits of includes, prove that they change nothing, and write the patch."""
