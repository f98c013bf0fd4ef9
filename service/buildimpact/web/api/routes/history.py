"""A project's commits, and what their edits have cost."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from flask import Blueprint, Response

from buildimpact.analysis.rebuild.hotspots import select_hotspots
from buildimpact.errors import NotFoundError
from buildimpact.model.history.names import checked_commit
from buildimpact.render.formats import as_csv
from buildimpact.render.hotspots import render_hotspots
from buildimpact.schemas.history import Branch, CommitPage, CommitRow, HotspotReport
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


class HeadChange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    head: Annotated[str, msgspec.Meta(description="The full id of a recorded commit.")]


@operation(routes, "GET", f"{PROJECT}/commits", "read", {200: CommitPage})
def list_commits(project: str, query: CommitsQuery) -> Response:
    """Recorded commits, newest first."""
    page = _ask(project, query, partial(history.list_commits, branch=query.branch, page=query.page))
    if not page.total_commits and (notice := _other_variants_have_data(project, query)):
        if query.format == "csv" and query.variant is None:
            # A table has no place for a warning.
            raise NotFoundError(
                f"variant {query.variant_name} has no commit", hint=other_variants(project, query)
            )
        page = msgspec.structs.replace(page, warnings=(notice,))
    return rendered(as_csv(CommitRow, page.commits), "csv") if query.format == "csv" else json_answer(page)


def _other_variants_have_data(project: str, query: VariantQuery) -> Notice | None:
    has_data = any(each.name == query.variant_name for each in require_read(project).variants)
    if has_data or (advice := other_variants(project, query)) is None:
        return None
    return Notice("history_empty", f"Variant {query.variant_name} has no commit. {advice}")


@operation(routes, "GET", f"{PROJECT}/hotspots", "read", {200: HotspotReport})
def rank_hotspots(project: str, query: HotspotsQuery) -> Response:
    """Headers and folders, by what their edits have cost on a branch."""
    report = _ask(project, query, partial(history.hotspots, branch=query.branch, window=query.window))
    if not report.commits and (advice := other_variants(project, query)):
        notice = Notice("history_empty", f"Variant {query.variant_name} has no commit to count. {advice}")
        report = msgspec.structs.replace(report, warnings=(notice,))
    return rendered(render_hotspots(select_hotspots(report, query.page), query.format), query.format)


@operation(routes, "GET", f"{PROJECT}/branches/<path:branch>", "read", {200: Branch})
def get_branch(project: str, branch: str, query: VariantQuery) -> Response:
    """The commit that a branch is at."""
    if (tip := _ask(project, query, partial(history.branch_tip, branch=branch))) is None:
        raise NotFoundError(
            f"variant {query.variant_name} has no commit on the branch {branch[:200]!r}",
            hint=other_variants(project, query) or "Check the name of the branch.",
        )
    return json_answer(Branch(branch, tip.commit.id))


@operation(routes, "PUT", f"{PROJECT}/branches/<path:branch>", "write", {200: Branch})
def move_branch(project: str, branch: str, query: VariantQuery, body: HeadChange) -> Response:
    """Say that a branch is now at a recorded commit, as after a force-push that CI did not report."""
    head = checked_commit(body.head, "head")
    current_catalog().store.move_head(project, query.variant_name, branch, head)
    return json_answer(Branch(branch, head))


def _ask(project: str, query: VariantQuery, workflow: Callable[[Catalog, str, str], Value]) -> Value:
    # A token may cover a project that has had no upload yet.
    require_read(project)
    catalog, variant = current_catalog(), query.variant_name
    return catalog.despite_deletions(project, variant, lambda: workflow(catalog, project, variant))
