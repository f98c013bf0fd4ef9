"""A project's commits, and what their edits have cost."""

from flask import Blueprint, Response

from buildimpact.analysis.hotspots import select_hotspots
from buildimpact.render.formats import as_csv
from buildimpact.render.hotspots import render_hotspots
from buildimpact.reports.history import CommitPage, CommitRow, HotspotReport
from buildimpact.web.access import require_read
from buildimpact.web.api.answers import json_answer, rendered
from buildimpact.web.api.operations import PROJECT, operation
from buildimpact.web.api.queries import CommitsQuery, HotspotsQuery, VariantQuery
from buildimpact.web.context import current_catalog
from buildimpact.workflows import history

routes = Blueprint("history", __name__)


@operation(routes, "GET", f"{PROJECT}/commits", "read", {200: CommitPage})
def list_commits(project: str, query: CommitsQuery) -> Response:
    """Recorded commits, newest first.

    Without `variant`, and with nothing in `default`, this opens the variant that was written last.
    """
    catalog, variant = current_catalog(), _variant(project, query)
    page = catalog.despite_deletions(
        project, variant, lambda: history.list_commits(catalog, project, variant, query.branch, query.page)
    )
    return rendered(as_csv(CommitRow, page.commits), "csv") if query.format == "csv" else json_answer(page)


@operation(routes, "GET", f"{PROJECT}/hotspots", "read", {200: HotspotReport})
def rank_hotspots(project: str, query: HotspotsQuery) -> Response:
    """Headers and folders, by what their edits have cost on a branch.

    Without `variant`, and with nothing in `default`, this opens the variant that was written last.
    """
    catalog, variant = current_catalog(), _variant(project, query)
    report = catalog.despite_deletions(
        project, variant, lambda: history.hotspots(catalog, project, variant, query.branch, query.window)
    )
    return rendered(render_hotspots(select_hotspots(report, query.page), query.format), query.format)


def _variant(project: str, query: VariantQuery) -> str:
    found = require_read(project)
    return query.variant or history.variant_with_data(found)
