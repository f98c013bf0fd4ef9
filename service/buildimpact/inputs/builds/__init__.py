"""The records that a compiler or build tool leaves behind.

discovery finds build folders; loading reads each one's records and plan; units joins those two;
indirect adds what a unit depends on without listing it; snapshots and reader make the snapshot.
"""

from buildimpact.inputs.builds.discovery import holds_records
from buildimpact.inputs.options import Reading, ReadOptions
from buildimpact.sources.source import Source


def recognises(source: Source, *, by_content: bool) -> bool:
    """Whether the source holds dependency records, or is a build folder that is yet to be built.

    Files are chosen by their names; with `by_content`, saved text under any name counts too.
    """
    return holds_records(source, by_content=by_content)


def read(source: Source, options: ReadOptions) -> Reading:
    # Imported here because it loads numpy, which `recognises` must not.
    from buildimpact.inputs.builds.reader import read_builds

    return read_builds(source, options)
