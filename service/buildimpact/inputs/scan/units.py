"""Which files a tree compiles: those that are listed, else the sources that no other file includes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from buildimpact.inputs.named_files import check_unit_count
from buildimpact.inputs.scan.file_graph import FileGraph
from buildimpact.inputs.scan.parallel_lexing import Loader
from buildimpact.inputs.scan.resolve.file_index import folded_name
from buildimpact.inputs.scan.setup import ListedUnit
from buildimpact.model.paths import base_name, is_c_family, is_source, parent
from buildimpact.model.records import Unit, numbered
from buildimpact.settings import Limits


class Found(NamedTuple):
    units: tuple[Unit, ...] = ()
    # Parallel to `units`, if they were listed.
    listed: tuple[ListedUnit, ...] = ()
    missing: tuple[str, ...] = ()
    unforced: frozenset[str] = frozenset()


class DefaultUnits:
    """Every C-family file is read, since even a header that no unit reaches may include a source."""

    def __init__(self, graph: FileGraph, excluded: Callable[[str], bool], limits: Limits) -> None:
        self._limits = limits
        self._graph = graph
        self._excluded = excluded
        self._c_family: set[str] = set()
        self._sources: dict[str, Unit] = {}
        self._sketch_tabs: set[str] = set()

    def find(self, changed: Collection[str], names: set[str] | None, load: Loader, past: bool) -> Found:
        graph, lookup = self._graph, self._graph.lookup
        if names is None:
            changed = lookup.files.keys() | self._c_family
        for path in filter(is_c_family, changed):
            if path in lookup.files and not (self._excluded(path) or lookup.is_built(path)):
                self._c_family.add(path)
                if path.endswith(".ino"):
                    self._sketch_tabs.add(path)
                elif is_source(path):
                    self._sources.setdefault(path, Unit(path, path))
            else:
                self._c_family.discard(path)
                self._sources.pop(path, None)
                self._sketch_tabs.discard(path)
        check_unit_count(len(self._sources), self._limits, "the input")
        graph.read(self._c_family.intersection(changed), load)
        named = self._sources.keys() & graph.includers.keys()
        included = {path for path in named if graph.is_included_from(path, self._c_family)}
        paths = sorted(self._sources)
        for path in included:
            del paths[bisect_left(paths, path)]
        return Found((*map(self._sources.__getitem__, paths), *_sketches(self._sketch_tabs)))


def _sketches(tabs: Collection[str]) -> Iterator[Unit]:
    """Arduino joins a folder's .ino files into one unit, starting with the one named as the folder."""
    for folder, group in groupby(sorted(tabs, key=lambda path: (parent(path), path)), key=parent):
        paths = list(group)
        main = next((path for path in paths if base_name(path) == f"{base_name(folder)}.ino"), paths[0])
        yield Unit(main, main, tuple(path for path in paths if path != main))


class ListedUnits:
    def __init__(
        self, graph: FileGraph, excluded: Callable[[str], bool], listed: Collection[ListedUnit]
    ) -> None:
        self._graph = graph
        self._listed = [each for each in listed if not excluded(each.source)]
        self._names = {
            folded_name(path)
            for each in self._listed
            for path in (each.source, *(tried[0] for tried in each.forced))
        }
        self._found: Found | None = None

    def find(self, changed: Collection[str], names: set[str] | None, load: Loader, past: bool) -> Found:
        """In the `past`, a source that does not exist is left out. In the present it is missing."""
        found = self._found
        if found is None or found.missing or names is None or not names.isdisjoint(self._names):
            found = self._found = self._place(past)
            self._graph.read({path for unit in found.units for path in (unit.source, *unit.forced)}, load)
        return found

    def _place(self, past: bool) -> Found:
        lookup = self._graph.lookup

        @cache
        def first(paths: tuple[str, ...]) -> str | None:
            return next(filter(None, map(lookup.find, paths)), None) or lookup.find_folded(paths[0])

        placed = [
            (each, path or each.source)
            for each in self._listed
            if (path := first((each.source,))) or not past
        ]
        seen: Counter[str] = Counter()
        units = []
        for each, source in placed:
            forced = filter(None, map(first, each.forced))
            units.append(Unit(numbered(each.key or source, seen), source, tuple(dict.fromkeys(forced))))
        return Found(
            tuple(units),
            tuple(each for each, _ in placed),
            tuple(source for _, source in placed if source not in lookup.files),
            frozenset(tried[0] for each, _ in placed for tried in each.forced if not first(tried)),
        )
