"""Choose edits by the names that files declare and use, and by what the edits save."""
