"""`buildimpact backfill`"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import click

from buildimpact.cli.commands.db import configured_store
from buildimpact.cli.options import checkout_flags, say, show
from buildimpact.cli.progress import with_progress
from buildimpact.errors import NotFoundError
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.model.history.commit import Commit
from buildimpact.model.history.names import checked_name
from buildimpact.model.scan_method import described
from buildimpact.model.snapshot import Snapshot
from buildimpact.render.numbers import counted
from buildimpact.schemas.report import Notice
from buildimpact.workflows.local.backfill import (
    SCAN_VARIANT,
    History,
    clones_default_branch,
    open_history,
    usual_trunk,
    with_figures,
)


@click.command(short_help="Scan and record a checkout's history.")
@checkout_flags
@click.option(
    "--project",
    required=True,
    envvar="BUILDIMPACT_PROJECT",
    show_envvar=True,
    metavar="NAME",
    help="The project to record the commits in. It is created if it is new.",
)
@click.option(
    "--url",
    envvar="BUILDIMPACT_URL",
    show_envvar=True,
    metavar="URL",
    help="Record in this service, with BUILDIMPACT_TOKEN, and not in the local database.",
)
@click.option(
    "--variant",
    default=SCAN_VARIANT,
    show_default=True,
    metavar="NAME",
    help="The variant to record them in.",
)
@click.option(
    "--max-commits", type=click.IntRange(0), default=0, metavar="N", help="Record only the newest N commits."
)
@click.option("--ref", default="HEAD", show_default=True, metavar="REF", help="The newest commit to record.")
@click.option(
    "--branch", metavar="NAME", help="Record every commit under this branch. Normally that of --ref."
)
@click.option(
    "--rescan",
    is_flag=True,
    help="Scan again the commits that were scanned for another platform, or by an earlier method.",
)
def backfill(
    request: InputRequest,
    project: str,
    url: str | None,
    variant: str,
    max_commits: int,
    ref: str,
    branch: str | None,
    rescan: bool,
) -> None:
    """Scan and record each first-parent commit of a checkout, straight from git objects.

    Commits that are already recorded are left as they are, so an interrupted run resumes. Those that a
    feature branch shares with the default branch are recorded under the default branch.

    \b
    Examples:
      buildimpact backfill . --project engine
    """
    checked_name(project, "project")
    checked_name(variant, "variant")
    history = open_history(request, ref, max_commits or None, branch)
    if url:
        written = _into_service(history, project, variant, url, one_branch=branch is not None, rescan=rescan)
    else:
        written = _into_database(history, project, variant, one_branch=branch is not None, rescan=rescan)
    before = f" ({len(history.ids) - written:,} were there already)" if written < len(history.ids) else ""
    where = f", at {url}" if url else ""
    say(f"Recorded {counted(written, 'commit')} in {project}, variant {variant}{where}{before}.")


def _into_database(history: History, project: str, variant: str, *, one_branch: bool, rescan: bool) -> int:
    with configured_store() as store:
        store.prepare()

        def lacks_changes(commit: str) -> bool:
            found = store.find(project, variant, commit)
            return found.basis == "scan" and found.commit.changed is None

        try:
            named = store.project(project).trunk
        except NotFoundError:
            named = None
        default = named or _forges_default_branch(history)
        history = history if one_branch else _with_trunk(history, default)
        stored = history.finished(store.recorded_ids(project, variant), lacks_changes)
        stored -= _to_rescan(history, store.scan_methods(project, variant), rescan)
        store.put_many(project, variant, with_figures(_walk(history, stored, "Recording"), stored))
        if default and not named:
            store.note_ci_default_branch(project, default)
        _move_heads(
            history, store.branches(project, variant).head, partial(store.move_head, project, variant)
        )
        return len(set(history.ids) - stored)


def _into_service(
    history: History, project: str, variant: str, url: str, *, one_branch: bool, rescan: bool
) -> int:
    from buildimpact.ci.environment.values import variables_set
    from buildimpact.ci.service import older_release
    from buildimpact.ci.service.client import Service

    service = Service(url, project, variant, variables_set(os.environ).get("BUILDIMPACT_TOKEN"))
    named = service.trunk()
    default = named or _forges_default_branch(history)
    history = history if one_branch else _with_trunk(history, default)
    recorded = service.recorded()
    stored = history.finished(set(recorded), service.is_scan_without_changes)
    stored -= _to_rescan(history, recorded, rescan)
    # One at a time and oldest first, so that each is stored as a difference from its parent.
    for commit, snapshot in _walk(history, stored, "Uploading"):
        service.upload_snapshot(
            commit, snapshot, {"limit": 1}, default_branch=None if named else default, in_background=False
        )
    _move_heads(history, service.head, service.move_head)
    show("", (older_release.NOTICE,) if service.is_older else ())
    return len(set(history.ids) - stored)


def _to_rescan(history: History, methods: Mapping[str, str | None], rescan: bool) -> set[str]:
    others = history.scanned_otherwise(methods)
    if others and not rescan:
        say(
            f"warning: Another scan method counted {counted(len(others), 'recorded commit')}, "
            f"{described(methods[min(others)] or '')}, so the trend cannot compare across that change. "
            "Pass --rescan to count them as this run does. [scan_method_differs]"
        )
    return others if rescan else set()


def _move_heads(
    history: History, recorded_head: Callable[[str], str | None], move: Callable[[str, str], object]
) -> None:
    for branch, commit in history.heads_to_move(recorded_head):
        move(branch, commit)
    if history.branch and (head := recorded_head(history.branch)) and not history.repository.resolve(head):
        say(
            f"warning: {history.branch} stays at {head[:8]}, a recorded commit that this clone lacks. If it "
            "is newer, fetch it. If a force-push discarded it, move the branch with a PUT request on "
            f"/api/v1/projects/PROJECT/branches/{history.branch}. [head_not_in_clone]"
        )


def _forges_default_branch(history: History) -> str | None:
    from buildimpact.ci.environment.ci_services import detect_job

    return detect_job(os.environ).default_branch or clones_default_branch(history.repository)


def _with_trunk(history: History, default: str | None) -> History:
    history = history.sharing_with(default or usual_trunk(history))
    if history.shared:
        counts = Counter(history.branch_of(commit) or "no branch" for commit in history.ids)
        parts = [f"{counted(count, 'commit')} under {name}" for name, count in counts.items()]
        say(f"Filing {' and '.join(parts)}.")
    elif history.trunk:
        say(
            f"warning: This clone shows no history that is shared with {history.trunk}, so none is filed "
            f"under it. Fetch {history.trunk}, or pass --branch {history.trunk} if this is its history. "
            "[trunk_not_found]"
        )
    return history


def _walk(history: History, stored: set[str], doing: str) -> Iterator[tuple[Commit, Snapshot]]:
    """Each commit that is not stored yet, with progress, and at the end the newest scan's warnings."""
    warnings: tuple[Notice, ...] = ()
    for commit, snapshot in with_progress(history.walk(stored), len(set(history.ids) - stored), doing):
        warnings = snapshot.warnings
        yield commit, snapshot
    show("", warnings)
