"""The records that a compiler or build tool leaves behind.

`discovery` finds the build folders, `loading` reads each one's records in one of `formats` and its build
graph, and `reader` has `assembly` make a snapshot of them.
"""

from buildimpact.inputs.builds.discovery import holds_records as recognises
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.sources.source import Source

__all__ = ["read", "recognises"]


def read(source: Source, options: ReadOptions) -> ReadResult:
    # Imported here because it loads numpy, which `recognises` must not.
    from buildimpact.inputs.builds.reader import read_builds

    return read_builds(source, options)
