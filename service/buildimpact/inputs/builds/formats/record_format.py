"""How a format of dependency records is recognised and read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.sources.source import Source


@dataclass(frozen=True)
class RecordFormat:
    name: str
    # Completes "12 compilations in ...".
    description: str
    # Adds what the named members of a folder hold to the build's records.
    read: Callable[[Build, Sequence[str]], None]
    # Whether a file that starts with this text is of the format.
    starts_like: Callable[[str], bool]
    # Members with these endings in any letter case are candidates, if `claims` also accepts their names.
    endings: tuple[str, ...] = ()
    claims: Callable[[str], bool] = bool
    # Endings that no other kind of file has, so that nothing needs to be opened.
    certain_endings: tuple[str, ...] = ()
    # The build writes these files beside its objects. Other formats can be saved anywhere.
    beside_objects: bool = False
    # The home of the build folder that a member reveals, given the nearest home that is already known.
    find_home: Callable[[Source, str, str | None], str | None] | None = None
    # Fills the build's directory, root, graph and seconds, for a tool that has its own way to state them.
    describe: Callable[[Build], None] | None = None
    # A quick count of the records in one file's content, for a format that puts many in a file.
    count_records: Callable[[bytes], int] | None = None

    def count(self, source: Source, names: Sequence[str]) -> int:
        count_records = self.count_records
        return sum(count_records(source[name].read()) for name in names) if count_records else len(names)
