"""A project's commits, and what their edits have cost."""

from collections.abc import Callable
from functools import partial

import msgspec
from flask import Blueprint, Response

from buildimpact.analysis.rebuild.hotspots import select_hotspots
from buildimpact.render.formats import as_csv
from buildimpact.render.hotspots import render_hotspots
from buildimpact.schemas.history import CommitPage, CommitRow, HotspotReport
from buildimpact.schemas.report import Notice
from buildimpact.web.access import require_read
from buildimpact.web.api.answers import json_answer, rendered
from buildimpact.web.api.named_commit import other_variants
from buildimpact.web.api.operations import PROJECT, operation
from buildimpact.web.api.queries import CommitsQuery, HotspotsQuery, VariantQuery
from buildimpact.web.context import current_catalog
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog, Value

routes = Blueprint("history", __name__)


@operation(routes, "GET", f"{PROJECT}/commits", "read", {200: CommitPage})
def list_commits(project: str, query: CommitsQuery) -> Response:
    """Recorded commits, newest first."""
    page = _ask(project, query, partial(history.list_commits, branch=query.branch, page=query.page))
    return rendered(as_csv(CommitRow, page.commits), "csv") if query.format == "csv" else json_answer(page)


@operation(routes, "GET", f"{PROJECT}/hotspots", "read", {200: HotspotReport})
def rank_hotspots(project: str, query: HotspotsQuery) -> Response:
    """Headers and folders, by what their edits have cost on a branch."""
    report = _ask(project, query, partial(history.hotspots, branch=query.branch, window=query.window))
    if not report.commits and (advice := other_variants(project, query)):
        notice = Notice("history_empty", f"Variant {query.variant_name} has no commit to count. {advice}")
        report = msgspec.structs.replace(report, warnings=(notice,))
    return rendered(render_hotspots(select_hotspots(report, query.page), query.format), query.format)


def _ask(project: str, query: VariantQuery, workflow: Callable[[Catalog, str, str], Value]) -> Value:
    # A token may cover a project that has had no upload yet.
    require_read(project)
    catalog, variant = current_catalog(), query.variant_name
    return catalog.despite_deletions(project, variant, lambda: workflow(catalog, project, variant))
