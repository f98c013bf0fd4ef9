"""One table of seconds for a snapshot's units: raw timings, repaired from history and estimated."""

import heapq
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.steadying import EarlierBuild, load_factors
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.records import Unit
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import IncludeSeconds, Notice, Timing

DEFAULT_JOBS = 8

# A compiler cache leaves no mark in the log. A time this short is a hit if the unit's last longer time
# was at least that many times as long.
CACHE_HIT_SECONDS = 0.2
CACHE_HIT_FACTOR = 10
# Hardly any real compilation is this quick; a build of mostly such times came from a cache.
_IMPLAUSIBLE_SECONDS = 0.03
_FEWEST_TO_SUSPECT = 20
_FEWEST_FOR_A_FOLDER = 3


@dataclass(frozen=True)
class Prices:
    """Seconds for every unit, by position."""

    seconds: Sequence[float]
    inherited: FrozenBitMap
    estimated: FrozenBitMap
    # Of links, generators and other steps that have a time, by their keys.
    steps: Mapping[str, float] = field(default_factory=dict)
    # The units whose times were divided by the load of the machine, and the median of those divisors.
    steadied: FrozenBitMap = NO_UNITS
    load_factor: float | None = None
    include_seconds: IncludeSeconds = "spread"

    @cached_property
    def array(self) -> Any:
        import numpy

        return numpy.array(self.seconds)

    def total(self, units: FrozenBitMap) -> float:
        return round(float(self.array.take(units.to_array()).sum()), 3) if units else 0.0

    def wall(self, units: FrozenBitMap, jobs: int) -> float:
        return wall_seconds([self.seconds[unit] for unit in units], jobs)

    def measured_share(self, units: FrozenBitMap) -> float | None:
        return share(len(units - self.estimated), len(units))

    def summary(self, jobs: int) -> Timing:
        known = len(self.seconds) - len(self.estimated)
        inherited = len(self.inherited)
        return Timing(
            jobs,
            known - inherited,
            inherited,
            len(self.estimated),
            round(known / len(self.seconds), 4),
            kind="steadied" if self.steadied else "wall",
            steadied_units=len(self.steadied),
            load_factor=self.load_factor,
            include_seconds=self.include_seconds,
        )

    @cached_property
    def _quick_units(self) -> int:
        return sum(each <= _IMPLAUSIBLE_SECONDS for each in self.seconds)

    @property
    def look_cached(self) -> bool:
        return self._quick_units >= _FEWEST_TO_SUSPECT and 2 * self._quick_units > len(self.seconds)

    def warnings(self) -> list[Notice]:
        found = []
        if self.estimated:
            message = (
                f"{len(self.estimated):,} of {len(self.seconds):,} units have no timing, so theirs is "
                "estimated from the others. Supply the .ninja_log of a full build."
            )
            found.append(Notice("timings_estimated", message))
        if self.look_cached:
            quick = self._quick_units
            message = (
                f"{quick:,} of {len(self.seconds):,} units took {_IMPLAUSIBLE_SECONDS * 1000:.0f} ms or "
                "less, as compiler cache hits do, so seconds may be far too low. Record one uncached build."
            )
            found.append(Notice("timings_look_cached", message))
        return found


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def price_units(
    snapshot: Snapshot, earlier: Iterable[Mapping[str, float]] = (), recent: Sequence[EarlierBuild] = ()
) -> Prices | None:
    """`earlier` holds the ancestors' raw timings, nearest first; it is read only as far as needed.

    The `recent` builds show how busy the machine was.
    """
    raw = snapshot.seconds
    known = _repair([unit.key for unit in snapshot.units], raw, earlier)
    if not known:
        return None
    units = list(enumerate(snapshot.units))
    estimated = FrozenBitMap(position for position, unit in units if unit.key not in known)
    inherited = FrozenBitMap(position for position, unit in units if known.get(unit.key) != raw.get(unit.key))
    factors = {key: each for key, each in load_factors(snapshot, recent).items() if known[key] == raw[key]}
    known |= {key: round(raw[key] / each, 3) for key, each in factors.items()}
    if estimated:
        known |= _estimate(snapshot.units, known)
    # Links follow the last compilations, so they count as busy where most units do.
    usual_load = median(factors.get(key, 1) for key in known)
    is_whole = snapshot.system_cost == "known"
    return Prices(
        [known[unit.key] for unit in snapshot.units],
        inherited,
        estimated,
        {key: round(raw[key] / usual_load, 3) for key in snapshot.steps if key in raw},
        steadied=FrozenBitMap(map(snapshot.positions.__getitem__, factors)),
        load_factor=round(median(factors.values()), 2) if factors else None,
        include_seconds="traced" if snapshot.header_share else "fitted" if is_whole else "spread",
    )


def _repair(
    keys: list[str], raw: Mapping[str, float], earlier: Iterable[Mapping[str, float]]
) -> dict[str, float]:
    known = {key: raw[key] for key in keys if key in raw}
    doubtful = {key for key in keys if known.get(key, 0) <= CACHE_HIT_SECONDS}
    for timings in earlier if doubtful else ():
        for key in doubtful & timings.keys():
            seconds = timings[key]
            so_far = known.setdefault(key, seconds)
            if seconds > CACHE_HIT_SECONDS:
                doubtful.remove(key)
                if seconds >= CACHE_HIT_FACTOR * so_far:
                    known[key] = seconds
        if not doubtful:
            break
    return known


def _estimate(units: Sequence[Unit], known: Mapping[str, float]) -> dict[str, float]:
    """The mean of the timed units in the same folder, or of all timed units where those are few."""
    by_folder = defaultdict(list)
    for unit in units:
        if unit.key in known:
            by_folder[posixpath.dirname(unit.source)].append(known[unit.key])
    overall = fmean(known.values())
    means = {folder: fmean(each) for folder, each in by_folder.items() if len(each) >= _FEWEST_FOR_A_FOLDER}
    return {
        unit.key: round(means.get(posixpath.dirname(unit.source), overall), 3)
        for unit in units
        if unit.key not in known
    }


def wall_seconds(durations: Iterable[float], jobs: int) -> float:
    """The span of these compilations on `jobs` parallel jobs, the longest started first."""
    longest_first = sorted(durations, reverse=True)
    busy_until = longest_first[:jobs]
    heapq.heapify(busy_until)
    for duration in longest_first[jobs:]:
        heapq.heapreplace(busy_until, busy_until[0] + duration)
    return round(max(busy_until, default=0.0), 3)
