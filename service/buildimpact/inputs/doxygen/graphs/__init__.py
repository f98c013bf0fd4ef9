"""From Doxygen's drawings of includes to one graph."""
