"""The geometry of each chart. `templates/dashboard/charts.html` draws it as SVG, and escapes its text.

Positions are percentages of the plot, from its top left, so a chart fits any width while its text keeps
its size. Only the include graph is laid out in pixels.
"""
