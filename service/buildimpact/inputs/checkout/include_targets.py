"""Resolve includes among the files that a snapshot's units are recorded to read."""

from collections.abc import Mapping, Sequence

from buildimpact.inputs.scan.conditions.directives import COMPUTED, QUOTED
from buildimpact.inputs.scan.resolve.file_index import Lookup, beneath, folder_of, name_tail
from buildimpact.model.closure import NO_UNITS, UnitSets
from buildimpact.model.paths import clean, common_folder, is_absolute, is_system
from buildimpact.sources.git.objects import Entry
from buildimpact.toolchain.standard_headers import is_standard


class Matcher:
    """`tree` is the checkout's. It supplies links, and the files that hide others from a quoted include."""

    def __init__(self, readers: UnitSets, tree: Mapping[str, Entry], include_dirs: Sequence[str]) -> None:
        links = {path: entry for path, entry in tree.items() if entry.kind == "link"}
        self._readers = readers
        self._tree = tree
        self._known = Lookup(links | {path: Entry("file", path) for path in readers})
        self._include_dirs = include_dirs
        self._candidates: dict[str, list[str]] = {}

    def targets(self, includer: str, spelling: str) -> list[str]:
        """Where the include leads: to several files if units' search paths differ, to none if inactive."""
        mark, name = spelling[0], spelling[1:]
        unserved = self._readers.get(includer, NO_UNITS)
        if mark == COMPUTED:
            return []
        if mark == QUOTED and not is_absolute(name):
            beside = beneath(folder_of(includer), name)
            if path := self._known.find(beside):
                return [path] if path != includer and unserved.intersect(self._readers[path]) else []
            if clean(beside) in self._tree:
                return []
        options = [path for path in self._ending_in(name) if path != includer]
        if len(options) > 1:
            given = [self._known.find(beneath(folder, name)) for folder in self._include_dirs]
            options.sort(
                key=lambda path: (
                    is_system(path) != is_standard(name),
                    -unserved.intersection_cardinality(self._readers[path]),
                    given.index(path) if path in given else len(given),
                    -len(common_folder((folder_of(includer), folder_of(path)))),
                    len(self._readers[path]),
                    path,
                )
            )
        found = []
        for path in options:
            if unserved.intersect(self._readers[path]):
                found.append(path)
                unserved = unserved - self._readers[path]
        return found

    def is_doubtful(self, spelling: str, target: str) -> bool:
        """Whether `target` may share a system header's name by coincidence."""
        name = spelling[1:]
        if is_system(target) or (spelling[0] == QUOTED and target.endswith(name)):
            return False
        given = any(target == beneath(folder, name) for folder in self._include_dirs)
        return not given and (is_standard(name.lower()) or ("/" not in name and not target.endswith(name)))

    def _ending_in(self, name: str) -> list[str]:
        if name not in self._candidates:
            tail = name_tail(name)
            found = self._known.ending_in(tail.lstrip("/")) or self._known.ending_in(tail, fold=True)
            if not found and is_absolute(name):
                # A generated precompiled header or unity source names the project's files in full.
                named = self._known.ending_in(tail.rpartition("/")[2])
                found = {path: real for path, real in named.items() if tail.endswith("/" + path)}
            self._candidates[name] = list(dict.fromkeys(found.values()))
        return self._candidates[name]
