"""What it costs a unit to read a file, in bytes and in estimated seconds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.header_rate import header_rates
from buildimpact.lazy import cached_property
from buildimpact.model.closure import UnitSets
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

# For a file whose text was not seen, such as one that the change deleted.
_USUAL_DENSITY = 45


def positions(units: FrozenBitMap) -> Positions:
    """A set of units as an ascending index array."""
    return np.asarray(units.to_array(), dtype=np.intp)


@dataclass(frozen=True)
class ParseCosts:
    """A file costs a unit its weight times that unit's rate, or nothing if it comes precompiled."""

    snapshot: Snapshot
    # Seconds for each unit of weight, by the unit's position.
    rates: Floats

    @classmethod
    def fitted(cls, snapshot: Snapshot, seconds: Sequence[float]) -> "ParseCosts":
        """The rates that explain `seconds`, each unit's compile time."""
        weighing = cls(snapshot, np.ones(len(snapshot.units)))
        totals = np.zeros(len(snapshot.units))
        for path, readers in snapshot.units_by_file.items():
            units = positions(readers)
            totals[units] += weighing.seconds(path, units)
        if snapshot.system_cost != "known":
            # Nothing is known of most that the units read, so their time is spread evenly over the rest.
            return cls(snapshot, np.divide(seconds, totals, out=np.zeros_like(totals), where=totals > 0))
        own = np.array([weighing.weight(unit.source) for unit in snapshot.units], dtype=float)
        in_c = np.array([unit.source.endswith(".c") for unit in snapshot.units])
        return cls(
            snapshot,
            header_rates(np.array(seconds), np.maximum(totals - own, 0), own, in_c, snapshot.header_share),
        )

    def carried_to(self, other: Snapshot, matched: Mapping[int, int]) -> "ParseCosts":
        """The same rates for another snapshot. `matched` leads from its positions to this one's."""
        return ParseCosts(other, self.rates[[matched.get(each, 0) for each in range(len(other.units))]])

    def weight(self, path: str) -> float:
        """The bytes of plain code that would take as long. Without sizes, each project file weighs 1."""
        sizes, density = self.snapshot.size_bytes, self.snapshot.parse_density
        if not sizes:
            return not is_system(path)
        return sizes.get(path, 0) * (density.get(path, _USUAL_DENSITY) / 100 if density else 1)

    def seconds(self, path: str, units: Positions) -> Floats:
        """What each of `units` spends on one file."""
        seconds = self.weight(path) * self.rates[units]
        return (
            np.where(self._precompiled(path)[self._numbers[units]], 0, seconds) if self._makers else seconds
        )

    def by_numbers(self, paths: Sequence[str]) -> Callable[[Positions, Positions], Floats]:
        """As `seconds`, for many pairs at once: each is a place in `paths` and a unit."""
        weights = np.array([self.weight(path) * ~self._precompiled(path) for path in paths], dtype=float)
        return lambda files, units: weights[files, self._numbers[units]] * self.rates[units]

    def total(self, pairs: UnitSets) -> float:
        return math.fsum(self.seconds(path, positions(units)).sum() for path, units in pairs.items())

    @cached_property
    def _makers(self) -> Mapping[int, int]:
        """For each unit that uses a precompiled header, the unit that compiles that header."""
        units = self.snapshot.units
        # An even spread of a unit's time, as without system files, takes no account of precompiling.
        forced = {path for unit in units for path in unit.forced if self.snapshot.system_cost == "known"}
        compiling = {unit.source: position for position, unit in enumerate(units) if unit.source in forced}
        return {
            position: compiling[path]
            for position, unit in enumerate(units if compiling else ())
            for path in unit.forced
            if path in compiling and path != unit.source
        }

    @cached_property
    def _distinct_makers(self) -> list[int]:
        return sorted(set(self._makers.values()))

    @cached_property
    def _numbers(self) -> Positions:
        """By unit, the number of its precompiled header, from 1; 0 without one."""
        numbers = np.zeros(len(self.snapshot.units), dtype=np.intp)
        numbers[list(self._makers)] = np.searchsorted(self._distinct_makers, list(self._makers.values())) + 1
        return numbers

    def _precompiled(self, path: str) -> NDArray[np.bool_]:
        """By those numbers, whether the precompiled header holds this file."""
        readers = self.snapshot.units_by_file.get(path, ())
        return np.array([False, *(maker in readers for maker in self._distinct_makers)])


def clean_build_costs(snapshot: Snapshot, seconds: Sequence[float] | None) -> ParseCosts | None:
    """None without timings or system files. Seconds that leave those out are no ground for advice."""
    return ParseCosts.fitted(snapshot, seconds) if seconds and snapshot.system_cost == "known" else None
