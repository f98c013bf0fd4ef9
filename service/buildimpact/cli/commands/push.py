"""`buildimpact push`"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from buildimpact.cli import exit_status
from buildimpact.cli.options import (
    changed_flags,
    input_flags,
    jobs_flag,
    open_and_say,
    output_flags,
    say,
    show,
)
from buildimpact.errors import BuildImpactError, InputError
from buildimpact.inputs.pipeline import InputRequest, LocalInput
from buildimpact.model.history.names import checked_name
from buildimpact.render.formats import Format
from buildimpact.render.report import asides, render_report
from buildimpact.schemas.report import DEFAULT_VARIANT, Notice

if TYPE_CHECKING:
    from buildimpact.ci.forges import Thread
    from buildimpact.ci.push import Outcome


@click.command(short_help="Upload a commit from CI, gate on its budget, and comment.")
@input_flags
@click.option(
    "--url", envvar="BUILDIMPACT_URL", show_envvar=True, metavar="URL", help="The address of the service."
)
@click.option(
    "--project",
    envvar="BUILDIMPACT_PROJECT",
    show_envvar=True,
    metavar="NAME",
    help="The project to record the commit in. The first upload creates it.",
)
@click.option(
    "--variant",
    default=DEFAULT_VARIANT,
    show_default=True,
    metavar="NAME",
    help="A name for the build configuration. Each has its own history.",
)
@click.option("--commit", metavar="SHA", help="The commit that was built. Normally the one checked out.")
@click.option(
    "--parent", metavar="SHA", help="The commit's first parent. It is also the base, unless --base is given."
)
@click.option(
    "--base",
    metavar="SHA",
    help="Compare with this commit. A branch's name stands for the merge base with that branch.",
)
@click.option("--branch", metavar="NAME", help="The branch to record the commit under.")
@click.option(
    "--pull-request",
    metavar="N|URL",
    help="The pull request's number or web address, where CI does not name it.",
)
@changed_flags
@click.option(
    "--comment/--no-comment",
    default=True,
    help="Write or update a comment on the pull request. On by default.",
)
@click.option("--allow-offline", is_flag=True, help="If the service is down, judge the change locally.")
@click.option(
    "--replace",
    is_flag=True,
    help="Replace the commit's stored snapshot, even with a partial build or another kind of input.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="The time allowed for the whole exchange with the service and the forge, retries included.",
)
@jobs_flag
@output_flags
def push(
    request: InputRequest,
    url: str | None,
    project: str | None,
    variant: str,
    pull_request: str | None,
    changed: Sequence[str] | None,
    comment: bool,
    allow_offline: bool,
    replace: bool,
    timeout: int,
    jobs: int,
    form: Format,
    limit: int,
    **commit_flags: str | None,
) -> int:
    """Upload a commit's snapshot, compare it with its base, gate on the budget, and comment.

    The commit, its base, branch, pull request and changed files come from git and the CI service; flags
    override them. The token is read from BUILDIMPACT_TOKEN.

    \b
    Examples:
      buildimpact push build/ --url https://buildimpact.example.com --project engine
    """
    from buildimpact.ci import github_actions
    from buildimpact.ci.built_commit import Given
    from buildimpact.ci.environment import ci_services, github_job
    from buildimpact.ci.environment.values import variables_set
    from buildimpact.ci.push import Push, push_snapshot
    from buildimpact.ci.service.client import Service

    environ = variables_set(os.environ)
    job = ci_services.detect_job(environ)
    if pull_request:
        job = ci_services.with_pull_request(job, pull_request, environ)
    token = environ.get("BUILDIMPACT_TOKEN")
    service = None
    if token or not (job.pull and job.pull.from_fork):
        service = Service(_needed(url, "url"), _needed(project, "project"), variant, token, timeout)
    asked = Push(
        service=service,
        has_token=bool(token),
        project=checked_name(project, "project") if project else None,
        variant=checked_name(variant, "variant"),
        job=job,
        given=Given(changed=changed, **commit_flags),
        limit=limit,
        jobs=jobs,
        replace=replace,
        allow_offline=allow_offline,
    )
    opened = open_and_say(request)
    outcome = push_snapshot(asked, request, opened, say)
    text, warnings = render_report(outcome.report, form, limit), asides(outcome.report, form)
    if job.service:
        text = github_actions.inert(text) if form == "text" else text
        warnings = tuple(Notice(each.code, github_actions.inert(each.message)) for each in warnings)
    show(text, warnings)
    if outcome.link:
        click.echo(("\n" if form == "text" else "") + f"Full report: {outcome.link}", err=form != "text")
    if job.service == github_job.GITHUB_ACTIONS:
        _tell_runner(outcome, opened, form)
    if comment and job.pull and job.pull.thread:
        _comment(job.pull.thread, outcome, service.seconds_left() if service else timeout)
    return exit_status(outcome.report.budget)


def _needed(value: str | None, name: str) -> str:
    if not value:
        raise InputError(f"push needs --{name}", hint=f"Pass it, or set BUILDIMPACT_{name.upper()}.")
    return value


def _tell_runner(outcome: "Outcome", opened: LocalInput, form: Format) -> None:
    from buildimpact.ci import github_actions
    from buildimpact.ci.push import NOT_UPLOADED

    prefix = opened.repository.ask("rev-parse", "--show-prefix") if opened.repository else None
    lines = list(github_actions.annotations(outcome.report, prefix or ""))
    # Nobody reads the log of a green job, and a missing secret would go unnoticed there.
    missed = [each for each in outcome.report.warnings if each.code == NOT_UPLOADED]
    lines += [github_actions.annotation("warning", "Build impact", each.message) for each in missed]
    for line in lines:
        # The runner reads both streams, and a program reads stdout.
        click.echo(line, err=form != "text")
    try:
        github_actions.write_step_files(outcome.report, outcome.link, os.environ)
    except OSError as error:
        say(f"warning: Cannot write {error.filename}: {error.strerror}. [summary_failed]")


def _comment(thread: "Thread", outcome: "Outcome", seconds: float) -> None:
    """The verdict stands whether or not the forge takes the comment."""
    from buildimpact.ci.environment.values import FORGE_TOKEN
    from buildimpact.ci.forges import BODY_LIMITS, keep_comment
    from buildimpact.render.comment import comment_marker, render_comment

    if not thread.token:
        say(f"No comment was left: set {FORGE_TOKEN} to a token for {thread.forge}.")
        return
    if seconds <= 0:
        say("warning: No comment was left: the service used up the time. Raise --timeout. [comment_failed]")
        return
    body = render_comment(outcome.report, outcome.link, BODY_LIMITS[thread.forge])
    try:
        done = keep_comment(thread, comment_marker(outcome.report), body, seconds)
        say(f"Comment on {thread.forge}: {done}.")
    except BuildImpactError as error:
        say(f"warning: No comment was left: {error} [comment_failed]")
