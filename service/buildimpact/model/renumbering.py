"""Sets of units under new positions."""

from collections.abc import Mapping, Sequence
from itertools import count, groupby

from pyroaring import FrozenBitMap

from buildimpact.model.closure import UnitSets, union

# Shifting one run of positions costs about as much as looking up this many one by one.
_POSITIONS_PER_SHIFT = 30


class Renumbering:
    """Carries sets of units from one snapshot's positions to another's, dropping units with no match."""

    def __init__(self, table: Mapping[int, int]) -> None:
        self._table = table
        self.matched = FrozenBitMap(table)
        self._runs = [
            (FrozenBitMap(run), offset)
            for offset, run in groupby(sorted(table), lambda position: table[position] - position)
        ]

    def __call__(self, units: FrozenBitMap) -> FrozenBitMap:
        if len(self._runs) == 1 and not self._runs[0][1]:
            return units & self.matched
        if len(units) > _POSITIONS_PER_SHIFT * len(self._runs):
            return union([(units & run).shift(offset) for run, offset in self._runs])
        return FrozenBitMap(map(self._table.__getitem__, units & self.matched))


def keep_units(readers: UnitSets, kept: Sequence[int]) -> dict[str, FrozenBitMap]:
    """`readers` with only the units at the positions `kept`, numbered from 0. A set may end up empty."""
    renumber = Renumbering(dict(zip(kept, count())))
    return {path: renumber(units) for path, units in readers.items()}
