"""Snapshots and their reports."""

from collections.abc import Sequence
from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta, Struct

from buildimpact.jobs.tasks import Recorded, UploadTask, record_upload
from buildimpact.model.history.names import checked_commit
from buildimpact.render.report import render_report
from buildimpact.schemas.report import Report
from buildimpact.web.api.answers import recorded_answer, rendered
from buildimpact.web.api.multipart import Part, read_parts
from buildimpact.web.api.named_commit import ask, recall
from buildimpact.web.api.operations import COMMIT, operation
from buildimpact.web.api.queries import EstimateQuery, ReportQuery, Text, UploadQuery, VariantQuery
from buildimpact.web.api.routes import jobs
from buildimpact.web.api.upload_form import form_schema, read_upload
from buildimpact.web.context import current_background, current_catalog, current_settings
from buildimpact.workflows.report import report_on
from buildimpact.workflows.stored.subject import StoredSubject
from buildimpact.workflows.stored.upload import Upload

routes = Blueprint("commits", __name__)

_UPLOAD_ANSWERS = {201: Report, 200: Report, 202: jobs.Pending}


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    changed: Annotated[list[Text], Meta(description="Paths, relative to the source root.")]


@operation(routes, "PUT", f"{COMMIT}/snapshot", "write", _UPLOAD_ANSWERS, form=form_schema())
def put_snapshot(project: str, commit: str, query: UploadQuery) -> Response:
    """Record a commit's snapshot, and report on it.

    201 if the commit is new, 200 if its snapshot is replaced or the same. 409 if that would replace another
    basis, or a whole build by a part. Each field may be a value or a file.
    """
    settings, variant, commit = current_settings(), query.variant_name, checked_commit(commit, "commit")
    task = UploadTask(
        project=project, variant=variant, commit=commit, page=query.page, form=query.format, jobs=query.jobs
    )
    with read_parts() as parts:
        upload = read_upload(
            parts, settings.limits, project=project, variant=variant, commit=commit, replace=query.replace
        )
        pending = jobs.offer(task, upload) if _is_large(parts) else None
        return pending or recorded_answer(task, record_now(task, upload, parts))


def record_now(task: UploadTask, upload: Upload, parts: Sequence[Part]) -> Recorded:
    """A large upload is read in a helper process, while the request waits."""
    if _is_large(parts):
        return current_background().record(task, upload)
    return record_upload(current_catalog(), task, upload, current_settings().limits)


def _is_large(parts: Sequence[Part]) -> bool:
    return sum(part.size_bytes for part in parts) >= current_settings().async_upload_bytes


@operation(routes, "DELETE", f"{COMMIT}/snapshot", "write", {204: None})
def delete_snapshot(project: str, commit: str, query: VariantQuery) -> Response:
    """Remove one snapshot."""
    current_catalog().store.delete(project, query.variant_name, checked_commit(commit, "commit"))
    return Response(status=204)


@operation(routes, "GET", f"{COMMIT}/report", "read", {200: Report})
def get_report(project: str, commit: str, query: ReportQuery) -> Response:
    """What a commit rebuilds, its ranked headers, the includes to blame, and its budget."""

    def answer(subject: StoredSubject) -> str:
        report = report_on(subject, query.page, base=query.base, jobs=query.jobs)
        return render_report(report, query.format, query.limit)

    return rendered(recall(project, commit, query, answer), query.format)


@operation(routes, "POST", f"{COMMIT}/estimate", "read", {200: Report})
def estimate_change(project: str, commit: str, query: EstimateQuery, body: Change) -> Response:
    """The report for a change not yet made. Stores nothing."""

    def answer(subject: StoredSubject) -> str:
        report = report_on(subject, query.page, changed=body.changed, jobs=query.jobs)
        return render_report(report, query.format, query.limit)

    return rendered(ask(project, commit, query, answer), query.format)
