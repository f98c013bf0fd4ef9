"""The includes to cut, what ticking some would do, and one of them in full."""

from flask import Response

from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError, NotFoundError
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, CutReport
from buildimpact.web.context import current_background
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.pages.what_if import effect_of, lacking_includes, typed_lines
from buildimpact.web.dashboard.scope import Scope, argument, number
from buildimpact.web.dashboard.tables import respond
from buildimpact.workflows.cuts import best_cuts
from buildimpact.workflows.files_to_check import files_to_check


def cuts(scope: Scope) -> Response:
    if lacking := lacking_includes(scope):
        return respond("cuts", lacking=lacking)
    report = ranked_cuts(scope, columns.CUTS.page(), number("plan", 0, MAX_PLAN_STEPS))
    order, ticked = f"-{report.ranked_by}", typed_lines("remove")
    plan = None if ticked else report.plan
    effect = problem = None
    try:
        effect = plan.effect if plan else effect_of(scope, ticked)
    except (InputError, NotFoundError) as error:
        # A tick may outlive its include, in a bookmark or on the way to another commit.
        problem = error
    return respond(
        "cuts",
        report=report,
        cuts=columns.over_recent_commits(columns.CUTS, report).filled(report.total_cuts, report.cuts, order),
        plan=columns.over_recent_commits(columns.PLAN, report).excerpt(plan.steps, order) if plan else None,
        ticked=ticked,
        effect=effect,
        problem=problem,
    )


def cut(scope: Scope) -> Response:
    if not (include := argument("include")):
        raise InputError("no include was named", hint="Choose one from the list of cuts.")
    layout = columns.FILES_TO_CHECK
    found = current_background().ask(scope.subject, files_to_check, include, layout.page())
    return respond(
        "cut",
        include=found.include,
        effect=effect_of(scope, (include,)),
        files=layout.filled(found.total_files, found.files),
    )


def ranked_cuts(scope: Scope, page: Page, plan: int = 0) -> CutReport:
    third_party = argument("third-party") is not None

    def compute() -> CutReport:
        return current_background().ask(scope.subject, best_cuts, page, third_party=third_party, plan=plan)

    return compute() if columns.CUTS.exported else scope.answer(("cuts", page, plan, third_party), compute)
