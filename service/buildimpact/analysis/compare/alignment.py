"""Two snapshots side by side: which unit is which, and the pairs that differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pyroaring import FrozenBitMap

from buildimpact.analysis.compare.renames import files_of
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import Snapshot


def usable_renames(base: Snapshot, renames: Mapping[str, str]) -> dict[str, str]:
    """Those that move a file of the base without landing on another."""
    files = files_of(base) if renames else set()
    moved = {new: old for old, new in sorted(renames.items()) if old in files and old != new}
    usable = {old: new for new, old in moved.items()}
    blocked = [new for new in moved if new in files and new not in usable]
    while blocked:
        stays = moved[blocked.pop()]
        del usable[stays]
        if stays in moved:
            blocked.append(stays)
    return usable


def successors(base: Snapshot, head: Snapshot) -> list[Sequence[int]]:
    """For each unit of the base, its positions in the head: its key's, else its source's new units'."""
    newcomers = defaultdict(list)
    for position, unit in enumerate(head.units):
        if unit.key not in base.positions:
            newcomers[unit.source].append(position)
    return [
        [head.positions[unit.key]] if unit.key in head.positions else newcomers.get(unit.source, [])
        for unit in base.units
    ]


def match_units(base: Snapshot, head: Snapshot) -> dict[int, int]:
    """Base position to head position, one to one: each unit takes its first successor that is free."""
    matched: dict[int, int] = {}
    taken: set[int] = set()
    for position, choices in enumerate(successors(base, head)):
        if (free := next((each for each in choices if each not in taken), None)) is not None:
            matched[position] = free
            taken.add(free)
    return matched


def pairs_only_in(
    this: Snapshot, other: Snapshot, paths: Iterable[str], kept: FrozenBitMap, from_other: Renumbering
) -> dict[str, FrozenBitMap]:
    """For each of `paths`, the `kept` units that read it in this snapshot and not in the other."""
    found = {}
    for path in paths:
        units = this.units_by_file.get(path, NO_UNITS) & kept
        if units and (units := units - from_other(other.units_by_file.get(path, NO_UNITS))):
            found[path] = units
    return found
