"""`buildimpact what-if`"""

import re
from collections.abc import Sequence

import click

from buildimpact.analysis.routes import Edge, require_direct_includes
from buildimpact.analysis.what_if import what_if as joint_effect
from buildimpact.cli.asking import file_named, seconds_of, window_flag, window_of
from buildimpact.cli.options import input_flags, open_and_say, output_flags, show
from buildimpact.errors import InputError, NotFoundError
from buildimpact.graph.paths import clean
from buildimpact.graph.snapshot import Snapshot
from buildimpact.render.cuts import render_effect
from buildimpact.render.formats import Format
from buildimpact.reports.report import examples
from buildimpact.workflows.opening import InputRequest, Opened

# Either side may start with a Windows drive, whose colon separates nothing.
_PATH = r"((?:[A-Za-z]:[/\\])?[^:]+)"
_TWO_PATHS = re.compile(f"{_PATH}:{_PATH}")


def _split(_context: click.Context, _flag: click.Parameter, values: Sequence[str]) -> list[Edge]:
    """Refuses a malformed include before any input is read."""
    halves = []
    for value in values:
        if not (match := _TWO_PATHS.fullmatch(value.strip())):
            raise click.BadParameter(f"{value!r} is not two paths with a colon between, as in mesh.h:gpu.h")
        halves.append((match[1].strip(), match[2].strip()))
    return halves


@click.command("what-if")
@input_flags
@click.option(
    "--remove",
    multiple=True,
    callback=_split,
    metavar="FROM:TO",
    help="An include to remove, by its two files or as PATH:LINE. Repeatable.",
)
@click.option("--add", multiple=True, callback=_split, metavar="FROM:TO", help="One to add. Repeatable.")
@window_flag
@output_flags
def what_if(
    request: InputRequest, remove: list[Edge], add: list[Edge], max_commits: int, form: Format, limit: int
) -> None:
    """Show the joint effect of removing and adding includes. No file is changed."""
    if not remove and not add:
        raise click.UsageError("Name at least one include with --remove or --add.")
    opened = open_and_say(request)
    require_direct_includes(opened.snapshot)
    answer = joint_effect(
        opened.snapshot,
        remove=[_existing(opened, *each) for each in remove],
        add=[(file_named(opened, includer), file_named(opened, included)) for includer, included in add],
        seconds=seconds_of(opened),
        recent=window_of(opened, max_commits),
        limit=limit,
    )
    show(render_effect(answer, form), answer.warnings)


def _existing(opened: Opened, typed: str, target: str) -> Edge:
    """`target` is a line, or a path that need only be unique among the file's own includes."""
    includer = file_named(opened, typed)
    if target.isdecimal() and len(target) < 10:
        return includer, _included_on(opened.snapshot, includer, int(target))
    includes = opened.snapshot.includes.get(includer, ())
    fitting = [each for each in includes if f"/{each}".endswith(f"/{clean(target)}")]
    return includer, fitting[0] if len(fitting) == 1 else file_named(opened, target)


def _included_on(snapshot: Snapshot, includer: str, line: int) -> str:
    numbered = zip(snapshot.lines.get(includer, ()), snapshot.includes.get(includer, ()), strict=False)
    by_line = {number: target for number, target in numbered if number}
    if not by_line:
        raise InputError(f"no include's line is known in {includer}", hint="Name the include as FROM:TO.")
    if line not in by_line:
        nearest = sorted(by_line, key=lambda number: abs(number - line))
        raise NotFoundError(
            f"{includer}:{line} is no known include",
            hint=f"The nearest are on lines {examples([f'{n} ({by_line[n]})' for n in nearest])}.",
        )
    return by_line[line]
