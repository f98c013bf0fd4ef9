"""Reachability where some includes let only some units through."""

from collections.abc import Mapping

from pyroaring import FrozenBitMap

from buildimpact.model.closure import Includes, UnitSets, readers_through
from buildimpact.model.snapshot import Lines

# By includer and target, the units that follow an include. One that is not named lets all through.
Gates = Mapping[tuple[str, str], FrozenBitMap]


def gated_readers(includes: Includes, entries: UnitSets, gates: Gates) -> dict[str, FrozenBitMap]:
    started = {path: units for path, units in entries.items() if units}
    return readers_through(includes, started, lambda path, target: gates.get((path, target)))


def followed(
    includes: Includes, lines: Mapping[str, Lines], gates: Gates, readers: UnitSets
) -> tuple[dict[str, tuple[str, ...]], dict[str, Lines]]:
    """The includes, and their lines, that at least one unit follows."""
    kept_includes, kept_lines = {}, {}
    for path, targets in includes.items():
        if not (units := readers.get(path)):
            continue
        taken = [n for n, target in enumerate(targets) if units.intersect(gates.get((path, target), units))]
        if taken:
            kept_includes[path] = tuple(targets[n] for n in taken)
            if path in lines:
                kept_lines[path] = tuple(lines[path][n] for n in taken)
    return kept_includes, kept_lines
