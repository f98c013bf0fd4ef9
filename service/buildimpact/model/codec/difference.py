"""What turns one snapshot's graph into another's. A graph is a snapshot without its timings.

A full copy is the difference from `EMPTY`. These structs are format version 1, which every later release
must read: see docs/storage.md before changing one. Text is held once, in `Difference.names`, and numbers are
packed little-endian arrays, so that decoding cannot blow a few bytes up into many objects.
"""

import sys
from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from operator import is_not
from typing import Annotated, TypeVar

import msgspec
from pyroaring import BitMap, FrozenBitMap

from buildimpact.errors import InputError
from buildimpact.model.closure import NO_UNITS, UnitSets
from buildimpact.model.snapshot import IncludeKind, Snapshot, Unit
from buildimpact.schemas.report import Basis

V = TypeVar("V")

EMPTY = Snapshot("scan", ())

# In `Units.runs`: the run takes new units, not old ones.
FRESH = 0xFFFFFFFF

_FEW = msgspec.Meta(max_length=100_000)


class Facts(msgspec.Struct, frozen=True, array_like=True):
    basis: Basis
    include_kind: IncludeKind
    has_recorded: bool
    root_guessed: bool
    ignore_case: bool
    complete: bool


class Units(msgspec.Struct, frozen=True, array_like=True):
    """The new list, as `runs` of (first old position or FRESH, length), and the fresh units by column."""

    runs: bytes
    keys: bytes
    sources: bytes
    forced_counts: bytes
    forced: bytes


class Changes(msgspec.Struct, frozen=True, array_like=True):
    """Keys dropped from a mapping, and keys set. Where a value is a list, `counts` has each one's length."""

    dropped: bytes
    keys: bytes
    values: bytes = b""
    counts: bytes = b""


class Difference(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """None leaves a field as it was."""

    # UTF-8, each ended by a NUL.
    names: bytes = b""
    facts: Facts | None = None
    third_party: Annotated[tuple[str, ...], _FEW] | None = None
    warnings: Annotated[tuple[tuple[str, str], ...], _FEW] | None = None
    units: Units | None = None
    # Each value numbers a bitmap: the units, by new position, that start or stop reading the file.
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


UNCHANGED = Difference()


def pack_numbers(numbers: Iterable[int], code: str = "I") -> bytes:
    packed = array(code, numbers)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def unpack_numbers(data: bytes, code: str = "I") -> "array[int]":
    numbers = array(code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def pack_names(names: Sequence[str]) -> bytes:
    text = "\0".join([*names, ""])
    try:
        if text.count("\0") == len(names):
            return text.encode()
        culprit = next(name for name in names if "\0" in name)
    except UnicodeEncodeError as error:
        culprit = names[text.count("\0", 0, error.start)]
    raise InputError(
        f"the name {culprit!r} holds a NUL or is not valid Unicode", hint="Rename or exclude it."
    )


def unpack_names(data: bytes) -> list[str]:
    return data.decode().split("\0")[:-1]


def facts_of(snapshot: Snapshot) -> Facts:
    return Facts(
        snapshot.basis,
        snapshot.include_kind,
        snapshot.recorded is not None,
        snapshot.root_guessed,
        snapshot.ignore_case,
        snapshot.complete,
    )


def renumber(sets: Mapping[str, BitMap | FrozenBitMap], new_numbers: Sequence[int]) -> UnitSets:
    """Give each unit its number in `new_numbers`, and leave out those that have -1."""
    import numpy as np

    table = np.array(new_numbers, dtype=np.int64)
    done: dict[int, FrozenBitMap] = {}
    for units in sets.values():
        if id(units) not in done:
            moved = table[np.frombuffer(units.to_array(), dtype=np.uint32)]
            done[id(units)] = FrozenBitMap(array("I", moved[moved >= 0].astype(np.uint32).tobytes()))
    return {path: done[id(units)] for path, units in sets.items()}


def difference(old: Snapshot, new: Snapshot) -> Difference:
    """Equal to `UNCHANGED` if the graphs are equal. Fields and values that both share cost almost nothing."""
    names = _Names()
    units, moves = _unit_changes(old.units, new.units, names)
    before = old.recorded or {}
    if moves is not None and before and new.recorded:
        before = renumber(before, moves)
    bitmaps = _Table[bytes]()
    facts = facts_of(new)
    changes = Difference(
        facts=facts if facts != facts_of(old) else None,
        third_party=new.third_party if new.third_party != old.third_party else None,
        warnings=tuple((w.code, w.message) for w in new.warnings) if new.warnings != old.warnings else None,
        units=units,
        includes=_list_changes(old.includes, new.includes, names, names),
        recorded=_reader_changes(before, new.recorded or {}, names, bitmaps),
        lines=_list_changes(old.lines, new.lines, names, None),
        size_bytes=_size_changes(old.size_bytes, new.size_bytes, names),
        command_hashes=_text_changes(old.command_hashes, new.command_hashes, names),
        generated=_text_changes(old.generated, new.generated, names),
        partial_paths=_set_changes(old.partial_paths, new.partial_paths, names),
    )
    return msgspec.structs.replace(
        changes,
        names=pack_names(list(names)),
        bitmaps=b"".join(bitmaps),
        bitmap_sizes=pack_numbers(map(len, bitmaps)),
    )


class _Table(dict[V, int]):
    """Numbers values in the order of their first use."""

    def __missing__(self, value: V) -> int:
        self[value] = number = len(self)
        return number

    def pack(self, values: Iterable[V]) -> bytes:
        return pack_numbers(map(self.__getitem__, values))


_Names = _Table[str]


def _unit_changes(
    old: tuple[Unit, ...], new: tuple[Unit, ...], names: _Names
) -> tuple[Units | None, list[int] | None]:
    """The changes, and each old unit's new position or -1 if any has moved."""
    if old is new or old == new:
        return None, None
    unused = {unit: position for position, unit in enumerate(old)}
    moves = [-1] * len(old)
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
    units = Units(
        pack_numbers(chain.from_iterable(runs)),
        names.pack(unit.key for unit in fresh),
        names.pack(unit.source for unit in fresh),
        pack_numbers(len(unit.forced) for unit in fresh),
        names.pack(path for unit in fresh for path in unit.forced),
    )
    return units, None if moves == list(range(len(old))) else moves


def _compare(old: Mapping[str, V], new: Mapping[str, V]) -> tuple[list[str], list[str]]:
    """The keys dropped and the keys set, sorted."""
    if old is new:
        return [], []
    # The pass over all keys runs in C, and only values that are other objects are compared.
    others = compress(new, map(is_not, map(old.get, new), new.values()))
    changed = [key for key in others if old.get(key) != new[key]]
    added = sum(key not in old for key in changed)
    dropped = [key for key in old if key not in new] if len(old) + added != len(new) else []
    return sorted(dropped), sorted(changed)


def _reader_changes(old: UnitSets, new: UnitSets, names: _Names, bitmaps: _Table[bytes]) -> Changes | None:
    dropped, keys = _compare(old, new)
    if not (dropped or keys):
        return None
    flips = (FrozenBitMap(old.get(path, NO_UNITS) ^ new[path], optimize=True).serialize() for path in keys)
    return Changes(names.pack(dropped), names.pack(keys), bitmaps.pack(flips))


def _list_changes(
    old: Mapping[str, tuple[V, ...]], new: Mapping[str, tuple[V, ...]], names: _Names, table: _Table[V] | None
) -> Changes | None:
    """Items are numbered by `table`, or else are numbers themselves."""
    dropped, keys = _compare(old, new)
    if not (dropped or keys):
        return None
    items = chain.from_iterable(new[key] for key in keys)
    return Changes(
        names.pack(dropped),
        names.pack(keys),
        pack_numbers(items) if table is None else table.pack(items),  # type: ignore[arg-type]
        pack_numbers(len(new[key]) for key in keys),
    )


def _size_changes(old: Mapping[str, int], new: Mapping[str, int], names: _Names) -> Changes | None:
    dropped, keys = _compare(old, new)
    sizes = pack_numbers((new[key] for key in keys), "Q")
    return Changes(names.pack(dropped), names.pack(keys), sizes) if dropped or keys else None


def _text_changes(old: Mapping[str, str], new: Mapping[str, str], names: _Names) -> Changes | None:
    dropped, keys = _compare(old, new)
    values = (new[key] for key in keys)
    return Changes(names.pack(dropped), names.pack(keys), names.pack(values)) if dropped or keys else None


def _set_changes(old: frozenset[str], new: frozenset[str], names: _Names) -> Changes | None:
    if old is new or old == new:
        return None
    return Changes(names.pack(sorted(old - new)), names.pack(sorted(new - old)))
