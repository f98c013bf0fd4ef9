"""`buildimpact worker`"""

import os
import signal
import threading

import click

from buildimpact.cli import EXIT_NO_ANSWER
from buildimpact.settings import ADDRESS_SETTINGS, ALL_SETTINGS, load_settings


@click.command()
def worker() -> int:
    """Run large uploads and cut analyses for the web processes.

    It needs the broker_url setting. Without it `serve` does the work itself, and this command only waits.
    """
    settings = load_settings(os.environ, ALL_SETTINGS - ADDRESS_SETTINGS)
    if not settings.broker_url:
        # A supervisor would take an exit for a crash, and honcho would stop the web process too.
        stopped = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_details: stopped.set())
        click.echo("No broker_url is set, so `serve` does all the work. Idle until stopped.", err=True)
        stopped.wait()
        return 0
    from buildimpact.logs import start_logging
    from buildimpact.store.store import Store
    from buildimpact.worker.app import run_worker
    from buildimpact.workflows.stored.catalog import Catalog

    with Store.configured(settings) as store:
        store.prepare()
        start_logging(settings.log_level)
        return EXIT_NO_ANSWER if run_worker(Catalog(store), settings, settings.broker_url) else 0
