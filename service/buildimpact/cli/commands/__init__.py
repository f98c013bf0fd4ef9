"""One module for each command. A command only translates between flags and a workflow."""
