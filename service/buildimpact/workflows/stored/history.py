"""Stored history: commits, trends, hotspots, and one header over time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import current_names, is_import
from buildimpact.errors import NotFoundError
from buildimpact.model.history.branches import Branches
from buildimpact.model.history.commit import Figures, Stored
from buildimpact.schemas.history import CommitPage, CommitRow, HotspotReport, Project
from buildimpact.schemas.report import DEFAULT_VARIANT, Notice
from buildimpact.store.commits.figures import SORTABLE
from buildimpact.workflows.hotspots import BranchHistory, find_hotspots
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.lineage import counted_once, gaps_in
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


def branches(catalog: Catalog, project: str, variant: str) -> Branches:
    # Changing a project's settings is no write to its variants, so the default branch is part of the key.
    key = "branches", catalog.store.project(project).trunk
    return catalog.remember(project, variant, key, lambda: catalog.store.branches(project, variant))


def list_commits(catalog: Catalog, project: str, variant: str, branch: str | None, page: Page) -> CommitPage:
    store, sort = catalog.store, page.sort or "-time"
    store.project(project)
    seen = store.revision(project, variant)
    among = branches(catalog, project, variant).commits_of(branch) if branch else None
    if sort.removeprefix("-") in SORTABLE:
        lacking = [
            each
            for each in store.lacking_figures(project, variant, page.search)
            if among is None or each in among
        ]
        # The database sorts by the figures that it holds, and would take the others for unknown.
        catalog.figures(store.named(project, variant, lacking), seen)
    total, commits = store.commits(
        project, variant, among=among, search=page.search, sort=sort, limit=page.limit, offset=page.offset
    )
    return CommitPage(project, variant, total, tuple(map(_row, commits, catalog.figures(commits, seen))))


def branch_tip(catalog: Catalog, project: str, variant: str, branch: str | None) -> Stored | None:
    """The head of `branch`, or of the trunk."""
    head = branches(catalog, project, variant).head(branch)
    return None if head is None else catalog.store.find(project, variant, head)


def trend(catalog: Catalog, tip: Stored, window: int) -> list[CommitRow]:
    """The first-parent line that ends at `tip`, newest first."""
    return [_row(*each) for each in _line(catalog, tip, window)]


def hotspots(
    catalog: Catalog, project: str, variant: str, branch: str | None, window: int, up_to: Stored | None = None
) -> HotspotReport:
    """Every row; `select_hotspots` pages them. The window ends at `up_to`, or else at the branch's head."""
    known = branches(catalog, project, variant)

    def compute() -> HotspotReport:
        tip = up_to or branch_tip(catalog, project, variant, branch)
        line = _line(catalog, tip, window) if tip else []
        steps = counted_once(line)
        readers = catalog.store.load(tip).units_by_file if tip else {}
        gaps = gaps_in([commit for commit, _ in steps])
        warnings = [*_partial_snapshots(line), *([] if branch else _doubts_about_trunk(known))]
        ranked = find_hotspots(BranchHistory(branch or known.trunk, steps, readers, gaps, warnings))
        older = len(known.line(tip.commit.id)[window:]) if tip else 0
        return msgspec.structs.replace(ranked, project=project, variant=variant, older_commits=older)

    key = "hotspots", branch, known.trunk, known.trunk_is_guessed, window, up_to and up_to.commit.id
    return catalog.remember(project, variant, key, compute)


def _partial_snapshots(line: Sequence[tuple[Stored, Figures]]) -> Iterator[Notice]:
    if partial := sum(not stored.complete for stored, _ in line):
        message = f"Partial snapshots: {partial:,}. Costs may be too low, so upload whole builds."
        yield Notice("history_incomplete", message)


def _doubts_about_trunk(known: Branches) -> Iterator[Notice]:
    if known.trunk_is_guessed and known.trunk and len(known.names()) > 1:
        message = (
            f"Neither the project nor its CI names a default branch, so {known.trunk} is taken for it. "
            "Set `default_branch` with a PATCH request on the project."
        )
        yield Notice("default_branch_guessed", message)
    if unnamed := known.unnamed_after_trunk():
        message = (
            f"Commits that follow the head of {known.trunk} but name no branch are not counted: {unnamed:,}. "
            "If they belong to it, upload them with `branch`, or pass --branch."
        )
        yield Notice("branch_unnamed", message)


def recent_edits(catalog: Catalog, stored: Stored, window: int) -> list[frozenset[str]] | None:
    """The files that each recent commit edited, under their names at `stored`. None without history."""
    line = counted_once(_line(catalog, stored, window))
    steps = [figures for commit, figures in line if not is_import(commit, figures)]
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
        ids = branches(catalog, tip.project, tip.variant).line(tip.commit.id)[:window]
        if not (line := catalog.store.named(tip.project, tip.variant, ids)):
            raise NotFoundError(f"commit {tip.commit.id[:8]} was deleted just now", hint="Ask again.")
        return list(zip(line, catalog.figures(line, seen), strict=True))

    return catalog.remember(tip.project, tip.variant, ("line", tip.commit.id, window), compute)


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
        base=commit.compared_with,
        override=commit.override,
        scan_method=stored.scan_method if stored.basis == "scan" else None,
        parsed_bytes=figures.parsed_bytes,
        parsed_bytes_delta=figures.parsed_bytes_delta,
    )
