"""A small C++ project with a history, for `buildimpact demo`."""
