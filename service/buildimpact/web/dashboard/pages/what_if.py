"""What typed edits and includes would do."""

from collections.abc import Sequence

from flask import Response, request

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError, LimitError, NotFoundError
from buildimpact.schemas.explanation import MAX_REQUEST_EDITS, Effect
from buildimpact.schemas.report import Report
from buildimpact.web.context import current_background
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.pages.commits import targets_and_tests
from buildimpact.web.dashboard.scope import Scope
from buildimpact.web.dashboard.tables import respond, selected
from buildimpact.workflows.report import report_on
from buildimpact.workflows.what_if import joint_effect


def what_if(scope: Scope) -> Response:
    lacking = lacking_includes(scope)
    remove, add, changed = asked = tuple(map(typed_lines, ("remove", "add", "changed")))
    try:
        effect = effect_of(scope, remove, add, changed)
        # A path that no unit reads would count as 0, and here it is more likely a slip of the keyboard.
        edited = tuple(
            [each.path for each in effect.changed or ()] if effect else map(scope.subject.file_named, changed)
        )
    except (InputError, NotFoundError) as error:
        return respond("what_if", 422, lacking=lacking, problem=error)
    if not edited:
        return respond("what_if", lacking=lacking)
    estimate: Report = scope.answer(
        ("estimate", edited), lambda: report_on(scope.subject, Page(1), changed=edited)
    )
    return respond(
        "what_if",
        lacking=lacking,
        estimate=estimate,
        effect=effect,
        affected=targets_and_tests(scope, changed=edited),
        changed=columns.CHANGED.of(estimate.changed or ()).out_of(estimate.total_units),
        shifts=selected(scope, columns.SHIFTS, asked, lambda: effect.headers) if effect else None,
    )


def lacking_includes(scope: Scope) -> InputError | None:
    try:
        require_direct_includes(scope.subject.snapshot)
    except InputError as error:
        return error
    return None


def typed_lines(name: str) -> tuple[str, ...]:
    """Ticks send one value each, and a text area one line each."""
    lines = (line.strip("\ufeff \t") for text in request.args.getlist(name) for line in text.splitlines())
    found = tuple(dict.fromkeys(filter(None, lines)))
    if len(found) > MAX_REQUEST_EDITS:
        raise LimitError(
            f"a form takes at most {MAX_REQUEST_EDITS:,} lines", hint="Use the command line for more."
        )
    return found


def effect_of(
    scope: Scope, remove: Sequence[str], add: Sequence[str] = (), changed: Sequence[str] = ()
) -> Effect | None:
    def compute() -> Effect:
        return current_background().ask(scope.subject, joint_effect, remove, add, changed=changed)

    return scope.answer(("effect", remove, add, changed), compute) if remove or add else None
