"""The list of projects, and one project at a glance."""

from flask import Response

from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError
from buildimpact.schemas.history import CommitRow, Project
from buildimpact.web.access import visible_projects
from buildimpact.web.context import current_catalog
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.scope import Scope, argument
from buildimpact.web.dashboard.tables import respond
from buildimpact.web.dashboard.trend import WEIGHTS, Trend, summarize
from buildimpact.workflows.stored import history

_ROWS = 8


def index() -> Response:
    return respond("projects", projects=[(each, _newest(each)) for each in visible_projects()])


def _newest(project: Project) -> CommitRow | None:
    catalog = current_catalog()
    tip = history.branch_tip(catalog, project.name, history.variant_with_data(project), None)
    return history.trend(catalog, tip, 1)[0] if tip else None


def overview(scope: Scope) -> Response:
    weight = argument("weight") or "pairs"
    if weight not in WEIGHTS:
        raise InputError(f"a build has no weight {weight[:40]!r}", hint=f"Use {', '.join(WEIGHTS)}.")
    trend = _trend(scope, weight)
    recent = scope.answer("recent", lambda: history.trend(scope.catalog, scope.stored, _ROWS))
    hot = scope.hotspots
    top = [each for each in hot.headers[:_ROWS] if each.rebuilds]
    # A hotspot that is gone cannot be fixed. Without any, the widest header is the best guess.
    first = next((each for each in hot.headers if each.units and each.rebuilds), None)
    widest = (
        None
        if first
        else scope.answer("widest", lambda: scope.subject.loaded.estimate(None).report(Page(1)).headers)
    )
    return respond(
        "overview",
        trend=trend,
        weight=weight,
        weights=WEIGHTS,
        hot=hot,
        first=first,
        widest=widest[0] if widest else None,
        recent=columns.COMMITS.excerpt(recent),
        hotspots=columns.TOP_HOTSPOTS.excerpt(top),
    )


def _trend(scope: Scope, weight: str) -> Trend:
    return scope.answer(
        ("trend", scope.window, weight),
        lambda: summarize(history.trend(scope.catalog, scope.stored, scope.window), WEIGHTS[weight]),
    )
