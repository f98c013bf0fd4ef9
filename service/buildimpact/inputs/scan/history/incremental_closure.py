"""Bring each file's readers up to date after a few includes and units changed, without a full closure."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from pyroaring import FrozenBitMap

from buildimpact.inputs.scan.file_graph import FileGraph
from buildimpact.model.closure import NO_UNITS, UnitSets, iter_readers, union
from buildimpact.model.records import Unit
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import Snapshot


def reread(
    last: Snapshot,
    units: Sequence[Unit],
    entries: UnitSets,
    graph: FileGraph,
    former: Mapping[str, Sequence[str]],
) -> dict[str, FrozenBitMap]:
    """The readers in `graph`, given `last`, and the `former` targets of each file whose includes changed."""
    if units is last.units:
        readers = dict(last.units_by_file)
    else:
        readers = _renumbered(last, units, entries)
        for path, starting in entries.items():
            if readers.get(path) is not starting:
                _spread(starting, [path], graph, readers)
    for path in former:
        if path in readers:
            _spread(readers[path], graph.targets(path), graph, readers)
    # Every file now has all its readers, but those behind a lost include may have too many.
    lost = {path: set(targets).difference(graph.targets(path)) for path, targets in former.items()}
    behind = {path: graph.behind(targets) for path, targets in lost.items() if targets}
    doubtful = set[str]().union(*(each - graph.behind([path]) for path, each in behind.items()))
    if not doubtful.isdisjoint(former):
        doubtful.update(*behind.values())
    _recount(doubtful, entries, graph, readers)
    return readers


def _spread(
    units: FrozenBitMap, starts: Iterable[str], graph: FileGraph, readers: dict[str, FrozenBitMap]
) -> None:
    pending = list(starts)
    while pending:
        path = pending.pop()
        before = readers.get(path)
        if before is None or not units <= before:
            readers[path] = units if before is None else before | units
            pending += graph.targets(path)


def _recount(
    doubtful: set[str], entries: UnitSets, graph: FileGraph, readers: dict[str, FrozenBitMap]
) -> None:
    for path in doubtful:
        readers.pop(path, None)
    inflow = {}
    for path in doubtful:
        sets = [readers[each] for each in graph.following(path) if each in readers]
        if units := union([*sets, entries.get(path, NO_UNITS)]):
            inflow[path] = units
    among = {path: [each for each in graph.targets(path) if each in doubtful] for path in doubtful}
    readers.update(iter_readers(among, inflow))


def _renumbered(last: Snapshot, units: Sequence[Unit], entries: UnitSets) -> dict[str, FrozenBitMap]:
    """`last`'s readers at their positions in `units`, without the units that are gone or start elsewhere."""
    places = dict(zip(units, count()))
    renumber = Renumbering({old: places[unit] for old, unit in enumerate(last.units) if unit in places})
    # Most files are sources that only their own unit reads, and `entries` already has their new sets.
    before = last.units_by_file
    readers = {
        unit.source: entries[unit.source]
        for unit in last.units
        if unit in places and len(before[unit.source]) == 1 == len(entries[unit.source])
    }
    others = renumber.each({path: each for path, each in before.items() if path not in readers})
    return readers | {path: each for path, each in others.items() if each}
