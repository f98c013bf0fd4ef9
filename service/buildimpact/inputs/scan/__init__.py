"""Read the #include lines themselves: of a folder, an archive, a commit or a whole history.

To compare a working tree with a commit, keep one `Scanner`, which then reads only the files that differ:

    scanner = Scanner(folder, options, compilations)
    head, base = scanner.reading.snapshot, scanner.commit(merge_base)
"""

from buildimpact.inputs.scan.history.commits import history_method, walk_history
from buildimpact.inputs.scan.scanner import Scanner, read, recognises

__all__ = [
    "Scanner",
    "history_method",
    "read",
    "recognises",
    "walk_history",
]
