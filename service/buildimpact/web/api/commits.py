"""Snapshots and their reports."""

from flask import Blueprint, Response, url_for

from buildimpact.graph.names import checked_commit
from buildimpact.render.report import render_report
from buildimpact.reports.history import CommitPage
from buildimpact.reports.report import Report
from buildimpact.web.api.answers import json_answer, rendered
from buildimpact.web.api.multipart import read_parts
from buildimpact.web.api.operations import COMMIT, PROJECT, operation
from buildimpact.web.api.queries import CommitsQuery, ReportQuery, UploadQuery
from buildimpact.web.api.upload_form import form_schema, read_upload
from buildimpact.web.context import current_catalog, current_settings
from buildimpact.workflows import history
from buildimpact.workflows.recording import record

routes = Blueprint("commits", __name__)


@operation(routes, "PUT", f"{COMMIT}/snapshot", "write", {201: Report, 200: Report}, form=form_schema())
def put_snapshot(project: str, commit: str, query: UploadQuery) -> Response:
    """Record a commit's snapshot, and report on it."""
    limits, commit = current_settings().limits, checked_commit(commit, "commit")
    with read_parts() as parts:
        upload = read_upload(
            parts, limits, project=project, variant=query.variant_name, commit=commit, replace=query.replace
        )
        view, created = record(current_catalog(), upload, limits)
    text = render_report(view.assessment.report(query.page, query.jobs), query.format, query.limit)
    response = rendered(text, query.format, 201 if created else 200)
    response.location = url_for(".get_report", project=project, commit=commit, variant=query.variant)
    return response


@operation(routes, "GET", f"{COMMIT}/report", "read", {200: Report})
def get_report(project: str, commit: str, query: ReportQuery) -> Response:
    """A commit's report."""
    view = current_catalog().view(project, query.variant_name, commit)
    report = view.against(query.base).report(query.page, query.jobs)
    return rendered(render_report(report, query.format, query.limit), query.format)


@operation(routes, "GET", f"{PROJECT}/commits", "read", {200: CommitPage})
def list_commits(project: str, query: CommitsQuery) -> Response:
    """Recorded commits, newest first."""
    return json_answer(
        history.list_commits(current_catalog(), project, query.variant_name, query.branch, query.page)
    )
