"""`buildimpact demo`"""

import contextlib
import signal
from pathlib import Path

import click

from buildimpact.cli.options import say, show
from buildimpact.render.report import render_report

_PROJECT = "engine"
_ROWS = 10


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="PORT",
    metavar="N",
    help="The port to listen on. Normally PORT, or 8000; 0 takes a free one.",
)
@click.option(
    "--write",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Do not serve, but create DIR as a git checkout of the sample project.",
)
def demo(port: int, folder: Path | None) -> None:
    """Show the dashboard on a sample project, or write that project to a folder.

    The sample's history is uploaded to a temporary service, and nothing is kept when that stops.

    \b
    Examples:
      buildimpact demo
      buildimpact demo --write engine
    """
    if folder is None:
        _serve(port)
        return
    from buildimpact.demo.checkout import write_checkout

    write_checkout(folder)
    say(f"Wrote the sample project to {folder}. In that folder, try: buildimpact report .")


def _serve(port: int) -> None:
    from buildimpact.ci.service.client import Service
    from buildimpact.demo.builds import pushed
    from buildimpact.demo.commits import VARIANTS, sample_commits
    from buildimpact.demo.server import throwaway_server

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), throwaway_server(port) as (url, process):
        commits = list(sample_commits())
        say(
            f"Uploading {len(commits)} commits of a sample project, in {len(VARIANTS)} variants, to {url} ..."
        )
        newest = {}
        for variant in VARIANTS:
            service = Service(url, _PROJECT, variant, token=None)
            for commit, files in commits:
                newest[variant] = service.upload(commit, pushed(files, variant), {"limit": _ROWS})
        report = newest["default"]
        say(f'The newest is "{commits[-1][0].subject}":')
        show(f"\n{render_report(report, 'text', _ROWS)}\n", report.warnings)
        click.echo(f"Dashboard: {url}/projects/{_PROJECT} (Ctrl-C stops it)")
        process.wait()
