"""`buildimpact why`"""

import click

from buildimpact.analysis.paging import Page
from buildimpact.cli.options import input_flags, jobs_flag, open_and_say, output_flags, show
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.explanation import render_header
from buildimpact.render.formats import Format
from buildimpact.workflows.local.subject import LocalSubject
from buildimpact.workflows.why import explain


@click.command()
@input_flags
@click.option(
    "--header",
    required=True,
    metavar="PATH",
    type=click.Path(readable=False),
    help="The header's path or any unique ending of it, or a name such as '<regex>'.",
)
@click.option(
    "--unit",
    metavar="PATH",
    type=click.Path(readable=False),
    help="Start the chain of includes at this source or object file.",
)
@jobs_flag
@output_flags
def why(request: InputRequest, header: str, unit: str | None, jobs: int, form: Format, limit: int) -> None:
    """Show how units come to read a header, and what it costs.

    A header has two costs: what editing it rebuilds, and what including it adds to every clean build. INPUT
    is a build folder, Doxygen's output or a checkout.

    \b
    Examples:
      buildimpact why . --header config.h --unit src/main.cpp
      buildimpact why build/ --header '<regex>'
    """
    answer = explain(LocalSubject(open_and_say(request)), header, Page(limit), unit=unit, jobs=jobs)
    show(render_header(answer, form), answer.warnings)
