"""Let each unit follow only the includes that its own command leads to: its search path, and its macros."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pyroaring import BitMap, FrozenBitMap

from buildimpact.inputs.scan.conditions.expressions import UNKNOWN
from buildimpact.inputs.scan.conditions.predefined import platform_macros
from buildimpact.inputs.scan.conditions.preprocessor import Finder, Place, Preprocessor
from buildimpact.inputs.scan.conditions.program import Program
from buildimpact.inputs.scan.file_graph import FileGraph
from buildimpact.inputs.scan.gated import followed, gated_readers
from buildimpact.inputs.scan.setup import ListedUnit, ScanSetup
from buildimpact.inputs.scan.warnings import Unfollowed
from buildimpact.model.closure import iter_readers, union
from buildimpact.model.records import Edge, IncludeLine, Unit
from buildimpact.model.snapshot import Snapshot


class CommandWalks:
    """What a walk of every unit found. It holds until a directive, a target or a unit changes."""

    def __init__(
        self, graph: FileGraph, setup: ScanSetup, wide: Snapshot, listed: Sequence[ListedUnit]
    ) -> None:
        """`wide` has every include that any command may follow, and the size of each file."""
        files = list(wide.size_bytes)
        self._graph = graph
        self._meanings = {
            path: dict(zip(graph.lexed[path].spellings, graph.nodes[path].meanings, strict=True))
            for path in files
        }
        program = Program(
            {path: directives for path in files if (directives := graph.nodes[path].directives)},
            lambda path, spelling: self._meanings[path][spelling].targets,
            list({id(each.macros): each.macros for each in listed if each.macros}.values()),
        )
        # For each include under a condition: the units that may pass it, and those that surely do.
        self._passing: dict[Place, tuple[BitMap, BitMap]] = {
            (path, place): (BitMap(), BitMap())
            for path in files
            for place in program.conditional_places(path)
        }
        self._users: dict[int, BitMap] = defaultdict(BitMap)
        unknown = {**dict.fromkeys(program.macros, UNKNOWN), **platform_macros(setup.platform)}
        for position, (unit, each) in enumerate(zip(wide.units, listed, strict=True)):
            self._users[each.search].add(position)
            if self._passing:
                self._walk(
                    position, unit, Preprocessor(program, each.macros or unknown, self._finder(each.search))
                )
        self._using = cache(
            lambda searches: FrozenBitMap(BitMap().union(*(self._users[n] for n in searches)))
        )
        self._everyone = FrozenBitMap(range(len(wide.units)))
        self._limited = self._limited_includes(files)
        self._gates = {
            (path, target): union([self._followers(path, place, target)[0] for place in places])
            for (path, target), places in self._limited.items()
        }
        self._readers = gated_readers(wide.includes, wide.entries, self._gates)

    def narrowed(self, wide: Snapshot) -> Snapshot:
        readers = self._readers
        includes, lines = followed(wide.includes, wide.lines, self._gates, readers)
        skipped, undecided = {}, {}
        for (path, target), places in self._limited.items():
            for place in places if target in includes.get(path, ()) else ():
                at = IncludeLine(path, target, self._graph.lexed[path].lines[place])
                possible, certain = self._followers(path, place, target)
                skipped[at] = (readers[path] & readers[target]) - possible
                undecided[at] = (readers[path] & possible) - certain
        skipped, undecided = (
            {at: each for at, each in found.items() if each} for found in (skipped, undecided)
        )
        is_closure = not skipped and not undecided and dict(iter_readers(includes, wide.entries)) == readers
        return replace(
            wide,
            includes=includes,
            lines=lines,
            recorded=None if is_closure else readers,
            skipped=skipped,
            undecided=undecided,
        )

    def unfollowed(self, path: str) -> tuple[Unfollowed, ...]:
        """Those of the file's problems that lie where some unit looks."""
        lines, readers = self._graph.lexed[path].lines, self._readers[path]
        return tuple(
            each
            for each in self._graph.nodes[path].unfollowed
            if readers.intersect(self._passing.get((path, lines.index(each.line)), (readers,))[0])
        )

    def _walk(self, position: int, unit: Unit, walk: Preprocessor) -> None:
        for path in (*unit.forced, unit.source):
            walk.run(path)
        for place, holds in walk.passed.items():
            possible, certain = self._passing[place]
            possible.add(position)
            if holds:
                certain.add(position)

    def _finder(self, search: int) -> Finder:
        def target(includer: str, spelling: str) -> str | None:
            targets, searches, _ = self._meanings[includer][spelling]
            if not searches:
                return targets[0] if targets else None
            return next(
                (each for each, users in zip(targets, searches, strict=True) if search in users), None
            )

        return target

    def _limited_includes(self, files: Sequence[str]) -> dict[Edge, list[int]]:
        """The includes with a line that some units may not follow, each with the places of all its lines."""
        limited = {}
        for path in files:
            places: dict[str, list[int]] = defaultdict(list)
            for place, (targets, searches, _) in enumerate(self._graph.nodes[path].meanings):
                for target in targets:
                    places[target].append(place)
                    if searches or (path, place) in self._passing:
                        limited[path, target] = places[target]
        return limited

    def _followers(self, path: str, place: int, target: str) -> tuple[FrozenBitMap, FrozenBitMap]:
        """The units that may follow one line to `target` if they read `path`, and those that surely do."""
        targets, searches, _ = self._graph.nodes[path].meanings[place]
        finding = self._using(searches[targets.index(target)]) if searches else self._everyone
        possible, certain = self._passing.get((path, place), (finding, finding))
        return finding & possible, finding & certain
