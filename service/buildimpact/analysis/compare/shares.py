"""Share out the pairs that one snapshot has and another lacks among the includes that bring them.

A unit's extra files hang below its frontier: the includes that lead from a file which it reads on both
sides to an extra one. Those are charged, so whatever a brand-new header brings goes to the line that
includes it. A pair below several of them is split evenly.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.parse_weights import Floats, parse_weight, positions
from buildimpact.model.closure import NO_UNITS, Gate, UnitSets, readers_through, union
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot


class Share(NamedTuple):
    edge: Edge
    pairs: int
    units: int
    size_bytes: int | None
    seconds: float | None


def share_out(
    snapshot: Snapshot, extra: UnitSets, suspects: Collection[Edge], rates: Floats | None
) -> list[Share]:
    """The suspects' shares of `extra`, largest first. `rates` is seconds per weight, by unit."""
    owed = _attributable(snapshot, extra, suspects)
    frontier: dict[str, dict[str, FrozenBitMap]] = defaultdict(dict)
    for includer, included in suspects:
        crossing = owed.get(included, NO_UNITS) & snapshot.followers(includer, included)
        if crossing := crossing - owed.get(includer, NO_UNITS):
            frontier[included][includer] = crossing
    entrances = [_Entrance(included, crossings) for included, crossings in frontier.items()]
    _charge(snapshot, owed, entrances)

    charged = []
    for entrance in entrances:
        for includer, crossing in entrance.crossings.items():
            units = positions(crossing)
            pairs, weight = entrance.charges[:, entrance.units.searchsorted(units)]
            if pairs.any():
                seconds = None if rates is None else round(float(weight @ rates[units]), 3)
                charged.append(
                    ((includer, entrance.included), pairs.sum(), len(units), weight.sum(), seconds)
                )
    charged.sort(key=lambda row: row[0])
    shares = [
        Share(edge, pairs, units, size if snapshot.size_bytes else None, seconds)
        for (edge, _, units, _, seconds), pairs, size in zip(
            charged, _whole([row[1] for row in charged]), _whole([row[3] for row in charged]), strict=True
        )
    ]
    return sorted(shares, key=lambda share: (-share.pairs, -(share.size_bytes or 0)))


class _Entrance:
    """The frontier's includes of one file. They are followed together, however many they are."""

    def __init__(self, included: str, crossings: dict[str, FrozenBitMap]) -> None:
        self.included = included
        self.crossings = crossings
        every = np.concatenate([positions(units) for units in crossings.values()])
        self.units, self.includes_crossed = np.unique(every, return_counts=True)
        # Pairs and weight, by unit, for each one of the includes that the unit crosses.
        self.charges = np.zeros((2, len(self.units)))


def _attributable(snapshot: Snapshot, extra: UnitSets, suspects: Collection[Edge]) -> UnitSets:
    """The extra pairs, less those that come anyway: by a flag, a macro or an include that is no suspect."""
    starts = {path: [units & snapshot.entries.get(path, NO_UNITS)] for path, units in extra.items()}
    innocent: dict[str, list[str]] = defaultdict(list)
    for includer, targets in snapshot.includes.items():
        if extra.keys().isdisjoint(targets):
            continue
        old_readers = snapshot.units_by_file.get(includer, NO_UNITS) - extra.get(includer, NO_UNITS)
        for target in targets:
            if target in extra and (includer, target) not in suspects:
                innocent[includer].append(target)
                starts[target].append(
                    old_readers & extra[target] & snapshot.reach.let_through(includer, target)
                )
    anyway = readers_through(
        innocent, {path: union(sets) for path, sets in starts.items()}, _into(snapshot, extra)
    )
    return {path: owed for path, units in extra.items() if (owed := units - anyway[path])}


def _into(snapshot: Snapshot, pairs: UnitSets) -> Gate:
    """Lets a unit follow an include only into a file that makes one of `pairs` with it."""
    not_following = snapshot.reach.not_following

    def gate(includer: str, target: str) -> FrozenBitMap:
        skipping = not_following.get((includer, target))
        return pairs[target] - skipping if skipping else pairs[target]

    return gate


def _charge(snapshot: Snapshot, owed: UnitSets, entrances: Sequence[_Entrance]) -> None:
    inner = {path: [each for each in snapshot.includes.get(path, ()) if each in owed] for path in owed}
    claims: dict[str, list[tuple[_Entrance, FrozenBitMap]]] = defaultdict(list)
    for entrance in entrances:
        start = {entrance.included: union(list(entrance.crossings.values()))}
        for path, reached in readers_through(inner, start, _into(snapshot, owed)).items():
            claims[path].append((entrance, reached))
    sharers = np.zeros(len(snapshot.units))
    for path, claimed in claims.items():
        worth = np.array([[not is_system(path)], [parse_weight(snapshot, path)]], dtype=float)
        spans = [
            (entrance, units := positions(each), entrance.units.searchsorted(units))
            for entrance, each in claimed
        ]
        for entrance, units, places in spans:
            sharers[units] += entrance.includes_crossed[places]
        for entrance, units, places in spans:
            entrance.charges[:, places] += worth / sharers[units]
        sharers[positions(owed[path])] = 0


def _whole(amounts: Sequence[float]) -> list[int]:
    """Round so that the total stays: the largest remainders go up."""
    floors = [int(amount + 1e-6) for amount in amounts]
    by_remainder = sorted(range(len(floors)), key=lambda index: round(floors[index] - amounts[index], 6))
    for index in by_remainder[: round(sum(amounts)) - sum(floors)]:
        floors[index] += 1
    return floors
