"""For every include, what would vanish without it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import require_direct_includes, undecided_conditions
from buildimpact.analysis.cost.parsed_bytes import parsed_bytes
from buildimpact.analysis.cost.partial_cost import partial_cost
from buildimpact.analysis.cuts.dominators import Flags, Indices
from buildimpact.analysis.cuts.files_to_check import Losers
from buildimpact.analysis.cuts.included_sources import may_be_unit, with_new_units
from buildimpact.analysis.cuts.savings import Recent, Savings
from buildimpact.analysis.cuts.what_if import CAVEAT, saved_by
from buildimpact.errors import InputError
from buildimpact.lazy import cached_property
from buildimpact.model.paths import glob_matcher, is_own_header, is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import Cut, CutReport, Measure


class CutTable:
    """Every include's savings, by its number. It belongs to one snapshot, timing table and history."""

    def __init__(self, snapshot: Snapshot, seconds: Sequence[float] | None, recent: Recent | None) -> None:
        self._snapshot = snapshot
        self.recent_commits = None if recent is None else len(recent)
        self.compile_seconds = round(sum(seconds), 3) if seconds else None
        self.savings = Savings(snapshot, seconds, recent)
        self.units, self.saved = self.savings.alone(FrozenBitMap(range(len(snapshot.units))))
        self._rankings: dict[tuple[Measure, bool], Indices] = {}
        # By include, the pairs of the unit that its target would become. `saved` is net of that unit's cost.
        self.new_unit_pairs = np.zeros(len(self.units), dtype=np.intp)
        for include in self._only_includes_of_sources():
            readers = with_new_units(snapshot, {}, snapshot.includes, [self.savings.edge(include)[1]])
            saved = saved_by(snapshot, readers, seconds, recent)
            self.new_unit_pairs[include] = -saved["pairs_saved"]
            for measure, amount in saved.items():
                self.saved[measure][include] += amount

    @cached_property
    def of_sources(self) -> Flags:
        """By include: whether it decides if its target is a unit."""
        graph = self.savings.graph
        return np.array([may_be_unit(self._snapshot, path) for path in graph.paths], dtype=bool)[
            graph.includes.items
        ]

    def _only_includes_of_sources(self) -> set[int]:
        edges = {each: self.savings.edge(each) for each in np.flatnonzero(self.of_sources).tolist()}
        includers = Counter(target for path, target in edges.values() if path != target)
        return {each for each, (path, target) in edges.items() if path != target and includers[target] == 1}

    @cached_property
    def losers(self) -> Losers:
        return Losers(self._snapshot)

    @cached_property
    def _editable(self) -> Flags:
        foreign = glob_matcher(self._snapshot.third_party)
        graph = self.savings.graph
        own = np.array([not (is_system(path) or foreign(path)) for path in graph.paths], dtype=bool)
        if self._snapshot.system_cost == "known":
            own &= np.array([path not in self._snapshot.generated for path in graph.paths], dtype=bool)
        return own[graph.includers]

    @cached_property
    def own_headers(self) -> Flags:
        """By include: whether it is a source's include of its own header, which is never advised."""
        graph, snapshot = self.savings.graph, self._snapshot
        own = np.zeros(len(graph.includers), dtype=bool)
        for source in {unit.source for unit in snapshot.units} & graph.numbers.keys():
            for target in snapshot.includes.get(source, ()):
                if target in graph.numbers and is_own_header(source, target):
                    own[graph.number_of(source, target)] = True
        return own

    @cached_property
    def _listed(self) -> Flags:
        """Without system files, scripts rely on a row for every include, so own headers are only marked."""
        graph = self.savings.graph
        if self._snapshot.system_cost != "known":
            return np.ones(len(graph.includers), dtype=bool)
        inside_system: Flags = np.array([is_system(path) for path in graph.paths], dtype=bool)[
            graph.includers
        ]
        return ~(inside_system | self.own_headers)

    def shown(self, third_party: bool) -> Flags:
        """By include: whether it is on offer."""
        return (self._editable | third_party) & self._listed

    def measure(self, sort: str | None, third_party: bool) -> Measure:
        """The one that `sort` names, else the most informative that tells the cuts apart."""
        if sort:
            for measure in self.saved:
                if measure == sort.removeprefix("-"):
                    return measure
            raise InputError(
                f"these cuts cannot be sorted by {sort}",
                hint=f"Sort by {' or '.join(self.saved)}. Bytes need file sizes, rebuilds need history, "
                "seconds spared need history and timings, and the rest need a build's system headers too.",
            )
        shown = self.shown(third_party)
        return next((each for each in reversed(self.saved) if self.saved[each][shown].any()), "pairs_saved")

    def ranking(self, measure: Measure, third_party: bool) -> Indices:
        """The includes on offer that save something: by `measure`, then pairs, then path and line."""
        if (measure, third_party) not in self._rankings:
            graph = self.savings.graph
            # Scripts rely on the order of each cut's `pairs_saved`, which counts only the pairs that vanish.
            saved = {**self.saved, "pairs_saved": self.saved["pairs_saved"] + self.new_unit_pairs}
            saves = np.any([values > 0 for values in saved.values()], axis=0)
            rows = np.flatnonzero(saves & self.shown(third_party))
            alphabetical = np.argsort(sorted(range(len(graph.paths)), key=graph.paths.__getitem__))
            keys = (
                alphabetical[graph.includers[rows]],
                -saved["pairs_saved"][rows],
                -saved[measure][rows].round(3),
            )
            self._rankings[measure, third_party] = rows[np.lexsort(keys)]
        return self._rankings[measure, third_party]


def all_cuts(snapshot: Snapshot, *, seconds: Sequence[float] | None, recent: Recent | None) -> CutTable:
    """The costly step. `seconds` is by position; `recent` holds each recent commit's changed files."""
    require_direct_includes(snapshot)
    return CutTable(snapshot, seconds, recent)


def cut_report(
    snapshot: Snapshot,
    table: CutTable,
    *,
    third_party: bool = False,
    search: str | None = None,
    sort: str | None = None,
    limit: int,
    offset: int,
) -> CutReport:
    """One page of the ranking; `limit` 0 means all. `search` looks in both paths, whatever their case."""
    measure = table.measure(sort, third_party)
    rows = table.ranking(measure, third_party)
    if wanted := (search or "").strip().replace("\\", "/").casefold():
        graph = table.savings.graph
        found = np.array([wanted in snapshot.name_of(path).casefold() for path in graph.paths], dtype=bool)
        rows = rows[found[graph.includers[rows]] | found[graph.includes.items[rows]]]
    rows, total = rows[offset:][: limit or None], len(rows)
    targets = [table.savings.edge(row)[1] for row in rows]
    cuts = tuple(
        cut_of(
            snapshot,
            table.savings.edge(row),
            int(table.units[row]),
            {each: values[row] for each, values in table.saved.items()},
            table.losers,
            new_unit_pairs=int(table.new_unit_pairs[row]),
        )
        for row in rows
    )
    return CutReport(
        basis=snapshot.basis,
        complete=snapshot.complete,
        total_units=len(snapshot.units),
        total_pairs=snapshot.total_pairs,
        parsed_bytes=parsed_bytes(snapshot),
        compile_seconds=table.compile_seconds,
        ranked_by=measure,
        recent_commits=table.recent_commits,
        total_cuts=total,
        cuts=cuts,
        caveat=CAVEAT,
        warnings=(*snapshot.warnings, *undecided_conditions(snapshot, targets), *partial_cost(snapshot)),
    )


def cut_of(
    snapshot: Snapshot,
    edge: Edge,
    units: int,
    saved: Mapping[Measure, float],
    losers: Losers,
    *,
    new_unit_pairs: int = 0,
) -> Cut:
    total_losers, nearest = losers.of(*edge)
    return Cut(
        includer=edge[0],
        included=snapshot.name_of(edge[1]),
        line=snapshot.line(*edge),
        lines=snapshot.lines_of(*edge),
        pairs_saved=int(saved["pairs_saved"]) + new_unit_pairs,
        units=units,
        bytes_saved=int(saved["bytes_saved"]) if "bytes_saved" in saved else None,
        rebuilds_spared=int(saved["rebuilds_spared"]) if "rebuilds_spared" in saved else None,
        seconds_spared=round(float(saved["seconds_spared"]), 3) if "seconds_spared" in saved else None,
        parsed_bytes_saved=int(saved["parsed_bytes_saved"]) if "parsed_bytes_saved" in saved else None,
        seconds_saved=round(float(saved["seconds_saved"]), 3) if "seconds_saved" in saved else None,
        system=is_system(edge[1]),
        own_header=is_own_header(*edge),
        pairs_of_new_unit=new_unit_pairs,
        total_losers=total_losers,
        losers=nearest,
    )
