"""`buildimpact cuts`"""

from typing import get_args

import click

from buildimpact.analysis.paging import Page
from buildimpact.cli.options import input_flags, open_and_say, output_flags, show, window_flag
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.cuts import render_cuts
from buildimpact.render.formats import Format
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, Measure
from buildimpact.workflows.local.subject import LocalSubject


@click.command()
@input_flags
@click.option(
    "--plan",
    type=click.IntRange(1, MAX_PLAN_STEPS),
    metavar="N",
    help="Choose the N cuts that save the most together.",
)
@click.option("--third-party", is_flag=True, help="Also list includes in system and third-party files.")
@click.option(
    "--sort",
    type=click.Choice(get_args(Measure), case_sensitive=False),
    help="Rank and plan by this measure. Normally the first of these that the input allows.",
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
    window: int,
    form: Format,
    limit: int,
) -> None:
    """Rank includes by what removing each one would save.

    This needs direct includes: a checkout, Doxygen's XML or HTML, or a build folder with its checkout.

    \b
    Examples:
      buildimpact cuts build/
      buildimpact cuts . --plan 5
    """
    # `--help` imports every command, and must not wait for numpy.
    from buildimpact.workflows.cuts import best_cuts

    subject, page = LocalSubject(open_and_say(request)), Page(limit, search=search, sort=sort)
    answer = best_cuts(subject, page, third_party=third_party, plan=plan or 0, window=window)
    show(render_cuts(answer, form), answer.warnings)
