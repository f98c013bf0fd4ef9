"""Upload Doxygen's maps, or any other input, from the browser. It needs neither git nor a commit's id."""

from collections.abc import Mapping

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError
from buildimpact.jobs.tasks import UploadTask
from buildimpact.model.history.names import checked_commit, checked_name
from buildimpact.schemas.report import DEFAULT_VARIANT
from buildimpact.web import access
from buildimpact.web.api.multipart import read_parts
from buildimpact.web.api.routes.commits import record_now
from buildimpact.web.api.upload_form import read_upload
from buildimpact.web.context import current_settings
from buildimpact.workflows.stored.upload import UNNAMED

# These go on to the API's own reader, unless they were left blank.
_PASSED_ON = ("file", "changed", "subject", "parent", "branch")


def upload() -> ResponseReturnValue:
    if request.method != "POST":
        return form_page(request.args)
    with read_parts(_admit) as parts:
        project, variant, commit = _names(g.typed)
        given = [each for each in parts if each.name in _PASSED_ON and (each.size_bytes or each.filename)]
        if not any(each.name == "file" for each in given):
            raise InputError("no file was chosen", hint="Choose Doxygen's maps, or an archive of them.")
        read = read_upload(
            given, current_settings().limits, project=project, variant=variant, commit=commit, replace=False
        )
        task = UploadTask(
            project=project, variant=variant, commit=commit, page=Page(1), form="json", jobs=DEFAULT_JOBS
        )
        report = record_now(task, read, given).report
    if not access.current_viewer().holds("read", project):
        access.sign_in(g.typed["token"])
    return redirect(url_for("dashboard.commit", project=project, commit=report.commit, variant=variant), 303)


def form_page(typed: Mapping[str, str], **context: object) -> str:
    return render_template("dashboard/upload.html", typed=typed, **context)


def _admit(fields: Mapping[str, str]) -> None:
    """The form has its files last, so a stranger's are refused unread."""
    g.typed = {name: value.strip() for name, value in fields.items()}
    access.check_csrf(g.typed)
    project, _, _ = _names(g.typed)
    access.require_token(g.typed.get("token", ""), "write", project)


def _names(typed: Mapping[str, str]) -> tuple[str, str, str]:
    return (
        checked_name(typed.get("project", ""), "project"),
        checked_name(typed.get("variant") or DEFAULT_VARIANT, "variant"),
        checked_commit(typed["commit"], "the commit") if typed.get("commit") else UNNAMED,
    )
