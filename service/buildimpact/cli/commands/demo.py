"""`buildimpact demo`"""

import contextlib
import signal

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
    help="0 takes a free one.",
)
def demo(port: int) -> None:
    """Serve a sample project's history, uploaded through the real API. Nothing is kept."""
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
