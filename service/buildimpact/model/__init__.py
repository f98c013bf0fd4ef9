"""The model that every input becomes."""
