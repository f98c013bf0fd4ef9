"""Two snapshots side by side: which unit is which, and the pairs that differ."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pyroaring import FrozenBitMap

from buildimpact.analysis.compare.renames import files_of
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import Snapshot, Unit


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


def renamed(snapshot: Snapshot, renames: Mapping[str, str]) -> Snapshot:
    """The snapshot's graph under new paths. Keys and positions of units stay."""
    if not renames:
        return snapshot

    def paths(old: tuple[str, ...]) -> tuple[str, ...]:
        return old if renames.keys().isdisjoint(old) else tuple(renames.get(path, path) for path in old)

    readers = {renames.get(path, path): units for path, units in snapshot.units_by_file.items()}
    moved = replace(
        snapshot,
        units=tuple(
            Unit(unit.key, renames.get(unit.source, unit.source), paths(unit.forced))
            for unit in snapshot.units
        ),
        recorded=None if snapshot.recorded is None else readers,
        includes={renames.get(path, path): paths(targets) for path, targets in snapshot.includes.items()},
        lines={renames.get(path, path): lines for path, lines in snapshot.lines.items()},
        size_bytes={renames.get(path, path): size for path, size in snapshot.size_bytes.items()},
    )
    vars(moved)["units_by_file"] = readers
    return moved


def match_units(base: Snapshot, head: Snapshot) -> dict[int, int]:
    """Base position to head position: by key, else by source, in order."""
    matched = {
        position: head.positions[unit.key]
        for position, unit in enumerate(base.units)
        if unit.key in head.positions
    }
    # A key that is only the source's path says nothing once another file has taken that path.
    for old, new in list(matched.items()):
        source = head.units[new].source
        if base.units[old].source != source and base.units[old].key.partition("#")[0] == source:
            del matched[old]
    taken = set(matched.values())
    free: dict[str, deque[int]] = defaultdict(deque)
    for position, unit in enumerate(head.units):
        if position not in taken:
            free[unit.source].append(position)
    for position, unit in enumerate(base.units):
        if position not in matched and free.get(unit.source):
            matched[position] = free[unit.source].popleft()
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
