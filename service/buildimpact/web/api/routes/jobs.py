"""Requests that are answered later: `Prefer: respond-async` (RFC 7240), and the job to poll."""

import re
from typing import Literal

from flask import Blueprint, Response, g, request, url_for
from msgspec import Struct

from buildimpact.errors import NotFoundError
from buildimpact.jobs import runner
from buildimpact.jobs.tasks import CutsTask, Recorded, UploadTask
from buildimpact.schemas.explanation import CutReport
from buildimpact.schemas.report import Report
from buildimpact.web.access import current_viewer
from buildimpact.web.api.answers import cuts_answer, json_answer, recorded_answer
from buildimpact.web.api.operations import PROJECT, operation
from buildimpact.web.context import current_catalog, current_service
from buildimpact.workflows.stored.upload import Upload

routes = Blueprint("jobs", __name__)

_RESPOND_ASYNC = re.compile(r"(?:^|,)\s*respond-async\s*(?:$|[,;])", re.IGNORECASE)
_POLL_SECONDS = 1


class Pending(Struct, frozen=True):
    """The request is stored. Poll the address in `Location`, waiting `Retry-After` seconds each time."""

    job: str
    state: Literal["queued", "running"]


def offer(task: UploadTask | CutsTask, upload: Upload | None = None) -> Response | None:
    """Hand the task to the workers, if there are any and the caller will wait. A stranger stores no jobs."""
    service = current_service()
    preferred = _RESPOND_ASYNC.search(request.headers.get("Prefer", ""))
    if not (service.broker and preferred and current_viewer().scope):
        return None
    g.job = runner.submit(service.catalog, service.broker, service.settings, task, upload)
    response = _pending(task.project, Pending(g.job, "queued"))
    response.headers["Preference-Applied"] = "respond-async"
    return response


@operation(
    routes, "GET", f"{PROJECT}/jobs/<job>", "read", {202: Pending, 201: Report, 200: (Report, CutReport)}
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
    return recorded_answer(task, outcome) if isinstance(outcome, Recorded) else cuts_answer(task, outcome)


def _pending(project: str, pending: Pending) -> Response:
    response = json_answer(pending, 202)
    response.location = url_for("jobs.get_job", project=project, job=pending.job)
    response.headers["Retry-After"] = str(_POLL_SECONDS)
    return response
