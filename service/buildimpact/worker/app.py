"""The Celery worker."""

import signal
from contextlib import suppress
from typing import Any

from buildimpact.errors import UnavailableError
from buildimpact.jobs import runner
from buildimpact.jobs.broker import TASK, Broker, celery_app
from buildimpact.settings import Settings
from buildimpact.store.jobs import Job
from buildimpact.workflows.stored.catalog import Catalog


def run_worker(catalog: Catalog, settings: Settings, broker_url: str) -> int:
    """Run jobs until a signal comes, finish those that have started, and return the exit status."""
    app, broker = celery_app(broker_url), Broker(broker_url)
    from celery import bootsteps, signals

    # The most processes that one project's questions take, so that others' jobs do not wait behind them.
    share = max(settings.processes() // 2, 1)

    def run_job(job_id: str) -> None:
        # Heroku and systemd send SIGTERM to every process, and Celery's children would die of it at once.
        # Their parent gets it too, and ends them when their jobs are done.
        handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            if job := runner.run(catalog, settings, job_id, share):
                announce_next(job)
        finally:
            signal.signal(signal.SIGTERM, handler)

    def announce_next(ended: Job) -> None:
        """Call up the questions that were passed over. If that fails, a sweep finds them."""
        with suppress(UnavailableError):
            for job in catalog.store.jobs.unstarted_questions(ended.project, share):
                broker.announce(job)

    def sweep() -> None:
        runner.sweep(catalog.store.jobs, broker.announce, settings.job_lease_seconds)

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
