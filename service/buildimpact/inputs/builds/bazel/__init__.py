"""What Bazel leaves in its output tree, and the files that it writes when asked."""
