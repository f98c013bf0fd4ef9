"""Flags that several commands share, and how they print."""

import functools
import gc
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.cli.progress import with_progress
from buildimpact.errors import InputError
from buildimpact.inputs.changed_list import parse_changed
from buildimpact.inputs.pipeline import InputRequest, LocalInput, open_input
from buildimpact.render.document import printable
from buildimpact.render.formats import Format
from buildimpact.render.numbers import counted
from buildimpact.repo_config import Platform
from buildimpact.schemas.report import Basis, Notice
from buildimpact.settings import load_settings
from buildimpact.sources.source import Member, file_member
from buildimpact.toolchain.files_read import Preprocessor

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

_FILE = click.Path(dir_okay=False, path_type=Path)
# The largest count that git takes.
_ALL_COMMITS = 2**31 - 1
_HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx")


def _stacked(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, wrap: wrap(inner), reversed(decorators), command)


_scan_flags = _stacked(
    click.option(
        "--units",
        type=_FILE,
        help="The sources that are really built: a compile_commands.json, "
        "or a file with one path on each line.",
    ),
    click.option(
        "--include-dir",
        "include_dirs",
        multiple=True,
        metavar="DIR",
        type=click.Path(readable=False),
        help="A folder in which a scan looks for headers, like the compiler's -I. Repeatable.",
    ),
    click.option(
        "--platform",
        type=click.Choice(get_args(Platform), case_sensitive=False),
        help="The platform whose #if branches a scan follows. The default is linux.",
    ),
    click.option(
        "--root",
        metavar="DIR",
        help="The top folder of the sources, as the input's own paths spell it. Normally inferred.",
    ),
    click.option(
        "--build-dir",
        metavar="DIR",
        help="The build folder, as the input's own paths spell it. Normally inferred.",
    ),
    click.option("--config", type=_FILE, help="Read this file in place of the checkout's .buildimpact.toml."),
)


def _preprocessor() -> Preprocessor:
    from buildimpact.inputs.preprocess import preprocess

    progress = functools.partial(with_progress, doing="Preprocessing", noun="units")
    return functools.partial(preprocess, progress=progress)


def _as_request(command: Command) -> Command:
    @functools.wraps(command)
    def with_request(**flags: Any) -> Any:
        # Reading makes millions of objects and hardly a cycle, so frequent collections only cost time.
        gc.set_threshold(200_000, 20, 20)
        given = {name: flags.pop(name) for name in InputRequest.__dataclass_fields__ if name in flags}
        return command(
            request=InputRequest(**given, limits=load_settings(os.environ, ["limits"]).limits), **flags
        )

    return with_request


# Each of these two hands the command one `request: InputRequest`.
input_flags = _stacked(
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)),
    _scan_flags,
    click.option(
        "--basis",
        type=click.Choice(get_args(Basis)),
        help="Count from the compiler's records, Doxygen's output or a scan of the sources. "
        "Normally a checkout is scanned, and other input is read in the most exact way that it allows.",
    ),
    click.option(
        "--configuration", metavar="NAME", help="Which of MSBuild's or Bazel's configurations to count."
    ),
    click.option(
        "--preprocess",
        is_flag=True,
        callback=lambda _context, _parameter, wanted: _preprocessor() if wanted else None,
        help="Ask the compiler what each unit reads, without building. Runs the build's command lines.",
    ),
    click.option("--system-files", is_flag=True, help="Also rank system headers, such as <vector>."),
    _as_request,
)
checkout_flags = _stacked(
    click.argument(
        "inputs",
        metavar="CHECKOUT",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        callback=lambda _context, _parameter, folder: [folder],
    ),
    _scan_flags,
    _as_request,
)

output_flags = _stacked(
    click.option(
        "--format",
        "form",
        type=click.Choice(get_args(Format), case_sensitive=False),
        default="text",
        show_default=True,
        help="The form of the output. Scripts should read json or csv.",
    ),
    click.option(
        "--limit",
        type=click.IntRange(0),
        default=20,
        show_default=True,
        metavar="N",
        help="Show at most N rows of each table; 0 shows all.",
    ),
)

jobs_flag = click.option(
    "--jobs",
    type=click.IntRange(1),
    default=DEFAULT_JOBS,
    show_default=True,
    metavar="N",
    help="Estimate waiting times for a build with N parallel jobs.",
)


window_flag = click.option(
    "--max-commits",
    "window",
    type=click.IntRange(0, _ALL_COMMITS),
    default=RECENT_COMMITS,
    callback=lambda _context, _parameter, count: count or _ALL_COMMITS,
    show_default=True,
    metavar="N",
    help="Count rebuilds over the last N commits; 0 takes all.",
)


def changed_flags(command: Command) -> Command:
    """Hands the command `changed: Sequence[str] | None`."""

    @click.option(
        "--changed",
        multiple=True,
        metavar="PATH",
        type=click.Path(readable=False),
        help="Take this file as changed, and do not ask git. Repeatable.",
    )
    @click.option(
        "--changed-from",
        type=click.Path(dir_okay=False, allow_dash=True),
        help="Read the changed paths from this file, one on each line or separated by NULs; - reads stdin.",
    )
    @functools.wraps(command)
    def with_changed(changed: Sequence[str], changed_from: str | None, **flags: Any) -> Any:
        # `--changed "$(git diff --name-only)"` gives several lines in one value.
        paths = [path for each in changed for path in parse_changed(each, "--changed")]
        if changed_from is not None:
            listed = (
                Member("stdin", sys.stdin.buffer.read) if changed_from == "-" else file_member(changed_from)
            )
            paths += parse_changed(listed.text(), listed.label)
        return command(changed=paths if changed or changed_from else None, **flags)

    return with_changed


def open_and_say(request: InputRequest) -> LocalInput:
    opened = open_input(request)
    if not opened.snapshot.units and all(path.suffix.lower() in _HEADER_ENDINGS for path in request.inputs):
        raise InputError(
            f"{request.inputs[0]}: a header alone does not tell what reads it",
            hint="Give the checkout or the build folder, and name the header: report . --changed PATH",
        )
    say(f"Read {opened.found}: {counted(len(opened.snapshot.units), 'unit')}.")
    unresolved = any(each.code == "includes_unresolved" for each in opened.snapshot.warnings)
    if unresolved and opened.repository and (top := opened.repository.top()) != opened.repository:
        say(f"Only {opened.tree} was read. For headers and changes outside it, give {top.folder}.")
    return opened


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def show(text: str, warnings: Iterable[Notice] = ()) -> None:
    """The result on stdout, as UTF-8, and its warnings on stderr."""
    if sys.stdout.isatty():
        # A list of names is exact for a program, but must not act on a terminal.
        text = "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    click.echo(text.encode(errors="replace"), nl=False)
    for warning in warnings:
        say(f"warning: {warning.message} [{warning.code}]")
