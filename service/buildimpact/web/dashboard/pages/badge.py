"""A badge for a README."""

from collections.abc import Callable

from flask import Response, render_template

from buildimpact.errors import InputError
from buildimpact.schemas.history import CommitRow
from buildimpact.web.dashboard.scope import NothingRecorded, Scope, argument
from buildimpact.workflows.stored import history

_BLUE, _GREEN, _RED, _GREY = "#3557c7", "#1a7544", "#b8332a", "#666d78"
_AMBER = "#8a5d00"
_UNKNOWN = ("unknown", _GREY)
# Of Verdana at 11 pixels, on average. The template stretches the text to fit.
_LETTER_WIDTH = 6.3


def _weight(row: CommitRow) -> tuple[str, str]:
    if not (row.complete and row.total_units):
        return _UNKNOWN
    return f"{row.total_pairs / row.total_units:,.1f} files per unit", _BLUE


def _rebuild(row: CommitRow) -> tuple[str, str]:
    if not row.complete or row.rebuild_units is None:
        return _UNKNOWN
    return f"{row.rebuild_units:,} of {row.total_units:,} units", _BLUE


def _budget(row: CommitRow) -> tuple[str, str]:
    if row.overridden:
        return "overridden", _AMBER
    return {"pass": ("passing", _GREEN), "fail": ("exceeded", _RED)}.get(row.budget_status, _UNKNOWN)


_KINDS: dict[str, tuple[str, Callable[[CommitRow], tuple[str, str]]]] = {
    "weight": ("build weight", _weight),
    "rebuild": ("last rebuild", _rebuild),
    "budget": ("build budget", _budget),
}


def badge(scope: Scope) -> Response:
    if (kind := argument("show") or "weight") not in _KINDS:
        raise InputError(f"a badge cannot show {kind[:40]!r}", hint=f"Use {', '.join(_KINDS)}.")
    label, read = _KINDS[kind]
    try:
        value, colour = read(history.trend(scope.catalog, scope.stored, 1)[0])
    except NothingRecorded:
        value, colour = _UNKNOWN
    left, right = (round(_LETTER_WIDTH * len(text)) + 12 for text in (label, value))
    drawn = render_template(
        "dashboard/badge.svg", label=label, value=value, colour=colour, left=left, right=right
    )
    return Response(drawn, mimetype="image/svg+xml")
