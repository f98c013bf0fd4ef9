"""Count what a change to a C or C++ project rebuilds. No Python name here is public: see docs/api.md."""
