"""The Celery worker."""

import logging
from typing import Any

from buildimpact.errors import UnavailableError
from buildimpact.jobs import runner
from buildimpact.jobs.broker import TASK, Broker, celery_app
from buildimpact.settings import Settings
from buildimpact.workflows.stored.catalog import Catalog

_log = logging.getLogger(__name__)


def run_worker(catalog: Catalog, settings: Settings, broker_url: str) -> int:
    """Run jobs until a signal comes, finish those that have started, and return the exit status."""
    app, broker = celery_app(broker_url), Broker(broker_url)
    from celery import bootsteps, signals

    def run_job(job_id: str) -> None:
        runner.run(catalog, settings, job_id)

    def sweep() -> None:
        try:
            runner.sweep(catalog.store.jobs, broker, settings.job_lease_seconds)
        except UnavailableError as error:
            _log.warning("cannot look for lost jobs: %s", error)

    class Sweeper(bootsteps.StartStopStep):  # type: ignore[misc]
        """A step of the consumer, whose timers are set anew each time it connects to the broker."""

        requires = ("celery.worker.consumer.connection:Connection",)
        entry: Any = None

        def start(self, consumer: Any) -> None:
            self.entry = consumer.timer.call_repeatedly(settings.job_lease_seconds / 4, sweep)

        def stop(self, _consumer: Any) -> None:
            if self.entry:
                self.entry.cancel()

    app.task(name=TASK, shared=False)(run_job)
    app.steps["consumer"].add(Sweeper)
    # With a receiver for this signal, Celery leaves our logging as it is.
    signals.setup_logging.connect(lambda **_details: None, weak=False)
    worker = app.Worker(
        concurrency=settings.processes(),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
