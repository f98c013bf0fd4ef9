"""Celery over Redis. A message holds only a job's id, so losing or repeating one does no harm."""

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from buildimpact.errors import InputError, UnavailableError
from buildimpact.store.jobs import Job

TASK = "buildimpact.run_job"


def with_verified_tls(url: str) -> str:
    """Have a rediss:// URL check the server's certificate and name, unless it says otherwise.

    Celery checks neither by default, and redis-py has checked the name only since its release 6.
    """
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    query = dict(parse_qsl(parts.query))
    # Celery also takes the spelling CERT_NONE, and redis-py does not.
    demand = query["ssl_cert_reqs"] = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise InputError(f"a Redis URL has ssl_cert_reqs={demand}", hint="Use required, optional or none.")
    query.setdefault("ssl_check_hostname", "false" if demand == "none" else "true")
    return parts._replace(query=urlencode(query)).geturl()


def celery_app(url: str) -> Any:
    try:
        from celery import Celery
    except ImportError as error:
        raise InputError(
            "broker_url needs Celery, which is not installed", hint="Run: pip install 'celery[redis]>=5.5'"
        ) from error
    app = Celery("buildimpact", broker=with_verified_tls(url), set_as_current=False)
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

    def announce(self, job: Job) -> None:
        from kombu.exceptions import OperationalError
        from redis import RedisError

        try:
            # Jobs are rare and slow, and a connection of its own is safe under threads, forks and restarts.
            with self._app.connection_for_write(transport_options=self._options) as connection:
                self._app.send_task(TASK, [job.id], connection=connection, retry=False)
        except (OperationalError, RedisError) as error:
            raise UnavailableError(f"the broker cannot be reached: {error}") from None
