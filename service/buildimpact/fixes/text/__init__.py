"""What a C or C++ file says in all of its branches, and how to edit it. Nothing here runs a compiler."""
