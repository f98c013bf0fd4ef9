"""`buildimpact affected`"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click

from buildimpact.cli.options import changed_flags, input_flags, open_and_say, output_flags, say, show
from buildimpact.errors import InputError
from buildimpact.inputs.checkout.file_paths import located
from buildimpact.inputs.layout import OUTSIDE_BUILD
from buildimpact.inputs.pipeline import InputRequest, LocalInput
from buildimpact.render.affected import as_lines, ctest_exclusion, names_of, render_affected, summary
from buildimpact.render.formats import Format
from buildimpact.schemas.affected import Affected, ListKind
from buildimpact.workflows.affected import affected_by
from buildimpact.workflows.local.subject import LocalSubject


@click.command()
@input_flags
@changed_flags
@click.option(
    "--base", metavar="REF", help="Take all that the branch changed since it left REF as the change."
)
@click.option(
    "--list",
    "kind",
    type=click.Choice(get_args(ListKind), case_sensitive=False),
    help="Print only this list, one name on each line. to-build holds the affected targets, and the "
    "targets that the affected tests need.",
)
@click.option("--null", "-0", is_flag=True, help="End each name of --list with a NUL, for xargs -0.")
@click.option(
    "--ctest-exclude", is_flag=True, help="Print only a pattern of the unaffected tests, for ctest -E."
)
@click.option(
    "--compile-commands",
    "database",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the affected part of compile_commands.json to this file.",
)
@output_flags
def affected(
    request: InputRequest,
    changed: Sequence[str] | None,
    base: str | None,
    kind: ListKind | None,
    null: bool,
    ctest_exclude: bool,
    database: Path | None,
    form: Format,
    limit: int,
) -> None:
    """List the sources, units, targets and tests that a change affects.

    INPUT is a build folder; with --preprocess it need only be configured. The change is the uncommitted work
    or, on a clean tree, the last commit. A list may be too long, and then says why, but is never too short.

    \b
    Examples:
      buildimpact affected build/ --preprocess --base main
      buildimpact affected build/ --base main --list tests
    """
    if sum((kind is not None, ctest_exclude, form != "text")) > 1:
        raise click.UsageError(
            "--list, --ctest-exclude and --format each choose the output: give one of them."
        )
    if null and kind is None:
        raise click.UsageError("--null goes with --list.")
    local = open_and_say(replace(request, for_affected=True))
    answer = affected_by(LocalSubject(local), base=base, changed=changed)
    if database:
        _write_database(database, request, local, answer)
    if kind is None and not ctest_exclude:
        show(
            render_affected(answer, form, limit), answer.warnings + (answer.reasons if form == "csv" else ())
        )
        return
    say(summary(answer))
    for reason in answer.reasons:
        say(f"because: {reason.message} [{reason.code}]")
    if kind:
        names = names_of(answer, kind)
        show(as_lines(_on_disk(names, local) if kind == "sources" else names, null=null), answer.warnings)
    else:
        pattern, left_in = ctest_exclusion(answer)
        show(pattern + "\n", answer.warnings)
        if left_in:
            say(f"warning: {left_in:,} unaffected tests will run too, as CTest takes no longer pattern.")


def _on_disk(sources: Sequence[str], local: LocalInput) -> list[str]:
    """A generated source in a build folder outside the root needs its whole path."""
    tree = local.tree or Path()
    return [
        located(each, tree, local.build_dir) if each.startswith(OUTSIDE_BUILD) else each for each in sources
    ]


def _write_database(path: Path, request: InputRequest, local: LocalInput, answer: Affected) -> None:
    from buildimpact.inputs.partial_database import partial_database

    text, original = partial_database(request, local, answer.units)
    if original and path.exists() and os.path.samefile(original, path):
        raise InputError(f"{path} is the build's own database", hint="Name a file in another folder.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", hint="Name a file that can be written.") from error
