"""What each include alone brings, summed over the units' dominator trees.

A unit loses a file with an include exactly if that include is its only way in. It then loses all that
the file dominates. A commit spares the unit if the file dominates every changed file that it reads.
"""

from collections.abc import Collection, Sequence

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.parse_weights import Floats, clean_build_costs
from buildimpact.analysis.cuts.dominators import (
    Forest,
    Indices,
    Lists,
    NumberedGraph,
    common_ancestors,
    forests,
)
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import Measure

# Each recent commit's changed files.
Recent = Sequence[Collection[str]]


class Savings:
    """Prices includes by their numbers in `graph`."""

    def __init__(self, snapshot: Snapshot, seconds: Sequence[float] | None, recent: Recent | None) -> None:
        self.graph = graph = NumberedGraph(snapshot)
        self._by_file: dict[Measure, Floats] = {
            "pairs_saved": np.array([not is_system(path) for path in graph.paths], dtype=float)
        }
        if snapshot.size_bytes:
            sizes = np.array([snapshot.size_bytes.get(path, 0) for path in graph.paths], dtype=float)
            self._by_file["bytes_saved"] = sizes * self._by_file["pairs_saved"]
            if snapshot.system_cost == "known":
                self._by_file["parsed_bytes_saved"] = sizes
        self.costs = clean_build_costs(snapshot, seconds)
        self._by_unit: dict[Measure, Floats] = {}
        if recent:
            self._by_unit["rebuilds_spared"] = np.ones(len(snapshot.units))
            if seconds is not None:
                self._by_unit["seconds_spared"] = np.array(seconds, dtype=float)
        edits = [
            (graph.numbers[path], commit)
            for commit, changed in enumerate(recent or ())
            for path in changed
            if path in graph.numbers
        ]
        files, commits = np.array(edits, dtype=np.intp).reshape(-1, 2).T
        self._commits = Lists.grouped(files, commits, len(graph.paths))
        self._total_commits = len(recent or ())
        # Those known, the least informative first.
        self.measures: list[Measure] = [*self._by_file, *self._by_unit]
        if self.costs:
            self.measures.append("seconds_saved")
            self._seconds = self.costs.by_numbers(graph.paths)

    def edge(self, include: int) -> Edge:
        graph = self.graph
        return graph.paths[graph.includers[include]], graph.paths[graph.includes.items[include]]

    def alone(self, units: FrozenBitMap) -> tuple[Indices, dict[Measure, Floats]]:
        """By include: how many of `units` lose something without it, and what they save."""
        count = len(self.graph.includers)
        losing = np.zeros(count, dtype=np.intp)
        saved = {measure: np.zeros(count) for measure in self.measures}
        for forest in forests(self.graph, units):
            nodes = _with_ways_in(forest, 1)
            includes = forest.include[nodes]
            np.add.at(losing, includes, 1)
            for measure, values in self._dominated(forest, self.measures).items():
                np.add.at(saved[measure], includes, values[nodes])
        return losing, saved

    def alone_and_in_twos(
        self, units: FrozenBitMap, without: Sequence[int], measures: Sequence[Measure]
    ) -> tuple[Indices, Floats]:
        """Groups of includes, a row each, and a column of savings for each of `measures`.

        A group is one include, named twice, or a file's only two ways in. Those two may save more.
        """
        count = len(self.graph.includers)
        keys, amounts = [], []
        for forest in forests(self.graph, units, without):
            second = forest.include.copy()
            second[forest.other_targets] = forest.other_includes
            nodes = _with_ways_in(forest, 2)
            one, other = forest.include[nodes], second[nodes]
            values = np.array([each[nodes] for each in self._dominated(forest, measures).values()])
            key, amount = _totals(np.minimum(one, other) * count + np.maximum(one, other), values)
            keys.append(key)
            amounts.append(amount)
        key, amount = _totals(np.concatenate(keys), np.concatenate(amounts, axis=1))
        return np.column_stack(np.divmod(key, count)), amount.T

    def _dominated(self, forest: Forest, measures: Sequence[Measure]) -> dict[Measure, Floats]:
        """By node: what its unit saves by not reading it."""
        found = {}
        spared = None
        for measure in measures:
            if measure in self._by_file:
                found[measure] = forest.sum_subtrees(self._by_file[measure][forest.file])
            elif measure == "seconds_saved":
                found[measure] = forest.sum_subtrees(self._seconds(forest.file, forest.units[forest.row]))
            else:
                spared = forest.sum_subtrees(self._commits_met(forest)) if spared is None else spared
                found[measure] = spared * self._by_unit[measure][forest.units][forest.row]
        return found

    def _commits_met(self, forest: Forest) -> Floats:
        """By node: the commits whose changed files, of those its unit reads, meet there in the tree."""
        index, places = self._commits.expand(forest.file[1:])
        nodes = index + 1
        keys = forest.row[nodes] * self._total_commits + self._commits.items[places]
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        meeting = nodes[first]
        np.minimum.at(meeting, group, common_ancestors(forest.parent, nodes, meeting[group]))
        return np.bincount(meeting, minlength=len(forest.parent)).astype(float)


def _with_ways_in(forest: Forest, most: int) -> Indices:
    """The nodes, entries aside, that at most so many includes lead to."""
    others = np.bincount(forest.other_targets, minlength=len(forest.parent))
    return np.flatnonzero((others < most) & (forest.include >= 0))


def _totals(keys: Indices, values: Floats) -> tuple[Indices, Floats]:
    """The distinct keys, and each row of `values` summed by key."""
    distinct, group = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(group, row, len(distinct)) for row in values], dtype=float)
