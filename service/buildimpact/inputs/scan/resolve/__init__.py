"""Find the file that an #include names."""
