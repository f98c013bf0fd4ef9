"""`buildimpact backfill`"""

import os

import click

from buildimpact.cli.options import checkout_flags, say
from buildimpact.cli.progress import with_progress
from buildimpact.graph.names import checked_name
from buildimpact.render.numbers import counted
from buildimpact.settings import load_settings
from buildimpact.workflows.backfill import SCAN_VARIANT, History, open_history, with_figures
from buildimpact.workflows.opening import InputRequest


@click.command()
@checkout_flags
@click.option("--project", required=True, metavar="NAME")
@click.option("--variant", default=SCAN_VARIANT, show_default=True, metavar="NAME")
@click.option("--max-commits", type=click.IntRange(0), default=0, metavar="N", help="Only the newest N.")
@click.option("--ref", default="HEAD", show_default=True, help="The newest commit to record.")
@click.option(
    "--branch", metavar="NAME", help="The branch to record the commits under. Normally that of --ref."
)
def backfill(
    request: InputRequest, project: str, variant: str, max_commits: int, ref: str, branch: str | None
) -> None:
    """Scan and record each first-parent commit of a checkout, straight from git objects.

    Commits that are already recorded are left as they are, so an interrupted run resumes.
    """
    checked_name(project, "project")
    checked_name(variant, "variant")
    history = open_history(request, ref, max_commits or None, branch)
    written = _into_database(history, project, variant)
    before = f" ({len(history.ids) - written:,} were there already)" if written < len(history.ids) else ""
    say(f"Recorded {counted(written, 'commit')} in {project}, variant {variant}{before}.")


def _into_database(history: History, project: str, variant: str) -> int:
    from buildimpact.store.store import Store

    with Store(load_settings(os.environ).database()) as store:
        store.prepare()
        stored = store.recorded_ids(project, variant)
        walked = with_progress(history.walk(stored), len(set(history.ids) - stored), "Recording")
        return store.put_many(project, variant, with_figures(walked, stored))
