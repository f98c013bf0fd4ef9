"""`buildimpact what-if`"""

from functools import partial

import click

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.cuts.what_if import what_if as joint_effect
from buildimpact.analysis.typed_includes import existing_include, new_include, split_include
from buildimpact.cli.options import input_flags, open_and_say, output_flags, show
from buildimpact.cli.question_options import file_named, seconds_of, window_flag, window_of
from buildimpact.inputs.pipeline import InputRequest
from buildimpact.render.cuts import render_effect
from buildimpact.render.formats import Format


@click.command("what-if")
@input_flags
@click.option(
    "--remove",
    multiple=True,
    metavar="FROM:TO",
    help="An include to remove, by its two files or as PATH:LINE. Repeatable.",
)
@click.option("--add", multiple=True, metavar="FROM:TO", help="One to add. Repeatable.")
@window_flag
@output_flags
def what_if(
    request: InputRequest,
    remove: tuple[str, ...],
    add: tuple[str, ...],
    max_commits: int,
    form: Format,
    limit: int,
) -> None:
    """Show the joint effect of removing and adding includes. No file is changed."""
    if not remove and not add:
        raise click.UsageError("Name at least one include with --remove or --add.")
    # A malformed include is refused before any input is read.
    for typed in (*remove, *add):
        split_include(typed)
    opened = open_and_say(request)
    require_direct_includes(opened.snapshot)
    find = partial(file_named, opened)
    answer = joint_effect(
        opened.snapshot,
        remove=[existing_include(opened.snapshot, each, find) for each in remove],
        add=[new_include(opened.snapshot, each, find) for each in add],
        seconds=seconds_of(opened),
        recent=window_of(opened, max_commits),
        limit=limit,
    )
    show(render_effect(answer, form), answer.warnings)
