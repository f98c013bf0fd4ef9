"""One project at a glance, and the panels that this page loads by itself because they may take long."""

from flask import Response

from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.pages.clean_build import (
    lacking_system_headers,
    precompile_advice,
    ranked_system_headers,
)
from buildimpact.web.dashboard.pages.commits import ranked_headers
from buildimpact.web.dashboard.pages.cuts import ranked_cuts
from buildimpact.web.dashboard.pages.what_if import lacking_includes
from buildimpact.web.dashboard.scope import Scope, argument
from buildimpact.web.dashboard.tables import respond
from buildimpact.web.dashboard.trend import WEIGHTS, summarize
from buildimpact.workflows.report import report_on
from buildimpact.workflows.stored import history

_ROWS = 8
_PANEL_ROWS = 5


def overview(scope: Scope) -> Response:
    weight = argument("weight")
    if weight and weight not in WEIGHTS:
        raise InputError(f"a build has no weight {weight[:40]!r}", hint=f"Use {', '.join(WEIGHTS)}.")
    trend = scope.answer(
        ("trend", scope.window, weight),
        lambda: summarize(history.trend(scope.catalog, scope.stored, scope.window), weight),
    )
    recent = scope.answer("recent", lambda: history.trend(scope.catalog, scope.stored, _ROWS))
    hot = scope.hotspots
    # A hotspot that is gone cannot be fixed. Without any, the widest header is the best guess.
    first = next((each for each in hot.headers if each.units and each.rebuilds), None)
    widest = (
        ()
        if first
        else scope.answer("widest", lambda: report_on(scope.subject, Page(_ROWS), changed=()).headers)
    )
    return respond(
        "overview",
        trend=trend,
        weights=WEIGHTS,
        hot=hot,
        first=first,
        widest=columns.only(columns.HEADERS, "path", "units", "compile_seconds").excerpt(widest),
        recent=columns.COMMITS.excerpt(recent),
        hotspots=columns.TOP_HOTSPOTS.excerpt([each for each in hot.headers[:_ROWS] if each.rebuilds]),
    )


def cause(scope: Scope) -> Response:
    """The include that is most to blame for what a commit added."""
    # The trend compares it with the commit before, whatever base its budget had.
    figures = scope.stored.figures
    report, _ = ranked_headers(scope, figures.compared_with if figures else None)
    return respond("panels/cause", report=report)


def first_step(scope: Scope) -> Response:
    """The cut that saves most, or precompiling if that saves more. Empty if neither is known to save."""
    if lacking_includes(scope):
        return respond("panels/first_step")
    report = ranked_cuts(scope, Page(_PANEL_ROWS))
    advised = (each for each in report.cuts if not (each.own_header or each.pairs_of_new_unit))
    advice = None if lacking_system_headers(scope) else precompile_advice(scope)
    return respond(
        "panels/first_step",
        report=report,
        cut=next(advised, None),
        advice=advice if advice and advice.script and advice.share_saved > 0 else None,
    )


def top_cuts(scope: Scope) -> Response:
    if lacking := lacking_includes(scope):
        return respond("panels/top_cuts", lacking=lacking)
    report = ranked_cuts(scope, Page(_PANEL_ROWS))
    layout = columns.only(columns.over_recent_commits(columns.CUTS, report), "includer", report.ranked_by)
    return respond("panels/top_cuts", cuts=layout.excerpt(report.cuts, f"-{report.ranked_by}"))


def top_system_headers(scope: Scope) -> Response:
    report = ranked_system_headers(scope, Page(_PANEL_ROWS))
    return respond(
        "panels/top_system_headers", report=report, headers=columns.SYSTEM_HEADERS.excerpt(report.headers)
    )
