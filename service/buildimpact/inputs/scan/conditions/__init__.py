"""Decide which #include lines a unit follows, as its preprocessor would, without running one."""
