"""For every include, what would vanish without it."""

from collections.abc import Mapping, Sequence

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import require_direct_includes, undecided_conditions
from buildimpact.analysis.cuts.dominators import Flags, Indices
from buildimpact.analysis.cuts.files_to_check import Losers
from buildimpact.analysis.cuts.savings import Recent, Savings
from buildimpact.analysis.cuts.what_if import CAVEAT
from buildimpact.errors import InputError
from buildimpact.lazy import cached_property
from buildimpact.model.paths import glob_matcher, is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import Cut, CutReport, Measure


class CutTable:
    """Every include's savings, by its number. It belongs to one snapshot, timing table and history."""

    def __init__(self, snapshot: Snapshot, seconds: Sequence[float] | None, recent: Recent | None) -> None:
        self._snapshot = snapshot
        self.recent_commits = None if recent is None else len(recent)
        self.savings = Savings(snapshot, seconds, recent)
        self.units, self.saved = self.savings.alone(FrozenBitMap(range(len(snapshot.units))))
        self._rankings: dict[tuple[Measure, bool], Indices] = {}

    @cached_property
    def losers(self) -> Losers:
        return Losers(self._snapshot)

    @cached_property
    def _editable(self) -> Flags:
        foreign = glob_matcher(self._snapshot.third_party)
        graph = self.savings.graph
        own = np.array([not (is_system(path) or foreign(path)) for path in graph.paths], dtype=bool)
        return own[graph.includers]

    def shown(self, third_party: bool) -> Flags:
        """By include: whether it is on offer."""
        return self._editable | third_party

    def measure(self, sort: str | None, third_party: bool) -> Measure:
        """The one that `sort` names, else the most informative that tells the cuts apart."""
        if sort:
            for measure in self.saved:
                if measure == sort.removeprefix("-"):
                    return measure
            raise InputError(
                f"these cuts cannot be sorted by {sort}",
                hint=f"Sort by {' or '.join(self.saved)}. Bytes need file sizes, rebuilds need history, "
                "and seconds need history and timings.",
            )
        shown = self.shown(third_party)
        return next((each for each in reversed(self.saved) if self.saved[each][shown].any()), "pairs_saved")

    def ranking(self, measure: Measure, third_party: bool) -> Indices:
        """The includes on offer that save something: by `measure`, then pairs, then path and line."""
        if (measure, third_party) not in self._rankings:
            graph = self.savings.graph
            saves = np.any([values > 0 for values in self.saved.values()], axis=0)
            rows = np.flatnonzero(saves & self.shown(third_party))
            alphabetical = np.argsort(sorted(range(len(graph.paths)), key=graph.paths.__getitem__))
            keys = (
                alphabetical[graph.includers[rows]],
                -self.saved["pairs_saved"][rows],
                -self.saved[measure][rows].round(3),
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
        found = np.array([wanted in path.casefold() for path in graph.paths], dtype=bool)
        rows = rows[found[graph.includers[rows]] | found[graph.includes.items[rows]]]
    cuts = tuple(
        cut_of(
            snapshot,
            table.savings.edge(row),
            int(table.units[row]),
            {each: values[row] for each, values in table.saved.items()},
            table.losers,
        )
        for row in rows[offset:][: limit or None]
    )
    return CutReport(
        basis=snapshot.basis,
        complete=snapshot.complete,
        total_units=len(snapshot.units),
        total_pairs=snapshot.total_pairs,
        ranked_by=measure,
        recent_commits=table.recent_commits,
        total_cuts=len(rows),
        cuts=cuts,
        caveat=CAVEAT,
        warnings=(*snapshot.warnings, *undecided_conditions(snapshot, (cut.included for cut in cuts))),
    )


def cut_of(snapshot: Snapshot, edge: Edge, units: int, saved: Mapping[Measure, float], losers: Losers) -> Cut:
    total_losers, nearest = losers.of(*edge)
    return Cut(
        includer=edge[0],
        included=edge[1],
        line=snapshot.line(*edge),
        lines=snapshot.lines_of(*edge),
        pairs_saved=int(saved["pairs_saved"]),
        units=units,
        bytes_saved=int(saved["bytes_saved"]) if "bytes_saved" in saved else None,
        rebuilds_spared=int(saved["rebuilds_spared"]) if "rebuilds_spared" in saved else None,
        seconds_spared=round(float(saved["seconds_spared"]), 3) if "seconds_spared" in saved else None,
        total_losers=total_losers,
        losers=nearest,
    )
