"""The command line. Each command lives in a module that is imported only when it runs."""

import atexit
import errno
import gc
import importlib
import os
import sys
from typing import TYPE_CHECKING

import click

from buildimpact.cli.pipes import outlive_readers
from buildimpact.errors import BuildImpactError

if TYPE_CHECKING:
    from buildimpact.schemas.report import Verdict

EXIT_OVER_BUDGET = 1
EXIT_NO_ANSWER = 2

_COMMANDS = (
    "report",
    "affected",
    "why",
    "cuts",
    "what-if",
    "fix",
    "precompile",
    "hotspots",
    "push",
    "backfill",
    "serve",
    "worker",
    "demo",
    "db",
    "token",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        # Importing makes many objects and no garbage, so collecting meanwhile only slows the start.
        gc.disable()
        try:
            command: click.Command = getattr(
                importlib.import_module(f"buildimpact.cli.commands.{name}"), name
            )
        finally:
            gc.enable()
        # Left to itself, click cuts a summary short where it does not fit on one line.
        command.short_help = command.get_short_help_str(limit=200)
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="buildimpact")
def buildimpact() -> None:
    """Count what a change to a C or C++ project rebuilds, and name the include to cut.

    Start with `buildimpact report .` in a checkout, or `buildimpact report build/` after a build. In the
    output, a unit is one compilation, and a pair is a unit together with one project file that it reads.

    The exit status is 0 for an answer, 1 if a budget is exceeded, and 2 if there is no answer.
    """


def exit_status(verdict: "Verdict") -> int:
    if verdict.blocks_unjudged:
        click.echo("error: the budget sets require_verdict, and there is no verdict", err=True)
        return EXIT_NO_ANSWER
    return EXIT_OVER_BUDGET if verdict.blocks else 0


def main() -> None:
    """Exit 1 means a budget was exceeded and nothing else, so no failure may end that way."""
    # Python would otherwise search every object for cycles once more, just before the process ends.
    atexit.register(gc.freeze)
    # Importing numpy would start a thread for each core, for matrices far larger than ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        outlive_readers()
        sys.exit(buildimpact.main(standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except click.Abort:
        click.echo("interrupted", err=True)
    except BuildImpactError as error:
        from buildimpact.render.document import printable

        for line in f"error: {error.message}\n{error.hint or ''}".rstrip("\n").split("\n"):
            click.echo(printable(line), err=True)
    except Exception as error:
        if os.environ.get("BUILDIMPACT_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        click.echo(f"error: {_explained(error)}", err=True)
    sys.exit(EXIT_NO_ANSWER)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "a disk is full\nMake room for the output, and in TMPDIR, where archives are unpacked."
    return f"unexpected {error!r}\nSet BUILDIMPACT_DEBUG=1 to see where it arose."
