"""`buildimpact hotspots`"""

import click

from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import DEFAULT_WINDOW, select_hotspots
from buildimpact.cli.options import checkout_flags, output_flags, show
from buildimpact.cli.progress import with_progress
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.formats import Format
from buildimpact.render.hotspots import render_hotspots
from buildimpact.workflows.hotspots import find_hotspots
from buildimpact.workflows.local.backfill import default_ref, open_history, scanned_history


@click.command()
@checkout_flags
@click.option(
    "--max-commits",
    type=click.IntRange(0),
    default=DEFAULT_WINDOW,
    show_default=True,
    metavar="N",
    help="Count the last N commits; 0 takes all.",
)
@click.option(
    "--ref", metavar="REF", help="The newest commit to count. Normally the head of the default branch."
)
@output_flags
def hotspots(request: InputRequest, max_commits: int, ref: str | None, form: Format, limit: int) -> None:
    """Rank headers and folders by what their edits have really cost.

    This scans the history of CHECKOUT, and charges each rebuilt unit to the changed files that it reads.

    \b
    Examples:
      buildimpact hotspots . --max-commits 200
    """
    ref = ref or default_ref(request.inputs[0])
    history = open_history(request, ref, max_commits + 1 if max_commits else None)
    walked = with_progress(history.walk(), len(history.ids), f"Scanning {ref}")
    answer = find_hotspots(scanned_history(walked, max_commits))
    show(render_hotspots(select_hotspots(answer, Page(limit)), form), answer.warnings)
