"""`buildimpact fix`"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from buildimpact.cli.options import output_flags, say, show
from buildimpact.cli.progress import StatusLine
from buildimpact.errors import InputError
from buildimpact.render.fix import render_fix
from buildimpact.render.formats import Format
from buildimpact.render.numbers import counted
from buildimpact.schemas.report import Notice
from buildimpact.settings import load_settings


@click.command()
@click.argument("builds", metavar="BUILD...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write a patch for `git apply`."
)
@click.option("--apply", is_flag=True, help="Make the edits in the checkout.")
@click.option("--base", metavar="REF", help="Try only the includes that were added since REF.")
@click.option(
    "--only", multiple=True, metavar="GLOB", help="Edit only the files that match GLOB. Repeatable."
)
@click.option(
    "--public",
    is_flag=True,
    help="Also edit installed headers. Their users may then need includes of their own.",
)
@click.option(
    "--time-limit",
    "time_limit_seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop after this time, with the best patch proved so far.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Run N compilers at a time. Normally one for each core.",
)
@click.option("--root", metavar="DIR", help="The top folder of the checkout. Normally inferred.")
@output_flags
def fix(output: Path | None, apply: bool, form: Format, limit: int, **flags: Any) -> None:
    """Write a patch that removes costly includes, and prove that it changes no code.

    BUILD is a build folder of gcc or clang on this machine. Give several, and the proof holds for them all.
    This runs the build's compile commands, on a copy. Ctrl-C gives the best patch proved so far.

    \b
    Examples:
      buildimpact fix build/ --output fix.patch
      buildimpact fix build/ --base main --apply
    """
    # `--help` imports every command, and must not wait for these.
    from buildimpact.fixes.patch import apply_edits, as_patch
    from buildimpact.fixes.stopping import Stopper
    from buildimpact.workflows.local.fix import FixRequest, find_fixes

    if output and not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"cannot write {output}", hint="Give --output a file in a folder that exists.")
    request, stopper = FixRequest(limits=load_settings(os.environ, ["limits"]).limits, **flags), Stopper()
    with StatusLine() as status, _on_interrupt(lambda: stopper.stop("interrupted")):
        fixed = find_fixes(
            request,
            stopper,
            lambda doing, done, total, saved: status.show(doing, done, total, f"{saved:.1%} saved"),
        )
    report, changed = fixed.report, fixed.changed_meanwhile()
    if output:
        output.write_bytes(as_patch(fixed.edited, fixed.root))
    if changed:
        message = (
            f"{changed[0]} changed during the run, and the proof is of its earlier text. Run `fix` again."
        )
        report = replace(report, warnings=(*report.warnings, Notice("files_changed", message)))
    if apply and fixed.edited:
        apply_edits(fixed.root, fixed.edited, changed)
        report = replace(report, applied=True)
    show(render_fix(replace(report, rejected=report.rejected[: limit or None]), form, limit), report.warnings)
    if report.applied:
        say(f"Edited {counted(report.files_edited, 'file')} in {fixed.root}.")
    elif fixed.edited and output:
        say(f"Wrote {output}. Use `git apply` on it in {fixed.root}.")
    elif fixed.edited:
        say("Nothing was written. Pass --output FILE for the patch, or --apply to edit the checkout.")


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C, or a CI service's request to end, calls `stop`. A second one ends the program."""

    def handle(number: int, _frame: object) -> None:
        signal.signal(number, signal.default_int_handler)
        stop()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
