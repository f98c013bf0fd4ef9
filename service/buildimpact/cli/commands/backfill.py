"""`buildimpact backfill`"""

import os
from collections.abc import Iterator

import click

from buildimpact.cli.commands.db import configured_store
from buildimpact.cli.options import checkout_flags, say, show
from buildimpact.cli.progress import with_progress
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.model.commit import Commit
from buildimpact.model.names import checked_name
from buildimpact.model.snapshot import Snapshot
from buildimpact.render.numbers import counted
from buildimpact.schemas.report import Notice
from buildimpact.workflows.backfill import SCAN_VARIANT, History, open_history, with_figures


@click.command(short_help="Scan and record a checkout's history.")
@checkout_flags
@click.option("--project", required=True, envvar="BUILDIMPACT_PROJECT", show_envvar=True, metavar="NAME")
@click.option(
    "--url",
    envvar="BUILDIMPACT_URL",
    show_envvar=True,
    metavar="URL",
    help="Record in this service, with BUILDIMPACT_TOKEN, and not in the local database.",
)
@click.option("--variant", default=SCAN_VARIANT, show_default=True, metavar="NAME")
@click.option("--max-commits", type=click.IntRange(0), default=0, metavar="N", help="Only the newest N.")
@click.option("--ref", default="HEAD", show_default=True, metavar="REF", help="The newest commit to record.")
@click.option(
    "--branch", metavar="NAME", help="The branch to record the commits under. Normally that of --ref."
)
def backfill(
    request: InputRequest,
    project: str,
    url: str | None,
    variant: str,
    max_commits: int,
    ref: str,
    branch: str | None,
) -> None:
    """Scan and record each first-parent commit of a checkout, straight from git objects.

    Commits that are already recorded are left as they are, so an interrupted run resumes.
    """
    checked_name(project, "project")
    checked_name(variant, "variant")
    history = open_history(request, ref, max_commits or None, branch)
    written = (
        _into_service(history, project, variant, url) if url else _into_database(history, project, variant)
    )
    before = f" ({len(history.ids) - written:,} were there already)" if written < len(history.ids) else ""
    where = f", at {url}" if url else ""
    say(f"Recorded {counted(written, 'commit')} in {project}, variant {variant}{where}{before}.")


def _into_database(history: History, project: str, variant: str) -> int:
    with configured_store() as store:
        store.prepare()

        def lacks_changes(commit: str) -> bool:
            found = store.find(project, variant, commit)
            return found.basis == "scan" and found.commit.changed is None

        stored = history.finished(store.recorded_ids(project, variant), lacks_changes)
        return store.put_many(project, variant, with_figures(_walk(history, stored, "Recording"), stored))


def _into_service(history: History, project: str, variant: str, url: str) -> int:
    from buildimpact.ci.remote_service import Service
    from buildimpact.model.codec.whole_snapshot import encode_snapshot

    service = Service(url, project, variant, os.environ.get("BUILDIMPACT_TOKEN"))
    stored = history.finished(service.recorded_ids(), service.is_scan_without_changes)
    # One at a time and oldest first, so that each is stored as a difference from its parent.
    for commit, snapshot in _walk(history, stored, "Uploading"):
        service.upload(commit, encode_snapshot(snapshot), {"limit": 1}, in_background=False)
    return len(set(history.ids) - stored)


def _walk(history: History, stored: set[str], doing: str) -> Iterator[tuple[Commit, Snapshot]]:
    """Each commit that is not stored yet, with progress, and at the end the newest scan's warnings."""
    warnings: tuple[Notice, ...] = ()
    for commit, snapshot in with_progress(history.walk(stored), len(set(history.ids) - stored), doing):
        warnings = snapshot.warnings
        yield commit, snapshot
    show("", warnings)
