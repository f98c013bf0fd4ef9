"""What turns one snapshot's graph into another's. A graph is a snapshot without its timings.

A full copy is the difference from `EMPTY`. These structs are a stored format, which every later release must
read: see docs/storage.md before changing one. Format 2 only adds to format 1, so one reader serves both.
"""

from collections.abc import Mapping
from itertools import chain, compress
from operator import is_not
from typing import Annotated, Any, TypeVar

import msgspec
from pyroaring import FrozenBitMap

from buildimpact.model.closure import NO_UNITS
from buildimpact.model.codec.columns import (
    COLUMNS,
    UNIT_SET_COLUMNS,
    Changes,
    Table,
    pack_lists,
    pack_names,
    pack_numbers,
)
from buildimpact.model.records import Unit
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import IncludeKind, Snapshot, SystemCost
from buildimpact.schemas.report import Basis

K = TypeVar("K", bound=str | tuple[Any, ...])

EMPTY = Snapshot("scan", ())

# In `Units.runs`: the run takes new units, not old ones.
FRESH = 0xFFFFFFFF

_FEW = msgspec.Meta(max_length=100_000)


class Facts(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    basis: Basis
    include_kind: IncludeKind
    has_recorded: bool
    root_guessed: bool
    ignore_case: bool
    complete: bool
    # Since format 2.
    system_cost: SystemCost = "unrecorded"
    system_ranked: bool = True
    header_share: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    units_listed: bool = False


class Units(msgspec.Struct, frozen=True, array_like=True):
    """The new list, as `runs` of (first old position or FRESH, length), and the fresh units by column."""

    runs: bytes
    keys: bytes
    sources: bytes
    forced_counts: bytes
    forced: bytes


class Difference(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """None leaves a field as it was."""

    # UTF-8, each ended by a NUL.
    names: bytes = b""
    facts: Facts | None = None
    third_party: Annotated[tuple[str, ...], _FEW] | None = None
    warnings: Annotated[tuple[tuple[str, str], ...], _FEW] | None = None
    units: Units | None = None
    recorded: Changes | None = None
    # Portable Roaring bitmaps end to end, and their lengths.
    bitmaps: bytes = b""
    bitmap_sizes: bytes = b""
    includes: Changes | None = None
    lines: Changes | None = None
    size_bytes: Changes | None = None
    command_hashes: Changes | None = None
    generated: Changes | None = None
    partial_paths: Changes | None = None
    # Since format 2.
    skipped: Changes | None = None
    undecided: Changes | None = None
    inactive: Changes | None = None
    scan_method: Annotated[str, msgspec.Meta(pattern=r"^[a-z]{0,20}\Z")] | None = None
    parse_density: Changes | None = None
    system_names: Changes | None = None
    steps: Changes | None = None
    targets: Changes | None = None
    tests: Changes | None = None
    doubts: Changes | None = None
    probes: Changes | None = None


UNCHANGED = Difference()


def facts_of(snapshot: Snapshot) -> Facts:
    return Facts(
        snapshot.basis,
        snapshot.include_kind,
        snapshot.recorded is not None,
        snapshot.root_guessed,
        snapshot.ignore_case,
        snapshot.complete,
        snapshot.system_cost,
        snapshot.system_ranked,
        snapshot.header_share,
        snapshot.units_listed,
    )


def difference(old: Snapshot, new: Snapshot) -> Difference:
    """Equal to `UNCHANGED` if the graphs are equal. Fields and values that both share cost almost nothing."""
    names, bitmaps = Table[str](), Table[bytes]()
    units, renumber = _unit_changes(old.units, new.units, names)
    columns: dict[str, Any] = {}
    for name, values in COLUMNS.items():
        after = getattr(new, name)
        dropped, keys = _compare(getattr(old, name), after)
        if dropped or keys:
            packed = values.pack([after[key] for key in keys], names)
            columns[name] = Changes(names.pack(dropped), names.pack(keys), *packed)
    for name, layout in UNIT_SET_COLUMNS.items():
        before, after = getattr(old, name) or {}, getattr(new, name) or {}
        before = renumber.each(before) if renumber and after else before
        dropped, keys = _compare(before, after)
        if dropped or keys:
            flips = (FrozenBitMap(before.get(key, NO_UNITS) ^ after[key], optimize=True) for key in keys)
            numbers = bitmaps.pack(each.serialize() for each in flips)
            columns[name] = Changes(layout.pack(dropped, names), layout.pack(keys, names), numbers)
    partial_paths = _set_changes(old.partial_paths, new.partial_paths, names)
    facts = facts_of(new)
    return Difference(
        names=pack_names(list(names)),
        facts=facts if facts != facts_of(old) else None,
        third_party=new.third_party if new.third_party != old.third_party else None,
        warnings=tuple((w.code, w.message) for w in new.warnings) if new.warnings != old.warnings else None,
        scan_method=new.scan_method if new.scan_method != old.scan_method else None,
        units=units,
        bitmaps=b"".join(bitmaps),
        bitmap_sizes=pack_numbers(map(len, bitmaps)),
        partial_paths=partial_paths,
        **columns,
    )


def _unit_changes(
    old: tuple[Unit, ...], new: tuple[Unit, ...], names: Table[str]
) -> tuple[Units | None, Renumbering | None]:
    """The changes, and the way to the new positions if any old unit has moved or gone."""
    if old is new or old == new:
        return None, None
    unused = {unit: position for position, unit in enumerate(old)}
    moves = {}
    runs: list[list[int]] = []
    fresh = []
    continuing = None
    for position, unit in enumerate(new):
        was = unused.pop(unit, FRESH)
        if was == FRESH:
            fresh.append(unit)
        else:
            moves[was] = position
        if was == continuing:
            runs[-1][1] += 1
        else:
            runs.append([was, 1])
        continuing = FRESH if was == FRESH else was + 1
    forced, forced_counts = pack_lists([unit.forced for unit in fresh], names)
    units = Units(
        pack_numbers(chain.from_iterable(runs)),
        names.pack(unit.key for unit in fresh),
        names.pack(unit.source for unit in fresh),
        forced_counts,
        forced,
    )
    return units, None if new[: len(old)] == old else Renumbering(moves)


def _compare(old: Mapping[K, Any], new: Mapping[K, Any]) -> tuple[list[K], list[K]]:
    """The keys dropped and the keys set, sorted."""
    if old is new:
        return [], []
    # The pass over all keys runs in C, and only values that are other objects are compared.
    others = compress(new, map(is_not, map(old.get, new), new.values()))
    changed = [key for key in others if old.get(key) != new[key]]
    added = sum(key not in old for key in changed)
    dropped = [key for key in old if key not in new] if len(old) + added != len(new) else []
    return sorted(dropped), sorted(changed)


def _set_changes(old: frozenset[str], new: frozenset[str], names: Table[str]) -> Changes | None:
    if old is new or old == new:
        return None
    return Changes(names.pack(sorted(old - new)), names.pack(sorted(new - old)))
