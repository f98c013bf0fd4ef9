"""The steps that a build tool's graph leaves out, or states only in part: where generated files come from."""
