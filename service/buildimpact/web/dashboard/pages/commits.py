"""The list of commits, one commit's report, and any two compared."""

from flask import Response, redirect
from flask.typing import ResponseReturnValue

from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError
from buildimpact.schemas.affected import Affected
from buildimpact.schemas.report import Report
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.scope import NothingRecorded, Scope, argument
from buildimpact.web.dashboard.tables import Table, respond, selected
from buildimpact.workflows.affected import affected_by
from buildimpact.workflows.report import report_on
from buildimpact.workflows.stored.history import list_commits


def commits(scope: Scope) -> Response:
    if not any(each.name == scope.variant for each in scope.project.variants):
        raise NothingRecorded
    found = list_commits(
        scope.catalog, scope.project.name, scope.variant, argument("branch"), columns.COMMITS.page()
    )
    return respond("commits", commits=columns.COMMITS.filled(found.total_commits, found.commits, "-time"))


def compare(scope: Scope) -> ResponseReturnValue:
    """Where the form for two commits goes. The comparison itself is a commit's page with another base."""
    if (base := argument("base")) is None:
        raise InputError("a comparison needs a base", hint="Give a commit's id, or the start of one.")
    return redirect(scope.url("commit", commit=scope.stored.commit.id, base=base))


def commit(scope: Scope) -> Response:
    base = argument("base")
    report, headers = ranked_headers(scope, base)
    return respond(
        "commit",
        report=report,
        headers=headers,
        affected=None if report.changed is None else targets_and_tests(scope, base=base),
        changed=selected(scope, columns.CHANGED, (base,), lambda: report.changed or ()).out_of(
            report.total_units
        ),
        blamed=selected(scope, columns.REGRESSIONS, (base,), lambda: report.regressions or ()),
        removed=selected(scope, columns.IMPROVEMENTS, (base,), lambda: report.improvements or ()),
    )


def targets_and_tests(
    scope: Scope, base: str | None = None, changed: tuple[str, ...] | None = None
) -> Affected | None:
    """None unless the build's records name some."""
    snapshot = scope.subject.snapshot
    if not (snapshot.targets or snapshot.tests):
        return None
    return scope.answer(
        ("affected", base, changed), lambda: affected_by(scope.subject, base=base, changed=changed)
    )


def headers(scope: Scope) -> Response:
    report, table = ranked_headers(scope, None)
    return respond("headers", report=report, headers=table)


def ranked_headers(scope: Scope, base: str | None) -> tuple[Report, Table]:
    layout = columns.HEADERS

    def report(page: Page) -> Report:
        return report_on(scope.subject, page, base=base)

    page = layout.page()
    found = report(page) if layout.exported else scope.answer(("report", base, page), lambda: report(page))
    return found, layout.filled(found.total_headers, found.headers, "rank")
