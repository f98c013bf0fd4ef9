"""Answers as responses."""

import msgspec
from flask import Response, url_for

from buildimpact.jobs.tasks import Recorded, UploadTask
from buildimpact.render.formats import Format
from buildimpact.render.report import render_report
from buildimpact.schemas.report import DEFAULT_VARIANT

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "markdown": "text/markdown",
    "csv": "text/csv",
}


def json_answer(answer: object, status: int = 200) -> Response:
    return Response(
        msgspec.json.format(msgspec.json.encode(answer)) + b"\n", status, mimetype=MEDIA_TYPES["json"]
    )


def rendered(text: str, form: Format, status: int = 200) -> Response:
    return Response(text.encode(errors="replace"), status, mimetype=MEDIA_TYPES[form])


def recorded_answer(task: UploadTask, recorded: Recorded) -> Response:
    text = render_report(recorded.report, task.form, task.page.limit)
    response = rendered(text, task.form, 201 if recorded.created else 200)
    variant = None if task.variant == DEFAULT_VARIANT else task.variant
    response.location = url_for(
        "commits.get_report", project=task.project, commit=task.commit, variant=variant
    )
    return response
