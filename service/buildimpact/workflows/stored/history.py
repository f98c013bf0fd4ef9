"""Stored history: commits, trends, hotspots, and one header over time."""

from dataclasses import dataclass

import msgspec

from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import current_names, is_import
from buildimpact.model.commit import Figures, Stored
from buildimpact.model.names import USUAL_TRUNKS
from buildimpact.schemas.history import CommitPage, CommitRow, HotspotReport, Project
from buildimpact.schemas.report import DEFAULT_VARIANT, Notice
from buildimpact.workflows.hotspots import BranchHistory, find_hotspots
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.lineage import branch_line, counted_once, gaps_in
from buildimpact.workflows.stored.loaded_commit import LoadedCommit

# A header's history loads a snapshot after each gap. It ends after this many.
_MOST_LOADS = 8


@dataclass(frozen=True)
class HeaderPoint:
    commit: CommitRow
    units: int
    units_delta: int | None


def variant_with_data(project: Project) -> str:
    """`default` if that has commits, else the variant that was written last."""
    if not project.variants or any(each.name == DEFAULT_VARIANT for each in project.variants):
        return DEFAULT_VARIANT
    return max(project.variants, key=lambda each: each.last_received_at).name


def default_branch(catalog: Catalog, project: str, variant: str) -> str | None:
    """The project's own choice, else `main` or `master`, else the fullest branch. None: commits of any."""
    chosen = catalog.store.project(project).default_branch
    commits = dict(catalog.store.branches(project, variant))
    # Uploads that name no branch may all be of the chosen one.
    if chosen and set(commits) != {None}:
        return chosen
    usual = [name for name in USUAL_TRUNKS if name in commits]
    return max(usual or commits, key=commits.__getitem__, default=None)


def list_commits(catalog: Catalog, project: str, variant: str, branch: str | None, page: Page) -> CommitPage:
    store = catalog.store
    store.project(project)
    seen = store.revision(project, variant)
    total, commits = store.commits(
        project,
        variant,
        branch=branch,
        search=page.search,
        sort=page.sort or "-time",
        limit=page.limit,
        offset=page.offset,
    )
    return CommitPage(project, variant, total, tuple(map(_row, commits, catalog.figures(commits, seen))))


def branch_tip(catalog: Catalog, project: str, variant: str, branch: str | None) -> Stored | None:
    return catalog.store.tip(project, variant, branch or default_branch(catalog, project, variant))


def trend(catalog: Catalog, tip: Stored, window: int) -> list[CommitRow]:
    """The first-parent line that ends at `tip`, newest first."""
    return [_row(*each) for each in _line(catalog, tip, window)]


def hotspots(catalog: Catalog, project: str, variant: str, branch: str | None, window: int) -> HotspotReport:
    """Every row; `select_hotspots` pages them."""
    branch = branch or default_branch(catalog, project, variant)

    def compute() -> HotspotReport:
        tip = catalog.store.tip(project, variant, branch)
        steps = _steps(catalog, tip, window) if tip else []
        readers = catalog.store.load(tip).units_by_file if tip else {}
        warnings = []
        if partial := sum(not stored.complete for stored, _ in steps):
            message = f"Partial snapshots: {partial:,}. Costs may be too low, so upload whole builds."
            warnings.append(Notice("history_incomplete", message))
        commits = [(stored.commit, figures) for stored, figures in steps]
        gaps = gaps_in([stored for stored, _ in steps])
        ranked = find_hotspots(BranchHistory(branch, commits, readers, gaps, warnings))
        return msgspec.structs.replace(ranked, project=project, variant=variant)

    return catalog.remember(project, variant, ("hotspots", branch, window), compute)


def recent_edits(catalog: Catalog, stored: Stored, window: int) -> list[frozenset[str]] | None:
    """The files that each recent commit edited, under their names at `stored`. None without history."""
    steps = [
        figures for each, figures in _steps(catalog, stored, window) if not is_import(each.commit, figures)
    ]
    names = current_names(figures.renames for figures in steps)
    return [
        frozenset(moved.get(edit.path, edit.path) for edit in figures.edits)
        for figures, moved in zip(steps, names, strict=True)
        if figures.rebuild_units is not None
    ] or None


def header_history(catalog: Catalog, view: LoadedCommit, path: str, window: int) -> list[HeaderPoint]:
    """A header's units at each commit, newest first, back to the one that brought it in."""
    points: list[HeaderPoint] = []
    # Each commit's deltas give the count at its base, so few snapshots are loaded.
    known = {view.stored.commit.id: len(view.snapshot.units_by_file.get(path, ()))}
    loads = 0
    for stored, figures in _line(catalog, view.stored, window):
        units = known.get(stored.commit.id)
        if units is None and loads < _MOST_LOADS:
            units, loads = len(catalog.store.load(stored).units_by_file.get(path, ())), loads + 1
        if not units:
            break
        delta = None
        if figures.compared_with:
            delta = figures.header_deltas.get(path, 0)
            known[figures.compared_with] = units - delta
        points.append(HeaderPoint(_row(stored, figures), units, delta))
        path = next((old for old, new in figures.renames.items() if new == path), path)
    return points


def _line(catalog: Catalog, tip: Stored, window: int) -> list[tuple[Stored, Figures]]:
    def compute() -> list[tuple[Stored, Figures]]:
        seen = catalog.store.revision(tip.project, tip.variant)
        fresh = catalog.store.find(tip.project, tip.variant, tip.commit.id)
        line = branch_line(catalog.store, fresh, window)
        return list(zip(line, catalog.figures(line, seen), strict=True))

    return catalog.remember(tip.project, tip.variant, ("line", tip.commit.id, window), compute)


def _steps(catalog: Catalog, tip: Stored, window: int) -> list[tuple[Stored, Figures]]:
    """The line, with each edit in one commit only."""
    line = _line(catalog, tip, window)
    figures = {stored.commit.id: each for stored, each in line}
    return [(stored, figures[stored.commit.id]) for stored in counted_once([stored for stored, _ in line])]


def _row(stored: Stored, figures: Figures) -> CommitRow:
    commit = stored.commit
    return CommitRow(
        commit=commit.id,
        parent=commit.parent,
        branch=commit.branch,
        pull_request=commit.pull_request,
        subject=commit.subject,
        committed_at=commit.committed_at,
        received_at=stored.received_at,
        basis=stored.basis,
        complete=stored.complete,
        total_units=figures.total_units,
        total_pairs=figures.total_pairs,
        total_bytes=figures.total_bytes,
        total_seconds=figures.total_seconds,
        pairs_delta=figures.pairs_delta,
        rebuild_units=figures.rebuild_units,
        rebuild_seconds=figures.rebuild_seconds,
        budget_status=figures.budget_status,
    )
