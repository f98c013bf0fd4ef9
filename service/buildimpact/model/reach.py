"""Which files the units of one graph read, worked out when it is first needed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from pyroaring import FrozenBitMap

from buildimpact.errors import past_limit
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, Includes, UnitSets, entries_explaining, iter_readers
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge, Unit
from buildimpact.settings import Limits


class Reach:
    """Snapshots with the same graph may share one. A caller that already has the results passes them in."""

    def __init__(
        self,
        units: tuple[Unit, ...],
        includes: Includes,
        recorded: UnitSets | None = None,
        not_following: Mapping[Edge, FrozenBitMap] | None = None,
        *,
        units_by_file: UnitSets | None = None,
        entries: UnitSets | None = None,
    ) -> None:
        self.units = units
        self.includes = includes
        self.recorded = recorded
        self.not_following = not_following or {}
        self._units_by_file = units_by_file if recorded is None else recorded
        self._entries = entries

    @property
    def units_by_file(self) -> UnitSets:
        if self._units_by_file is None:
            self._units_by_file = dict(iter_readers(self.includes, self.entries))
        return self._units_by_file

    @property
    def entries(self) -> UnitSets:
        if self._entries is None:
            self._entries = self._find_entries()
        return self._entries

    def _find_entries(self) -> UnitSets:
        starts: dict[str, list[int]] = defaultdict(list)
        for position, unit in enumerate(self.units):
            for path in (unit.source, *unit.forced):
                starts[path].append(position)
        entries = {path: FrozenBitMap(positions) for path, positions in starts.items()}
        if self.recorded is None:
            return entries
        read = {path: units & self.recorded.get(path, NO_UNITS) for path, units in entries.items()}
        return entries_explaining(self.includes, read, self.recorded, self.let_through)

    def let_through(self, includer: str, target: str) -> FrozenBitMap:
        """The units that follow this include if they read `includer`."""
        readers = self.units_by_file.get(target, NO_UNITS)
        skipping = self.not_following.get((includer, target))
        return readers - skipping if skipping else readers

    @cached_property
    def headers(self) -> list[str]:
        own = Counter(unit.source for unit in self.units)
        return [path for path, units in self.units_by_file.items() if len(units) > own.get(path, 0)]

    @cached_property
    def total_pairs(self) -> int:
        return count_pairs(self.units_by_file)

    def enforce(self, limits: Limits) -> None:
        """Refuse a graph past a limit. A closure stops as soon as it passes the limit on pairs."""
        if len(self.units) > limits.units:
            raise past_limit("the input", limits.units, "units", "units")
        known = self._units_by_file
        found, pairs = {}, 0
        for path, units in iter_readers(self.includes, self.entries) if known is None else known.items():
            found[path] = units
            pairs += len(units)
            if pairs > limits.pairs:
                raise past_limit("the input", limits.pairs, "pairs", "pairs")
            if len(path) > limits.path_length:
                raise past_limit("the input", limits.path_length, "characters in a path", "path_length")
        if known is None:
            self._units_by_file = found


def count_pairs(units_by_file: UnitSets) -> int:
    """Files outside the source root make no pairs."""
    return sum(len(units) for path, units in units_by_file.items() if not is_system(path))
