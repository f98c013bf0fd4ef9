"""Headers and folders by what their edits really cost over a window of commits."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from buildimpact.analysis.cost.unit_seconds import share
from buildimpact.analysis.paging import Page
from buildimpact.model.closure import UnitSets
from buildimpact.model.history.commit import Commit, Edit, Figures
from buildimpact.schemas.history import Hotspot, HotspotReport
from buildimpact.schemas.report import Notice

# How many commits count unless asked otherwise: for hotspots, and for what a cut would have spared.
DEFAULT_WINDOW = 500
RECENT_COMMITS = 200


@dataclass
class _Tally:
    commits: set[int] = field(default_factory=set)
    rebuilds: float = 0
    seconds: float = 0

    def add(self, commit: int, edit: Edit) -> None:
        self.commits.add(commit)
        self.rebuilds += edit.share_units
        self.seconds += edit.share_seconds or 0


def current_names(renames: Iterable[Mapping[str, str]]) -> Iterator[Mapping[str, str]]:
    """For each commit, newest first, today's names of the files that have moved since it."""
    names: dict[str, str] = {}
    for renamed in renames:
        moved = {old: names.get(new, new) for old, new in renamed.items()}
        # A commit that deletes the old name edits the same file, unless a new file took that name at once.
        yield (
            (names | {old: new for old, new in moved.items() if old not in renamed.values()})
            if moved
            else names
        )
        names = names | moved if moved else names


def is_import(commit: Commit, figures: Figures) -> bool:
    """Whether the commit adds every file to a project that had none. That first build is no edit's cost."""
    from_nothing = commit.compared_with is None or figures.pairs_delta == figures.total_pairs
    return from_nothing and sum(edit.units for edit in figures.edits) >= figures.total_pairs > 0


def rank_hotspots(window: Sequence[tuple[Commit, Figures]], readers: UnitSets) -> HotspotReport:
    """`window` is newest first; `readers` is the newest snapshot's."""
    edits = [
        (number, names.get(edit.path, edit.path), edit)
        for number, ((commit, figures), names) in enumerate(
            zip(window, current_names(figures.renames for _, figures in window), strict=True)
        )
        if not is_import(commit, figures)
        for edit in figures.edits
    ]
    headers: dict[str, _Tally] = defaultdict(_Tally)
    folders: dict[str, _Tally] = defaultdict(_Tally)
    for number, path, edit in edits:
        if edit.is_header:
            headers[path].add(number, edit)
            folders[posixpath.dirname(path) or "."].add(number, edit)
    costed = [figures for _, figures in window if figures.rebuild_units is not None]
    timed = [figures.rebuild_seconds for figures in costed if figures.rebuild_seconds is not None]
    # Seconds over only a part of the window would rank the headers by when they were edited.
    has_seconds = bool(timed) and len(timed) == len(costed)
    total = sum(figures.rebuild_units or 0 for figures in costed)
    by_headers = sum(edit.share_units for _, _, edit in edits if edit.is_header)
    by_sources = sum(edit.share_units for _, _, edit in edits if not edit.is_header)
    return HotspotReport(
        newest=window[0][0].id if window else None,
        oldest=window[-1][0].id if window else None,
        commits=len(window),
        total_rebuilds=total,
        header_rebuilds=round(by_headers, 3),
        source_rebuilds=round(by_sources, 3),
        other_rebuilds=abs(round(total - by_headers - by_sources, 3)),
        total_seconds=round(sum(timed), 3) if has_seconds else None,
        total_headers=len(headers),
        headers=_ranked(headers, total, has_seconds, readers),
        total_folders=len(folders),
        folders=_ranked(folders, total, has_seconds, None),
        warnings=tuple(_warnings(len(window), len(costed), len(timed))),
    )


def _ranked(
    tallies: Mapping[str, _Tally], total: int, has_seconds: bool, readers: UnitSets | None
) -> tuple[Hotspot, ...]:
    costs = [
        (round(tally.seconds, 3) if has_seconds else None, round(tally.rebuilds, 3), path)
        for path, tally in tallies.items()
    ]
    costs.sort(key=lambda cost: (-(cost[0] or 0), -cost[1], cost[2]))
    return tuple(
        Hotspot(
            rank=rank,
            path=path,
            edits=len(tallies[path].commits),
            rebuilds=rebuilds,
            share=share(rebuilds, total),
            compile_seconds=seconds,
            units=None if readers is None else len(readers.get(path, ())),
        )
        for rank, (seconds, rebuilds, path) in enumerate(costs, 1)
    )


def _warnings(commits: int, costed: int, timed: int) -> Iterator[Notice]:
    if costed < commits:
        yield Notice(
            "changes_unknown",
            f"Commits whose changed files are unknown are not counted: {commits - costed:,} of {commits:,}. "
            "If the clone is shallow, run `git fetch --unshallow`. An upload must name them in `changed`.",
        )
    if 0 < timed < costed:
        yield Notice(
            "timings_partial",
            f"Only {timed:,} of {costed:,} commits have timings, so the ranking is by units. "
            "Count fewer commits to rank by seconds.",
        )


def select_hotspots(report: HotspotReport, page: Page) -> HotspotReport:
    total_headers, headers = page.select(report.headers)
    total_folders, folders = page.select(report.folders)
    return msgspec.structs.replace(
        report,
        total_headers=total_headers,
        headers=tuple(headers),
        total_folders=total_folders,
        folders=tuple(folders),
    )
