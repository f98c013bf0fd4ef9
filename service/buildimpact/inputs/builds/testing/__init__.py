"""The tests that a build folder declares, and what each needs. CTest is not run: it writes a log."""
