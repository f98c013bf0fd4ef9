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

from buildimpact.analysis.cost.parse_weights import ParseCosts, positions
from buildimpact.model.closure import NO_UNITS, Gate, UnitSets, readers_through, union
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot


class Share(NamedTuple):
    edge: Edge
    pairs: int
    units: int
    size_bytes: int | None
    parsed_bytes: int | None
    seconds: float | None


def share_out(
    snapshot: Snapshot, extra: UnitSets, suspects: Collection[Edge], costs: ParseCosts | None
) -> list[Share]:
    """The suspects' shares of `extra`, largest first."""
    owed = _attributable(snapshot, extra, suspects)
    frontier: dict[str, dict[str, FrozenBitMap]] = defaultdict(dict)
    for includer, included in suspects:
        crossing = owed.get(included, NO_UNITS) & snapshot.followers(includer, included)
        if crossing := crossing - owed.get(includer, NO_UNITS):
            frontier[included][includer] = crossing
    entrances = [_Entrance(included, crossings) for included, crossings in frontier.items()]
    _charge(snapshot, owed, entrances, costs)

    charged = []
    for entrance in entrances:
        for includer, crossing in entrance.crossings.items():
            units = positions(crossing)
            amounts = entrance.charges[:, entrance.units.searchsorted(units)].sum(axis=1)
            if amounts.any():
                charged.append(((includer, entrance.included), len(units), amounts))
    charged.sort(key=lambda row: row[0])
    pairs, sizes, parsed = (_whole([amounts[row] for *_, amounts in charged]) for row in range(3))
    is_whole = snapshot.system_cost == "known"
    shares = [
        Share(
            edge,
            pairs[n],
            units,
            sizes[n] if snapshot.size_bytes else None,
            parsed[n] if is_whole else None,
            round(float(amounts[3]), 3) if costs else None,
        )
        for n, (edge, units, amounts) in enumerate(charged)
    ]
    shares.sort(key=lambda share: (-share.pairs, -(share.size_bytes or 0)))
    # Without system files, seconds and bytes are too rough to rank by.
    return (
        sorted(shares, key=lambda each: (-(each.seconds or 0), -(each.parsed_bytes or 0)))
        if is_whole
        else shares
    )


class _Entrance:
    """The frontier's includes of one file. They are followed together, however many they are."""

    def __init__(self, included: str, crossings: dict[str, FrozenBitMap]) -> None:
        self.included = included
        self.crossings = crossings
        every = np.concatenate([positions(units) for units in crossings.values()])
        self.units, self.includes_crossed = np.unique(every, return_counts=True)
        # Pairs, the project's bytes, all bytes and seconds: by unit, for each one of the includes it crosses.
        self.charges = np.zeros((4, len(self.units)))


def _attributable(snapshot: Snapshot, extra: UnitSets, suspects: Collection[Edge]) -> UnitSets:
    """The extra pairs, less those that come anyway: by a flag, a macro or an include that is no suspect."""
    starts = {path: [units & snapshot.entries.get(path, NO_UNITS)] for path, units in extra.items()}
    innocent: dict[str, list[str]] = defaultdict(list)
    for includer, targets in snapshot.includes.items():
        if extra.keys().isdisjoint(targets):
            continue
        old_readers = snapshot.units_by_file.get(includer, NO_UNITS) - extra.get(includer, NO_UNITS)
        if is_system(includer) and snapshot.basis == "compiler":
            # Its conditions are only guessed, so it is no proof that a unit would read the target anyway.
            old_readers = NO_UNITS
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


def _charge(
    snapshot: Snapshot, owed: UnitSets, entrances: Sequence[_Entrance], costs: ParseCosts | None
) -> None:
    inner = {path: [each for each in snapshot.includes.get(path, ()) if each in owed] for path in owed}
    claims: dict[str, list[tuple[_Entrance, FrozenBitMap]]] = defaultdict(list)
    for entrance in entrances:
        start = {entrance.included: union(list(entrance.crossings.values()))}
        for path, reached in readers_through(inner, start, _into(snapshot, owed)).items():
            claims[path].append((entrance, reached))
    sharers = np.zeros(len(snapshot.units))
    for path, claimed in claims.items():
        own, size = not is_system(path), snapshot.size_bytes.get(path, 0)
        worth = np.array([[own], [own * size], [size]], dtype=float)
        spans = [
            (entrance, units := positions(each), entrance.units.searchsorted(units))
            for entrance, each in claimed
        ]
        for entrance, units, places in spans:
            sharers[units] += entrance.includes_crossed[places]
        for entrance, units, places in spans:
            entrance.charges[:3, places] += worth / sharers[units]
            if costs:
                entrance.charges[3, places] += costs.seconds(path, units) / sharers[units]
        sharers[positions(owed[path])] = 0


def _whole(amounts: Sequence[float]) -> list[int]:
    """Round so that the total stays: the largest remainders go up."""
    floors = [int(amount + 1e-6) for amount in amounts]
    by_remainder = sorted(range(len(floors)), key=lambda index: round(floors[index] - amounts[index], 6))
    for index in by_remainder[: round(sum(amounts)) - sum(floors)]:
        floors[index] += 1
    return floors
