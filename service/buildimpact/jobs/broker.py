"""Celery over Redis. A message holds only a job's id, so losing or repeating one does no harm."""

from typing import Any

from buildimpact.errors import InputError, UnavailableError

TASK = "buildimpact.run_job"


def celery_app(url: str) -> Any:
    try:
        from celery import Celery
    except ImportError as error:
        raise InputError(
            "broker_url needs Celery, which is not installed", hint="Run: pip install 'celery[redis]'"
        ) from error
    app = Celery("buildimpact", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue="buildimpact",
        task_ignore_result=True,
        # A busy worker must not hold a job that an idle one could run.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return app


class Broker:
    """The sending side. It fails at once where a worker would wait."""

    def __init__(self, url: str) -> None:
        self._app = celery_app(url)
        self._options = {"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2}

    def announce(self, job_id: str) -> None:
        from kombu.exceptions import OperationalError
        from redis import RedisError

        try:
            # Jobs are rare and slow, and a connection of its own is safe under threads, forks and restarts.
            with self._app.connection_for_write(transport_options=self._options) as connection:
                self._app.send_task(TASK, [job_id], connection=connection, retry=False)
        except (OperationalError, RedisError) as error:
            raise UnavailableError(f"the broker cannot be reached: {error}") from None
