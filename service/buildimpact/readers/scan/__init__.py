"""Read the #include lines themselves: of a folder, an archive, a commit or a whole history.

To compare a working tree with a commit, keep one `Scanner`, which then reads only the files that differ:

    scanner = Scanner(folder, options, compilations)
    head, base = scanner.reading.snapshot, scanner.commit(merge_base)
"""

from buildimpact.readers.scan.enrichment import enrich
from buildimpact.readers.scan.history import walk_history
from buildimpact.readers.scan.rewinding import rewind
from buildimpact.readers.scan.scanner import Scanner, read, recognises

__all__ = [
    "Scanner",
    "enrich",
    "read",
    "recognises",
    "rewind",
    "walk_history",
]
