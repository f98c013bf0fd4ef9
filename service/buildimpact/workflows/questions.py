"""Why, cuts and what-if for a stored commit, with the paths as a user types them."""

from collections.abc import Sequence

import msgspec

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.cuts.plan import plan_cuts
from buildimpact.analysis.cuts.table import all_cuts, cut_report
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.analysis.paging import Page
from buildimpact.analysis.path_matching import find_file
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.analysis.why import explain_header
from buildimpact.schemas.explanation import CutReport, Effect, HeaderReport
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.commit_view import CommitView
from buildimpact.workflows.stored.history import recent_edits


def explain(
    view: CommitView, typed: str, *, unit: str | None = None, jobs: int = DEFAULT_JOBS, page: Page
) -> HeaderReport:
    snapshot = view.snapshot
    if unit is not None and unit not in snapshot.positions:
        unit = find_file(snapshot, unit)
    path = find_file(snapshot, typed)
    report = explain_header(snapshot, path, unit=unit, seconds=view.seconds, jobs=jobs, limit=0, offset=0)
    _, units = msgspec.structs.replace(page, sort=None).select(report.units, ("source", "key"))
    report = msgspec.structs.replace(report, units=tuple(units))
    if report.includers is None:
        return report
    total, includers = page.select(report.includers)
    return msgspec.structs.replace(report, total_includers=total, includers=tuple(includers))


def cuts(
    catalog: Catalog,
    view: CommitView,
    page: Page,
    *,
    third_party: bool = False,
    plan: int = 0,
    window: int = RECENT_COMMITS,
) -> CutReport:
    snapshot, seconds = view.snapshot, view.seconds
    recent = recent_edits(catalog, view.stored, window) if window else None
    # Keyed by all that the table depends on, so that uploads of other commits leave it warm.
    key = (view.stored.revision, tuple(seconds or ()), tuple(recent or ()))
    table = catalog.cut_tables.get(key, lambda: all_cuts(snapshot, seconds=seconds, recent=recent))
    report = cut_report(
        snapshot,
        table,
        third_party=third_party,
        search=page.search,
        sort=page.sort,
        limit=page.limit,
        offset=page.offset,
    )
    if not plan:
        return report
    chosen = catalog.remember(
        view.stored.project,
        view.stored.variant,
        ("plan", view.stored.revision, plan, third_party, window, page.sort),
        lambda: plan_cuts(
            snapshot, table, plan, seconds=seconds, recent=recent, third_party=third_party, sort=page.sort
        ),
    )
    return msgspec.structs.replace(report, plan=chosen)


def effect(
    catalog: Catalog,
    view: CommitView,
    remove: Sequence[tuple[str, str]],
    add: Sequence[tuple[str, str]],
    *,
    window: int = RECENT_COMMITS,
    limit: int,
) -> Effect:
    snapshot = view.snapshot
    removed, added = (
        [(find_file(snapshot, one), find_file(snapshot, other)) for one, other in pairs]
        for pairs in (remove, add)
    )
    recent = recent_edits(catalog, view.stored, window) if window else None
    return what_if(snapshot, remove=removed, add=added, seconds=view.seconds, recent=recent, limit=limit)
