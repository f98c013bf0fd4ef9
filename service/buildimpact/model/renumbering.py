"""Sets of units under new positions."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import count, groupby
from typing import TypeVar

from pyroaring import BitMap, FrozenBitMap

from buildimpact.model.closure import NO_UNITS, union

Key = TypeVar("Key")

# Shifting one run of positions costs about as much as looking up this many one by one.
_POSITIONS_PER_SHIFT = 30


class Renumbering:
    """Carries sets of units from one snapshot's positions to another's, dropping units with no match."""

    def __init__(self, table: Mapping[int, int]) -> None:
        self._table = table
        self._matched = FrozenBitMap(table)
        # Neighbours move together, so a few shifts renumber a whole set.
        self._runs = [
            (FrozenBitMap(run), offset)
            for offset, run in groupby(self._matched, lambda position: table[position] - position)
        ]
        self._starts = [run.min() for run, _ in self._runs]

    @classmethod
    def keeping(cls, positions: Iterable[int]) -> "Renumbering":
        """Only these positions stay, numbered from 0 in this order."""
        return cls(dict(zip(positions, count())))

    def __call__(self, units: FrozenBitMap) -> FrozenBitMap:
        if not (units := units & self._matched):
            return NO_UNITS
        first, last = bisect_right(self._starts, units.min()), bisect_right(self._starts, units.max())
        if first == last:
            offset = self._runs[first - 1][1]
            return units.shift(offset) if offset else units
        if len(units) > _POSITIONS_PER_SHIFT * (last - first):
            return union([(units & run).shift(offset) for run, offset in self._runs[first - 1 : last]])
        return FrozenBitMap(BitMap(map(self._table.__getitem__, units)))

    def each(self, sets: Mapping[Key, FrozenBitMap]) -> dict[Key, FrozenBitMap]:
        """Every set renumbered, even if it ends up empty. Keys that shared a set still do."""
        distinct = {id(units): units for units in sets.values()}
        done = {identity: self(units) for identity, units in distinct.items()}
        return {key: done[id(units)] for key, units in sets.items()}
