"""What system headers cost a clean build, and what precompiling them would save."""

from flask import Response

from buildimpact.analysis.cost.partial_cost import partial_cost_advice
from buildimpact.analysis.paging import Page
from buildimpact.schemas.explanation import SystemHeaderReport
from buildimpact.schemas.precompile import PrecompileReport
from buildimpact.web.context import current_background
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.scope import Scope
from buildimpact.web.dashboard.tables import respond
from buildimpact.workflows.precompile import what_to_precompile
from buildimpact.workflows.system_headers import costliest_system_headers


def system_headers(scope: Scope) -> Response:
    if lacking := lacking_system_headers(scope):
        return respond("system_headers", lacking=lacking)
    layout = columns.SYSTEM_HEADERS
    report = ranked_system_headers(scope, layout.page())
    return respond(
        "system_headers", report=report, headers=layout.filled(report.total_headers, report.headers, "rank")
    )


def precompile(scope: Scope) -> Response:
    if lacking := lacking_system_headers(scope):
        return respond("precompile", lacking=lacking)
    return respond("precompile", report=precompile_advice(scope))


def lacking_system_headers(scope: Scope) -> str | None:
    """Why their cost is not known, and what to do about it."""
    snapshot = scope.subject.snapshot
    return None if snapshot.system_cost == "known" else partial_cost_advice(snapshot)


def ranked_system_headers(scope: Scope, page: Page) -> SystemHeaderReport:
    return current_background().ask(scope.subject, costliest_system_headers, page)


def precompile_advice(scope: Scope) -> PrecompileReport:
    return scope.answer("precompile", lambda: current_background().ask(scope.subject, what_to_precompile))
