"""The files outside the source root: their sizes, their names, and the includes that lead to them."""
