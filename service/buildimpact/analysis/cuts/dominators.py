"""Every unit's dominator tree, found for a batch of units at a time in flat arrays.

One file dominates another, for a unit, if every chain of includes to the other passes through it. A
node here is a unit and one file that it reads. Node 0 is a root above the entries of all the units.

A breadth-first search numbers the nodes, so that a parent's number is always below its child's, and
gives a first tree. Then each node's parent rises to the nearest ancestor common to all its includers,
until nothing moves. That needs no topological order, so cycles are no special case.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.parse_weights import Floats, positions
from buildimpact.model.closure import UnitSets, components, includers_of, union
from buildimpact.model.snapshot import Snapshot

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

# A batch's arrays should stay in the processor's cache, yet be long enough to repay each numpy call.
_NODES_PER_BATCH = 25_000
_MAX_CELLS = 16_000_000
_UNSEEN, _SKIPPED = 0, -1


class Lists:
    """A list of numbers for each of 0, 1, 2, ..., laid end to end."""

    def __init__(self, lengths: Indices, items: Indices) -> None:
        self.lengths = lengths
        self.items = items
        self._ends = lengths.cumsum()

    @classmethod
    def grouped(cls, owners: Indices, items: Indices, count: int) -> "Lists":
        return cls(np.bincount(owners, minlength=count), items[owners.argsort(kind="stable")])

    def expand(self, owners: Indices) -> tuple[Indices, Indices]:
        """For each item of each of `owners`: its owner's index in `owners`, and its place in `items`."""
        lengths = self.lengths[owners]
        index = np.arange(len(owners)).repeat(lengths)
        places = (self._ends[owners] - lengths.cumsum())[index]
        places += np.arange(len(places))
        return index, places


class NumberedGraph:
    """The files that units read, and the includes between them. An include's number is its place."""

    def __init__(self, snapshot: Snapshot) -> None:
        readers = snapshot.units_by_file
        self.total_units = len(snapshot.units)
        # The most read first, so that the cells which a batch touches lie close together.
        self.paths = sorted(readers, key=lambda path: (-len(readers[path]), path))
        self.numbers = numbers = {path: number for number, path in enumerate(self.paths)}
        self.mean_reads = sum(map(len, readers.values())) / max(self.total_units, 1)
        targets = [
            [numbers[each] for each in snapshot.includes.get(path, ()) if each in numbers and each != path]
            for path in self.paths
        ]
        self.includes = Lists(_indices(list(map(len, targets))), _indices(list(chain.from_iterable(targets))))
        self.includers = np.arange(len(targets)).repeat(self.includes.lengths)
        self.on_cycle = self._includes_on_cycles(snapshot)
        self.entries = self._by_unit(snapshot.entries)
        self.skipped = self._by_unit({} if snapshot.recorded is None else _skipped(snapshot))
        # The includes that a condition hides from some of the units that read both their files.
        hidden = {
            self.number_of(includer, target): units
            for (includer, target), units in snapshot.reach.not_following.items()
            if includer in numbers and target in numbers and includer != target
        }
        self.hidden = _lists_by_unit(hidden, self.total_units)

    def number_of(self, includer: str, target: str) -> int:
        _, places = self.includes.expand(_indices([self.numbers[includer]]))
        return int(places[self.includes.items[places] == self.numbers[target]][0])

    def _includes_on_cycles(self, snapshot: Snapshot) -> Flags:
        cycle = np.arange(len(self.paths))
        included = map(self.paths.__getitem__, set(self.includes.items.tolist()))
        for group in components(snapshot.includes, included):
            if len(group) > 1 and (members := [self.numbers[path] for path in group if path in self.numbers]):
                cycle[members] = members[0]
        same: Flags = cycle[self.includers] == cycle[self.includes.items]
        return same

    def _by_unit(self, sets: UnitSets) -> Lists:
        numbered = {self.numbers[path]: units for path, units in sets.items() if units}
        return _lists_by_unit(numbered, self.total_units)


def _lists_by_unit(sets: Mapping[int, FrozenBitMap], total_units: int) -> Lists:
    """For each unit, the keys of the sets that hold it."""
    units = np.fromiter(chain.from_iterable(sets.values()), np.intp)
    return Lists.grouped(units, _indices(list(sets)).repeat(list(map(len, sets.values()))), total_units)


def _indices(numbers: Sequence[int]) -> Indices:
    return np.array(numbers, dtype=np.intp)


def _skipped(snapshot: Snapshot) -> Mapping[str, FrozenBitMap]:
    """For each file, the units that read one of its includers and are recorded not to read it."""
    readers = snapshot.units_by_file
    return {
        path: union([readers[each] for each in includers if each in readers]) - readers[path]
        for path, includers in includers_of(snapshot.includes).items()
        if path in readers
    }


@dataclass
class Forest:
    """One batch. Arrays are by node, but for those of the `other_*` includes."""

    # The batch's units, and each node's index among them.
    units: Indices
    row: Indices
    file: Indices
    parent: Indices
    # The include that first led to the node; -1 for the root and the entries.
    include: Indices
    # The nodes of each depth of the search, from the entries down.
    levels: list[slice]
    # Every other way into a node that does not pass through the node itself.
    other_targets: Indices
    other_includes: Indices

    def sum_subtrees(self, values: Floats) -> Floats:
        """Add to each node's value, in place, those of all that it dominates."""
        for level in reversed(self.levels[1:]):
            np.add.at(values, self.parent[level], values[level].copy())
        return values


def forests(graph: NumberedGraph, units: FrozenBitMap, without: Sequence[int] = ()) -> Iterator[Forest]:
    """The dominator trees of `units`, as if the includes numbered `without` were gone."""
    search = _Search(graph, len(units), without)
    every = positions(units)
    for start in range(0, len(every), search.rows):
        forest, sources = search.run(every[start : start + search.rows])
        _raise_parents(forest, sources, forest.other_targets)
        looped = np.flatnonzero(graph.on_cycle[forest.other_includes])
        targets = forest.other_targets[looped]
        # An include back to a file that dominates the includer is no way into that file.
        if len(back := looped[common_ancestors(forest.parent, sources[looped], targets) == targets]):
            forest.other_targets = np.delete(forest.other_targets, back)
            forest.other_includes = np.delete(forest.other_includes, back)
        yield forest


class _Search:
    """Breadth-first from many units at once. A table with a cell for each file and row finds nodes."""

    def __init__(self, graph: NumberedGraph, units: int, without: Sequence[int]) -> None:
        self.graph = graph
        # The includes that are gone lead to one more file, which every unit skips.
        nowhere = len(graph.paths)
        fitting = min(int(_NODES_PER_BATCH / max(graph.mean_reads, 1)), _MAX_CELLS // (nowhere + 1))
        self.rows = max(1, min(fitting, units))
        self.table = np.zeros((nowhere + 1) * self.rows, dtype=np.intp)
        self.table[nowhere * self.rows :] = _SKIPPED
        self.target_cells = graph.includes.items * self.rows
        self.target_cells[list(without)] = nowhere * self.rows

    def run(self, units: Indices) -> tuple[Forest, Indices]:
        """The search tree, and the node that each of its other includes starts from."""
        graph, table = self.graph, self.table
        row, places = graph.skipped.expand(units)
        skipped = graph.skipped.items[places] * self.rows + row
        table[skipped] = _SKIPPED
        row, places = graph.hidden.expand(units)
        hidden = graph.hidden.items[places] * self.rows + row
        row, places = graph.entries.expand(units)
        file = graph.entries.items[places]
        table[file * self.rows + row] = np.arange(1, len(row) + 1)
        zero = np.zeros(1, dtype=np.intp)
        nodes = [(zero, zero, zero, zero - 1), (row, file, np.zeros_like(row), np.full_like(row, -1))]
        others = [(zero[:0], zero[:0], zero[:0])]
        bounds = [1, len(row) + 1]
        while len(row):
            index, include = graph.includes.expand(file)
            cells = self.target_cells[include] + row[index]
            if len(hidden):
                cells[np.isin(include * self.rows + row[index], hidden, kind="sort")] = len(table) - 1
            fresh = np.flatnonzero(table[cells] == _UNSEEN)
            # Of several includes that find one node, the one whose mark stays in the cell wins.
            fresh_cells = cells[fresh]
            table[fresh_cells] = fresh
            first = fresh[table[fresh_cells] == fresh]
            table[cells[first]] = np.arange(bounds[-1], bounds[-1] + len(first))
            target = table[cells]
            target[first] = _SKIPPED
            other = np.flatnonzero(target != _SKIPPED)
            others.append((index[other] + bounds[-2], target[other], include[other]))
            index, include = index[first], include[first]
            row, file = row[index], graph.includes.items[include]
            nodes.append((row, file, index + bounds[-2], include))
            bounds.append(bounds[-1] + len(first))
        row, file, parent, include = map(np.concatenate, zip(*nodes, strict=True))
        sources, targets, includes = map(np.concatenate, zip(*others, strict=True))
        table[skipped] = table[file[1:] * self.rows + row[1:]] = _UNSEEN
        levels = [slice(*pair) for pair in pairwise(bounds[:-1])]
        return Forest(units, row, file, parent, include, levels, targets, includes), sources


def _raise_parents(forest: Forest, sources: Indices, targets: Indices) -> None:
    parent = forest.parent
    sources, targets = _settle_top(forest, sources, targets)
    check_sources, check_targets = sources, targets
    # Once a node has risen, the includer that was its parent counts as any other does.
    joins = np.flatnonzero(np.bincount(targets))
    sources, targets = np.concatenate((sources, parent[joins])), np.concatenate((targets, joins))
    while len(check_targets):
        parents = parent[check_targets]
        common = common_ancestors(parent, check_sources, parents)
        risen = np.flatnonzero(common < parents)
        if not len(risen):
            return
        np.minimum.at(parent, check_targets[risen], common[risen])
        # Only an includer with a changed ancestor can move its target again.
        moved = np.zeros(len(parent), dtype=bool)
        moved[check_targets[risen]] = True
        for level in forest.levels[1:]:
            moved[level] |= moved[parent[level]]
        again = np.flatnonzero(moved[sources])
        check_sources, check_targets = sources[again], targets[again]


def _settle_top(forest: Forest, sources: Indices, targets: Indices) -> tuple[Indices, Indices]:
    """A shortcut for most includes, which join two branches right below the root or an entry.

    It lifts their targets there without walking up the tree, and returns the includes still open.
    """
    parent = forest.parent
    # Nodes whose parent is final, and whose children head the branches.
    settled = np.zeros(len(parent), dtype=bool)
    settled[0] = True
    entry_rows = forest.row[parent == 0][1:]
    if np.bincount(entry_rows).max(initial=0) > 1:
        sources, targets = _lift_across_branches(forest, settled, sources, targets)
    settled = parent == 0
    return _lift_across_branches(forest, settled, sources, targets)


def _lift_across_branches(
    forest: Forest, settled: Flags, sources: Indices, targets: Indices
) -> tuple[Indices, Indices]:
    """Repeats until no include joins two branches, since each lifted node heads a new branch."""
    parent = forest.parent
    while True:
        branch = np.arange(len(parent))
        heads = settled[parent]
        for level in forest.levels[1:]:
            branch[level] = branch[np.where(heads[level], branch[level], parent[level])]
        target_branch = branch[targets]
        across = np.flatnonzero(branch[sources] != target_branch)
        lifted = targets[across]
        parent[lifted] = parent[target_branch[across]]
        heads[lifted] = True
        still_open = np.flatnonzero(~heads[targets])
        sources, targets = sources[still_open], targets[still_open]
        if not len(across):
            return sources, targets


def common_ancestors(parent: Indices, ones: Indices, others: Indices) -> Indices:
    """The nearest common ancestor of each two nodes, where a node is its own ancestor."""
    found, high = np.minimum(ones, others), np.maximum(ones, others)
    pending = np.flatnonzero(found != high)
    low, high = found[pending], high[pending]
    while len(pending):
        high = parent[high]
        low, high = np.minimum(low, high), np.maximum(low, high)
        found[pending] = low
        apart = np.flatnonzero(low != high)
        pending, low, high = pending[apart], low[apart], high[apart]
    return found
