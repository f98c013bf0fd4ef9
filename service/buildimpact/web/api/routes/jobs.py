"""Requests that are answered later: `Prefer: respond-async` (RFC 7240), and the job to poll."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, Literal, ParamSpec

from flask import Blueprint, Response, g, request, url_for
from msgspec import Struct
from msgspec.structs import replace

from buildimpact.errors import NotFoundError, UnavailableError
from buildimpact.jobs import runner
from buildimpact.jobs.questions import LONG_QUESTIONS, QuestionTask, is_long, question_task
from buildimpact.jobs.tasks import UploadTask
from buildimpact.schemas.report import Report
from buildimpact.store.database.connections import without_waiting
from buildimpact.web.access import current_viewer
from buildimpact.web.api.answers import json_answer, recorded_answer, rendered
from buildimpact.web.api.named_commit import find_subject
from buildimpact.web.api.operations import PROJECT, operation
from buildimpact.web.api.queries import RowsQuery
from buildimpact.web.context import current_background, current_catalog
from buildimpact.workflows.stored.upload import Upload
from buildimpact.workflows.subject import Subject

Options = ParamSpec("Options")

routes = Blueprint("jobs", __name__)

_RESPOND_ASYNC = re.compile(r"(?:^|,)\s*respond-async\s*(?:$|[,;])", re.IGNORECASE)
_POLL_SECONDS = 1
_ANSWERS = [each.answer_type for each in LONG_QUESTIONS.values()]


class Pending(Struct, frozen=True):
    """The request is stored. Poll the address in `Location`, waiting `Retry-After` seconds each time."""

    job: str
    state: Literal["queued", "running"]


def answer(
    project: str,
    commit: str,
    query: RowsQuery,
    workflow: Callable[Concatenate[Subject, Options], object],
    *arguments: Options.args,
    **options: Options.kwargs,
) -> Response:
    """The response to one of `LONG_QUESTIONS`: a job to poll if the caller prefers that, else the answer."""
    background = current_background()

    def respond() -> Response:
        subject = find_subject(project, commit, query)
        task = replace(question_task(subject, workflow, arguments, options), form=query.format)
        if background.broker or is_long(subject, task):
            # A question only reads, so it is answered without a job while another process writes.
            with without_waiting(), suppress(UnavailableError):
                if accepted := offer(task):
                    return accepted
        return _answered(task, background.ask(subject, workflow, *arguments, **options))

    return current_catalog().despite_deletions(project, query.variant_name, respond)


def offer(task: UploadTask | QuestionTask, upload: Upload | None = None) -> Response | None:
    """Store the task as a job, if the caller will poll for it. A caller without a token stores no jobs."""
    if not (_RESPOND_ASYNC.search(request.headers.get("Prefer", "")) and current_viewer().scope):
        return None
    job = runner.submit(current_catalog(), task, upload)
    g.job = job.id
    current_background().announce(job)
    response = _pending(task.project, Pending(g.job, "queued"))
    response.headers["Preference-Applied"] = "respond-async"
    return response


@operation(
    routes, "GET", f"{PROJECT}/jobs/<job>", "read", {202: Pending, 201: Report, 200: (Report, *_ANSWERS)}
)
def get_job(project: str, job: str) -> Response:
    """A request that was answered with 202.

    202 while it is pending, and then the response that the request would have had, failures included.
    """
    found = current_catalog().store.jobs.get(job)
    if found is None or found.project != project:
        raise NotFoundError(
            "there is no such job", hint="Results are kept for a day. Send the request again."
        )
    outcome = runner.outcome(found)
    if outcome is None:
        return _pending(project, Pending(found.id, "queued" if found.state == "queued" else "running"))
    task = runner.task_of(found)
    return recorded_answer(task, outcome) if isinstance(task, UploadTask) else _answered(task, outcome)


def _answered(task: QuestionTask, result: object) -> Response:
    return rendered(task.question.render(result, task.form), task.form)


def _pending(project: str, pending: Pending) -> Response:
    response = json_answer(pending, 202)
    response.location = url_for("jobs.get_job", project=project, job=pending.job)
    response.headers["Retry-After"] = str(_POLL_SECONDS)
    return response
