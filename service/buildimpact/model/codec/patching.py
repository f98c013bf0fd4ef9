"""Apply a chain of differences to a graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Generic, TypeVar

from pyroaring import BitMap, FrozenBitMap

from buildimpact.model.closure import NO_UNITS, UnitSets
from buildimpact.model.codec.difference import (
    FRESH,
    Changes,
    Difference,
    Units,
    facts_of,
    renumber,
    unpack_names,
    unpack_numbers,
)
from buildimpact.model.codec.framing import DamagedError
from buildimpact.model.snapshot import Snapshot, Unit
from buildimpact.schemas.report import Notice

V = TypeVar("V")


def patched(graph: Snapshot, differences: Iterable[Difference]) -> Snapshot:
    """The graph after each difference in turn. It shares with `graph` whatever did not change.

    Mappings come out sorted by key if `graph`'s are, so a result never depends on the chain that led to it.
    Raises DamagedError for a difference that does not fit.
    """
    draft = _Draft(graph)
    try:
        for each in differences:
            draft.apply(each)
    except DamagedError:
        raise
    except (ValueError, LookupError) as error:
        raise DamagedError(f"its parts do not fit together ({error})") from error
    return draft.finish()


class _Field(Generic[V]):
    """A mapping that is copied when first changed."""

    def __init__(self, original: Mapping[str, V]) -> None:
        self.current = original
        self._copy: dict[str, V] | None = None
        self._unsorted = False

    def change(self, changes: Changes, names: list[str], values: Iterable[V]) -> None:
        if self._copy is None:
            self.current = self._copy = dict(self.current)
        for key in _named(changes.dropped, names):
            del self._copy[key]
        size = len(self._copy)
        self._copy.update(zip(_named(changes.keys, names), values, strict=True))
        self._unsorted |= len(self._copy) > size

    def finish(self) -> Mapping[str, V]:
        return {key: self.current[key] for key in sorted(self.current)} if self._unsorted else self.current


class _Draft:
    """Bitmaps hold slots, which never move, so that units are renumbered once however long the chain is."""

    def __init__(self, graph: Snapshot) -> None:
        self.facts = facts_of(graph)
        self.third_party = graph.third_party
        self.warnings = graph.warnings
        self.partial_paths = graph.partial_paths
        self.units = graph.units
        self.slot_count = len(graph.units)
        # Each position's slot; None while they are the same.
        self.slots: list[int] | None = None
        self.recorded = _Field(graph.recorded or {})
        self.includes = _Field(graph.includes)
        self.lines = _Field(graph.lines)
        self.size_bytes = _Field(graph.size_bytes)
        self.command_hashes = _Field(graph.command_hashes)
        self.generated = _Field(graph.generated)

    def apply(self, step: Difference) -> None:
        names = unpack_names(step.names)
        self.facts = step.facts or self.facts
        if step.third_party is not None:
            self.third_party = step.third_party
        if step.warnings is not None:
            self.warnings = tuple(Notice(*warning) for warning in step.warnings)
        if step.units:
            self._change_units(step.units, names)
        if changes := step.recorded:
            self._change_readers(changes, names, self._bitmaps(step))
        if changes := step.includes:
            self.includes.change(changes, names, _split(tuple(_named(changes.values, names)), changes.counts))
        if changes := step.lines:
            self.lines.change(changes, names, _split(tuple(unpack_numbers(changes.values)), changes.counts))
        if changes := step.size_bytes:
            self.size_bytes.change(changes, names, unpack_numbers(changes.values, "Q"))
        if changes := step.command_hashes:
            self.command_hashes.change(changes, names, _named(changes.values, names))
        if changes := step.generated:
            self.generated.change(changes, names, _named(changes.values, names))
        if changes := step.partial_paths:
            kept = self.partial_paths.difference(_named(changes.dropped, names))
            self.partial_paths = kept.union(_named(changes.keys, names))

    def _change_units(self, changes: Units, names: list[str]) -> None:
        forced = _split(tuple(_named(changes.forced, names)), changes.forced_counts)
        columns = zip(_named(changes.keys, names), _named(changes.sources, names), forced, strict=True)
        fresh = [Unit(*each) for each in columns]
        old_slots = range(len(self.units)) if self.slots is None else self.slots
        runs = unpack_numbers(changes.runs)
        if sum(runs[1::2]) > len(self.units) + len(fresh):
            raise DamagedError("it lists more units than it has")
        units: list[Unit] = []
        slots: list[int] = []
        taken = 0
        for start, length in zip(runs[::2], runs[1::2], strict=True):
            if start == FRESH:
                units += fresh[taken : taken + length]
                slots += range(self.slot_count + taken, self.slot_count + taken + length)
                taken += length
            else:
                units += self.units[start : start + length]
                slots += old_slots[start : start + length]
        if taken != len(fresh) or len(units) != sum(runs[1::2]):
            raise DamagedError("its list of units does not add up")
        self.units = tuple(units)
        self.slot_count += taken
        self.slots = None if slots == list(range(self.slot_count)) else slots

    def _bitmaps(self, step: Difference) -> list[FrozenBitMap]:
        bitmaps = []
        for start, end in _bounds(step.bitmap_sizes, len(step.bitmaps)):
            units = FrozenBitMap.deserialize(step.bitmaps[start:end])
            if units and units.max() >= len(self.units):
                raise DamagedError("a file is read by a unit that is not listed")
            if self.slots is not None:
                units = FrozenBitMap(BitMap(map(self.slots.__getitem__, units)))
            bitmaps.append(units)
        return bitmaps

    def _change_readers(self, changes: Changes, names: list[str], bitmaps: list[FrozenBitMap]) -> None:
        before = self.recorded.current
        flips = zip(_named(changes.keys, names), _named(changes.values, bitmaps), strict=True)
        readers = [units ^ was if (was := before.get(path, NO_UNITS)) else units for path, units in flips]
        self.recorded.change(changes, names, readers)

    def _readers(self) -> UnitSets:
        readers = self.recorded.finish()
        if self.slots is None:
            return readers
        positions = [-1] * self.slot_count
        for position, slot in enumerate(self.slots):
            positions[slot] = position
        return renumber(readers, positions)

    def finish(self) -> Snapshot:
        return Snapshot(
            basis=self.facts.basis,
            units=self.units,
            recorded=self._readers() if self.facts.has_recorded else None,
            include_kind=self.facts.include_kind,
            includes=self.includes.finish(),
            lines=self.lines.finish(),
            size_bytes=self.size_bytes.finish(),
            command_hashes=self.command_hashes.finish(),
            generated=self.generated.finish(),
            third_party=self.third_party,
            partial_paths=self.partial_paths,
            root_guessed=self.facts.root_guessed,
            ignore_case=self.facts.ignore_case,
            complete=self.facts.complete,
            warnings=self.warnings,
        )


def _named(numbers: bytes, table: Sequence[V]) -> Iterator[V]:
    return map(table.__getitem__, unpack_numbers(numbers))


def _bounds(counts: bytes, total: int) -> Iterator[tuple[int, int]]:
    lengths = unpack_numbers(counts)
    if sum(lengths) != total:
        raise DamagedError("its lengths do not add up")
    return pairwise(accumulate(lengths, initial=0))


def _split(items: tuple[V, ...], counts: bytes) -> Iterator[tuple[V, ...]]:
    return (items[start:end] for start, end in _bounds(counts, len(items)))
