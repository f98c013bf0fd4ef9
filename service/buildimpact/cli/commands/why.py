"""`buildimpact why`"""

import click

from buildimpact.analysis.why import explain_header
from buildimpact.cli.options import input_flags, jobs_flag, open_and_say, output_flags, show
from buildimpact.cli.question_options import file_named, seconds_of
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.explanation import render_header
from buildimpact.render.formats import Format


@click.command()
@input_flags
@click.option("--header", required=True, metavar="PATH", help="Its path, or any unique ending of it.")
@click.option("--unit", metavar="PATH", help="Start the chain at this source or object file.")
@jobs_flag
@output_flags
def why(request: InputRequest, header: str, unit: str | None, jobs: int, form: Format, limit: int) -> None:
    """Show how units come to read a header, and what it costs.

    It has two costs: what editing it rebuilds, and what including it adds to every clean build.
    """
    opened = open_and_say(request)
    snapshot = opened.snapshot
    if unit is not None and unit not in snapshot.positions:
        unit = file_named(opened, unit)
    path = file_named(opened, header)
    answer = explain_header(
        snapshot, path, unit=unit, seconds=seconds_of(opened), jobs=jobs, limit=limit, offset=0
    )
    show(render_header(answer, form), answer.warnings)
