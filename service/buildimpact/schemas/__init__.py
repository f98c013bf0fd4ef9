"""The JSON contract as typed structs. Unknown is None, never 0."""
