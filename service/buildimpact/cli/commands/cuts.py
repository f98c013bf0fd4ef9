"""`buildimpact cuts`"""

from typing import get_args

import click
from msgspec.structs import replace

from buildimpact.cli.options import input_flags, open_and_say, output_flags, show
from buildimpact.cli.question_options import seconds_of, window_flag, window_of
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.cuts import render_cuts
from buildimpact.render.formats import Format
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, Measure


@click.command()
@input_flags
@click.option("--plan", type=click.IntRange(1, MAX_PLAN_STEPS), metavar="N", help="The best N cuts together.")
@click.option("--third-party", is_flag=True, help="Offer includes in system and third-party files too.")
@click.option(
    "--sort",
    type=click.Choice(get_args(Measure), case_sensitive=False),
    help="Rank and plan by this. Normally the first of them that is known.",
)
@click.option("--search", metavar="TEXT", help="List only includes with TEXT in either path.")
@window_flag
@output_flags
def cuts(
    request: InputRequest,
    plan: int | None,
    third_party: bool,
    sort: str | None,
    search: str | None,
    max_commits: int,
    form: Format,
    limit: int,
) -> None:
    """Rank includes by what removing each one would save.

    This needs direct includes: a checkout, Doxygen's XML or HTML, or a build folder with its checkout.
    """
    # `--help` imports every command, and must not wait for numpy.
    from buildimpact.analysis.cuts.plan import plan_cuts
    from buildimpact.analysis.cuts.table import all_cuts, cut_report

    opened = open_and_say(request)
    snapshot, seconds, recent = opened.snapshot, seconds_of(opened), window_of(opened, max_commits)
    table = all_cuts(snapshot, seconds=seconds, recent=recent)
    answer = cut_report(
        snapshot, table, third_party=third_party, search=search, sort=sort, limit=limit, offset=0
    )
    if plan:
        chosen = plan_cuts(
            snapshot, table, plan, seconds=seconds, recent=recent, third_party=third_party, sort=sort
        )
        answer = replace(answer, plan=chosen)
    show(render_cuts(answer, form), answer.warnings)
