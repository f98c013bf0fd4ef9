"""Apply a chain of differences to a graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from pyroaring import BitMap, FrozenBitMap

from buildimpact.model.closure import NO_UNITS
from buildimpact.model.codec.columns import (
    COLUMNS,
    UNIT_SET_COLUMNS,
    bounds,
    looked_up,
    unpack_lists,
    unpack_names,
    unpack_numbers,
)
from buildimpact.model.codec.difference import FRESH, Difference, Units, facts_of
from buildimpact.model.codec.framing import DamagedError
from buildimpact.model.records import Unit
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice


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


class _Column:
    """A mapping that is copied when first changed."""

    def __init__(self, original: Mapping[Any, Any] | None) -> None:
        self.current = original or {}
        self._copy: dict[Any, Any] | None = None
        self._unsorted = False

    def change(self, dropped: Iterable[Any], keys: Iterable[Any], values: Iterable[Any]) -> None:
        if self._copy is None:
            self.current = self._copy = dict(self.current)
        for key in dropped:
            del self._copy[key]
        size = len(self._copy)
        self._copy.update(zip(keys, values, strict=True))
        self._unsorted |= len(self._copy) > size

    def finish(self) -> Mapping[Any, Any]:
        return {key: self.current[key] for key in sorted(self.current)} if self._unsorted else self.current


class _Draft:
    """Bitmaps hold slots, which never move, so that units are renumbered once however long the chain is."""

    def __init__(self, graph: Snapshot) -> None:
        self.facts = facts_of(graph)
        self.third_party = graph.third_party
        self.scan_method = graph.scan_method
        self.warnings = graph.warnings
        self.partial_paths = graph.partial_paths
        self.units = graph.units
        self.slot_count = len(graph.units)
        # Each position's slot; None while they are the same.
        self.slots: list[int] | None = None
        self.columns = {name: _Column(getattr(graph, name)) for name in (*COLUMNS, *UNIT_SET_COLUMNS)}

    def apply(self, step: Difference) -> None:
        names = unpack_names(step.names)
        self.facts = step.facts or self.facts
        if step.third_party is not None:
            self.third_party = step.third_party
        if step.scan_method is not None:
            self.scan_method = step.scan_method
        if step.warnings is not None:
            self.warnings = tuple(Notice(*warning) for warning in step.warnings)
        if step.units:
            self._change_units(step.units, names)
        for name, values in COLUMNS.items():
            if changes := getattr(step, name):
                dropped, keys = (looked_up(each, names) for each in (changes.dropped, changes.keys))
                self.columns[name].change(dropped, keys, values.unpack(changes.values, changes.counts, names))
        self._change_unit_sets(step, names)
        if changes := step.partial_paths:
            kept = self.partial_paths.difference(looked_up(changes.dropped, names))
            self.partial_paths = kept.union(looked_up(changes.keys, names))

    def _change_units(self, changes: Units, names: list[str]) -> None:
        forced = unpack_lists(changes.forced, changes.forced_counts, names)
        columns = zip(looked_up(changes.keys, names), looked_up(changes.sources, names), forced, strict=True)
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
        for start, end in bounds(step.bitmap_sizes, len(step.bitmaps)):
            units = FrozenBitMap.deserialize(step.bitmaps[start:end])
            if units and units.max() >= len(self.units):
                raise DamagedError("a file is read by a unit that is not listed")
            if self.slots is not None:
                units = FrozenBitMap(BitMap(map(self.slots.__getitem__, units)))
            bitmaps.append(units)
        return bitmaps

    def _change_unit_sets(self, step: Difference, names: list[str]) -> None:
        bitmaps = self._bitmaps(step)
        for name, layout in UNIT_SET_COLUMNS.items():
            if changes := getattr(step, name):
                column, keys = self.columns[name], list(layout.unpack(changes.keys, names))
                before = (column.current.get(key, NO_UNITS) for key in keys)
                flips = zip(before, looked_up(changes.values, bitmaps), strict=True)
                after = [was ^ flipped if was else flipped for was, flipped in flips]
                column.change(layout.unpack(changes.dropped, names), keys, after)

    def finish(self) -> Snapshot:
        columns: dict[str, Any] = {name: column.finish() for name, column in self.columns.items()}
        if self.slots is not None:
            renumber = Renumbering.keeping(self.slots)
            columns |= {name: renumber.each(columns[name]) for name in UNIT_SET_COLUMNS}
        if not self.facts.has_recorded:
            columns["recorded"] = None
        return Snapshot(
            basis=self.facts.basis,
            units=self.units,
            include_kind=self.facts.include_kind,
            third_party=self.third_party,
            partial_paths=self.partial_paths,
            root_guessed=self.facts.root_guessed,
            ignore_case=self.facts.ignore_case,
            scan_method=self.scan_method,
            complete=self.facts.complete,
            system_cost=self.facts.system_cost,
            header_share=self.facts.header_share,
            system_ranked=self.facts.system_ranked,
            units_listed=self.facts.units_listed,
            warnings=self.warnings,
            **columns,
        )
