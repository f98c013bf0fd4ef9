"""`buildimpact report`"""

from collections.abc import Sequence

import click

from buildimpact.analysis.paging import Page
from buildimpact.cli import exit_status
from buildimpact.cli.options import changed_flags, input_flags, jobs_flag, open_and_say, output_flags, show
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.formats import Format
from buildimpact.render.report import asides, render_report
from buildimpact.workflows.local.subject import LocalSubject
from buildimpact.workflows.report import report_on


@click.command()
@input_flags
@changed_flags
@click.option(
    "--base", metavar="REF", help="Take all that the branch changed since it left REF as the change."
)
@jobs_flag
@output_flags
def report(
    request: InputRequest,
    changed: Sequence[str] | None,
    base: str | None,
    jobs: int,
    form: Format,
    limit: int,
) -> int:
    """Rank headers by what editing them rebuilds, and show what a change costs.

    INPUT is a build folder, Doxygen's output or a checkout, as files, folders or archives. In a checkout
    the change is the uncommitted work or, on a clean tree, the last commit. The exit status is 1 if the
    change exceeds the budget in .buildimpact.toml.

    \b
    Examples:
      buildimpact report .
      buildimpact report build/ --base main
      buildimpact report build/ --changed include/mesh.h
    """
    answer = report_on(
        LocalSubject(open_and_say(request)), Page(limit), base=base, changed=changed, jobs=jobs
    )
    show(render_report(answer, form, limit), asides(answer, form))
    return exit_status(answer.budget)
