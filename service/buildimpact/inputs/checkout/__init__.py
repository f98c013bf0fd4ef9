"""What the project's checkout adds to a compiler's or Doxygen's snapshot."""
