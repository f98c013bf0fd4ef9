"""The files that get a header only through one include, and so may stop compiling without it."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from pyroaring import BitMap, FrozenBitMap

from buildimpact.analysis.chains import followed_includes, reachable
from buildimpact.model.closure import Includes, components, includers_of, union
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import included_by_project
from buildimpact.schemas.explanation import Loser

MAX_LOSERS = 5
MAX_HEADERS = 5


class Losers:
    """Judges each file by its own includes, whichever unit reads it. Later questions reuse earlier work."""

    def __init__(self, snapshot: Snapshot, without: Collection[Edge] = ()) -> None:
        includes = followed_includes(snapshot)
        for includer, included in without:
            includes[includer] = tuple(each for each in includes.get(includer, ()) if each != included)
        for unit in snapshot.units:
            if unit.forced:
                includes[unit.source] = tuple(dict.fromkeys((*unit.forced, *includes.get(unit.source, ()))))
        groups = components(includes, sorted(snapshot.units_by_file))
        # Includers come first, so the lowest numbers among the headers that a file loses are the nearest.
        self._paths = [path for group in groups for path in group]
        self._numbers = {path: number for number, path in enumerate(self._paths)}
        self._cycles = {path: cycle for cycle in map(frozenset, groups) if len(cycle) > 1 for path in cycle}
        self._includes = includes
        self._includers = includers_of(dict(sorted(includes.items())))
        self._below = _Closures(includes, self._numbers)
        self._above = _Closures(self._includers, self._numbers)
        self._name_of = snapshot.name_of
        # Of the system files, only those that the project names somewhere are worth a file's own include.
        named = included_by_project(snapshot)
        self._internal = self._numbered(p for p in self._paths if is_system(p) and p not in named)
        self._system = self._numbered(filter(is_system, self._paths))
        self._with_two_ways: dict[str, FrozenBitMap] = {}

    def of(self, includer: str, included: str) -> tuple[int, tuple[Loser, ...]]:
        """How many files lose `included`, and the nearest of them with what they lose."""
        total, paths = self.paths(includer, included)
        return total, tuple(self.loss(path, includer, included) for path in islice(paths, MAX_LOSERS))

    def paths(self, includer: str, included: str) -> tuple[int, Iterator[str]]:
        """How many files lose `included`, and all of them, nearest first."""
        if included not in self._includes.get(includer, ()):
            return 0, iter(())
        losers = self._arriving(includer, included) - self._two_ways(included)
        return len(losers), islice(self._upwards(includer, losers), len(losers))

    def _upwards(self, includer: str, losers: FrozenBitMap) -> Iterator[str]:
        """Every file between a loser and `includer` is a loser too."""
        yield includer
        found, seen = [includer], {includer}
        for path in found:
            for each in self._includers.get(path, ()):
                if self._numbers[each] in losers and each not in seen:
                    found.append(each)
                    seen.add(each)
                    yield each

    def _arriving(self, includer: str, included: str) -> FrozenBitMap:
        """The files that reach `includer` without passing through `included`."""
        cycle = self._cycles.get(included, frozenset())
        if includer not in cycle:
            return self._above.of(includer)
        if len(self._includers[included]) == 1:
            return self._above.of(included) - FrozenBitMap([self._numbers[included]])
        inside = reachable(self._includers, [includer], lambda path: path in cycle and path != included)
        outside = {each for path in inside for each in self._includers[path] if each not in cycle}
        return union([self._numbered(inside), *map(self._above.of, outside)])

    def _two_ways(self, included: str) -> FrozenBitMap:
        if included not in self._with_two_ways:
            once, twice = BitMap(), BitMap()
            for includer in self._includers[included]:
                if includer != included:
                    arriving = self._arriving(includer, included)
                    twice |= once & arriving
                    once |= arriving
            self._with_two_ways[included] = FrozenBitMap(twice)
        return self._with_two_ways[included]

    def loss(self, path: str, includer: str, included: str) -> Loser:
        """What one of those files loses."""
        above = self._above.of(includer)
        on_the_way = reachable(
            self._includes, [path], lambda each: each != included and self._numbers[each] in above
        )
        beside = {each for file in on_the_way for each in self._includes[file]} - on_the_way - {included}
        lost = self._below.of(included) - union([self._numbered(on_the_way), *map(self._below.of, beside)])
        lost -= self._internal
        nearest = (*(lost - self._system)[:MAX_HEADERS], *(lost & self._system)[:MAX_HEADERS])
        first = dict.fromkeys(map(self._name_of, (included, *map(self._paths.__getitem__, nearest))))
        return Loser(path, tuple(first)[:MAX_HEADERS], len(lost))

    def _numbered(self, paths: Iterable[str]) -> FrozenBitMap:
        return FrozenBitMap(map(self._numbers.__getitem__, paths))


class _Closures:
    """Each file with all that it leads to, found when first asked for."""

    def __init__(self, graph: Includes, numbers: dict[str, int]) -> None:
        self._graph = graph
        self._numbers = numbers
        self._known: dict[str, FrozenBitMap] = {}

    def of(self, path: str) -> FrozenBitMap:
        known, graph = self._known, self._graph
        if path not in known:
            if not graph.get(path):
                return FrozenBitMap([self._numbers[path]])
            unknown = {each: graph.get(each, ()) for each in reachable(graph, [path], self._is_unknown)}
            for group in reversed(components(unknown, [path])):
                if group[0] in unknown:
                    beyond = [known[each] for file in group for each in unknown[file] if each in known]
                    closure = union([FrozenBitMap(map(self._numbers.__getitem__, group)), *beyond])
                    known.update(dict.fromkeys(group, closure))
        return known[path]

    def _is_unknown(self, path: str) -> bool:
        return path not in self._known
