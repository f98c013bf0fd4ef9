"""`buildimpact what-if`"""

import click

from buildimpact.analysis.typed_includes import split_include
from buildimpact.cli.options import input_flags, open_and_say, output_flags, show, window_flag
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.cuts import render_effect
from buildimpact.render.formats import Format
from buildimpact.workflows.local.subject import LocalSubject
from buildimpact.workflows.what_if import joint_effect


@click.command("what-if")
@input_flags
@click.option(
    "--remove",
    multiple=True,
    metavar="FROM:TO",
    help="An include to remove, by its two files or as PATH:LINE. Repeatable.",
)
@click.option(
    "--add", multiple=True, metavar="FROM:TO", help="An include to add, by its two files. Repeatable."
)
@click.option(
    "--changed", multiple=True, metavar="PATH", help="Another file that the change would edit. Repeatable."
)
@window_flag
@output_flags
def what_if(
    request: InputRequest,
    remove: tuple[str, ...],
    add: tuple[str, ...],
    changed: tuple[str, ...],
    window: int,
    form: Format,
    limit: int,
) -> None:
    """Show the joint effect of removing and adding includes. No file is changed.

    \b
    Examples:
      buildimpact what-if build/ --remove include/mesh.h:7 --add src/render.cpp:gpu.h
      buildimpact what-if build/ --add 'slice.h:<format>'
    """
    if not remove and not add:
        raise click.UsageError("Name at least one include with --remove or --add.")
    # A malformed include is refused before any input is read.
    for typed in (*remove, *add):
        split_include(typed)
    answer = joint_effect(
        LocalSubject(open_and_say(request)), remove, add, changed=changed, window=window, limit=limit
    )
    show(render_effect(answer, form), answer.warnings)
