"""One variant's commits in the database, with their graphs, timings and figures."""
