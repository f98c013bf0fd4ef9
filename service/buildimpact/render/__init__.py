"""Reports as text, Markdown and CSV."""
