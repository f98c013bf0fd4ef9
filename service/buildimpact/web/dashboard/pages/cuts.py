"""The includes to cut, and what ticking or typing some would do."""

from collections.abc import Sequence
from dataclasses import replace

from flask import Response, request

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError, LimitError, NotFoundError
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, MAX_REQUEST_EDITS, CutReport, Effect
from buildimpact.schemas.report import Report
from buildimpact.web.context import current_background
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.scope import Scope, argument, number
from buildimpact.web.dashboard.tables import respond, selected
from buildimpact.workflows.cuts import best_cuts
from buildimpact.workflows.report import report_on
from buildimpact.workflows.what_if import joint_effect

TOP_ROWS = 5


def cuts(scope: Scope) -> Response:
    if lacking := _lacking(scope):
        return respond("cuts", lacking=lacking)
    layout = columns.CUTS
    report = _ranked(scope, layout.page(), number("plan", 0, MAX_PLAN_STEPS))
    order, ticked = f"-{report.ranked_by}", _lines("remove")
    effect = problem = None
    try:
        effect = report.plan.effect if report.plan and not ticked else _effect(scope, ticked, ())
    except (InputError, NotFoundError) as error:
        # A tick may outlive its include, in a bookmark or on the way to another commit.
        problem = error
    return respond(
        "cuts",
        report=report,
        cuts=layout.filled(report.total_cuts, report.cuts, order),
        plan=columns.PLAN.excerpt(report.plan.steps, order) if report.plan and not ticked else None,
        ticked=ticked,
        effect=effect,
        problem=problem,
    )


def top_cuts(scope: Scope) -> Response:
    """A panel that the project's page loads by itself, because it may take long."""
    if lacking := _lacking(scope):
        return respond("top_cuts", lacking=lacking)
    report = _ranked(scope, Page(TOP_ROWS), 0)
    shown = [each for each in columns.PLAN.columns if each.field in ("includer", report.ranked_by)]
    layout = replace(columns.CUTS, columns=shown)
    return respond("top_cuts", report=report, cuts=layout.excerpt(report.cuts, f"-{report.ranked_by}"))


def what_if(scope: Scope) -> Response:
    lacking = _lacking(scope)
    effect = estimate = problem = None
    try:
        estimate = _estimate(scope, _lines("changed"))
        effect = _effect(scope, _lines("remove"), _lines("add"))
    except (InputError, NotFoundError) as error:
        problem = error
    asked = tuple(tuple(request.args.getlist(name)) for name in ("remove", "add"))
    return respond(
        "what_if",
        422 if problem else 200,
        lacking=lacking,
        problem=problem,
        estimate=estimate,
        effect=effect,
        changed=columns.CHANGED.of(estimate.changed or ()).out_of(estimate.total_units) if estimate else None,
        shifts=selected(scope, columns.SHIFTS, asked, lambda: effect.headers) if effect else None,
    )


def _lacking(scope: Scope) -> InputError | None:
    try:
        require_direct_includes(scope.subject.snapshot)
    except InputError as error:
        return error
    return None


def _ranked(scope: Scope, page: Page, plan: int) -> CutReport:
    third_party = argument("third-party") is not None

    def compute() -> CutReport:
        return current_background().ask(scope.subject, best_cuts, page, third_party=third_party, plan=plan)

    return compute() if columns.CUTS.exported else scope.answer(("cuts", page, plan, third_party), compute)


def _lines(name: str) -> tuple[str, ...]:
    """Ticks send one value each, and a text area one line each."""
    lines = (line.strip("\ufeff \t") for text in request.args.getlist(name) for line in text.splitlines())
    found = tuple(dict.fromkeys(filter(None, lines)))
    if len(found) > MAX_REQUEST_EDITS:
        raise LimitError(
            f"a form takes at most {MAX_REQUEST_EDITS:,} lines", hint="Use the command line for more."
        )
    return found


def _estimate(scope: Scope, changed: Sequence[str]) -> Report | None:
    def compute() -> Report:
        # A path that no unit reads would count as 0, and here it is more likely a slip of the keyboard.
        paths = [scope.subject.file_named(each) for each in changed]
        return report_on(scope.subject, Page(1), changed=paths)

    return scope.answer(("estimate", changed), compute) if changed else None


def _effect(scope: Scope, remove: Sequence[str], add: Sequence[str]) -> Effect | None:
    if not (remove or add):
        return None
    return scope.answer(
        ("effect", remove, add), lambda: current_background().ask(scope.subject, joint_effect, remove, add)
    )
