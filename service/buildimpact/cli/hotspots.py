"""`buildimpact hotspots`"""

import click

from buildimpact.analysis.hotspots import select_hotspots
from buildimpact.analysis.paging import Page
from buildimpact.cli.options import checkout_flags, output_flags, show
from buildimpact.cli.progress import with_progress
from buildimpact.render.formats import Format
from buildimpact.render.hotspots import render_hotspots
from buildimpact.workflows.backfill import checkout_hotspots, open_history
from buildimpact.workflows.opening import InputRequest


@click.command()
@checkout_flags
@click.option(
    "--max-commits",
    type=click.IntRange(0),
    default=500,
    show_default=True,
    metavar="N",
    help="The window; 0 for all.",
)
@click.option("--ref", default="HEAD", show_default=True, help="The newest commit of the window.")
@output_flags
def hotspots(request: InputRequest, max_commits: int, ref: str, form: Format, limit: int) -> None:
    """Rank headers and folders by what their edits have really cost."""
    history = open_history(request, ref, max_commits or None)
    answer = checkout_hotspots(with_progress(history.walk(), len(history.ids), "Scanning"))
    show(render_hotspots(select_hotspots(answer, Page(limit)), form), answer.warnings)
