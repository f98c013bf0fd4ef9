"""What a stored commit, or a change on top of one, affects."""

from flask import Blueprint, Response

from buildimpact.render.affected import as_lines, names_of, render_affected
from buildimpact.schemas.affected import Affected
from buildimpact.web.api.answers import rendered
from buildimpact.web.api.named_commit import ask, recall
from buildimpact.web.api.operations import COMMIT, operation
from buildimpact.web.api.queries import AffectedQuery, ListQuery
from buildimpact.web.api.routes.commits import Change
from buildimpact.workflows.affected import affected_by
from buildimpact.workflows.stored.subject import StoredSubject

routes = Blueprint("affected", __name__)


@operation(routes, "GET", f"{COMMIT}/affected", "read", {200: Affected})
def get_affected(project: str, commit: str, query: AffectedQuery) -> Response:
    """The sources, units, targets and tests that a commit affects.

    A list may be too long, and `reasons` then says why, but it is never too short.
    """

    def answer(subject: StoredSubject) -> str:
        return _written(affected_by(subject, base=query.base), query)

    return rendered(recall(project, commit, query, answer), "text" if query.list else query.format)


@operation(routes, "POST", f"{COMMIT}/affected", "read", {200: Affected})
def estimate_affected(project: str, commit: str, query: ListQuery, body: Change) -> Response:
    """What a change that is made on top of this commit affects. Stores nothing."""

    def answer(subject: StoredSubject) -> str:
        return _written(affected_by(subject, changed=body.changed), query)

    return rendered(ask(project, commit, query, answer), "text" if query.list else query.format)


def _written(answer: Affected, query: ListQuery) -> str:
    return as_lines(names_of(answer, query.list)) if query.list else render_affected(answer, query.format, 0)
