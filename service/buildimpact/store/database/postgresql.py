"""Connections to PostgreSQL, directly or through a pooler such as PgBouncer.

A pooler may give each transaction another server connection, so nothing is ever set for a whole session.
"""

import math
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext


class NoAnswer(psycopg.OperationalError, TimeoutError):
    """The connection is open, but the server behind it is frozen."""


class _Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. Neither TCP's timeouts nor the server's own would end that wait."""

    answer_seconds: Callable[[], float] = staticmethod(lambda: math.inf)

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange ten times a second, with a false value if the socket is not ready."""
        try:
            wanted, heard = next(exchange), time.monotonic()
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > (seconds := self.answer_seconds()):
                    raise NoAnswer(f"it has not answered for {seconds:g} s")
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value


def postgresql_engine(
    url: URL, wait_seconds: float, answer_seconds: Callable[[], float], options: dict[str, Any]
) -> Engine:
    defaults = {
        "application_name": "buildimpact",
        "connect_timeout": str(min(5, math.ceil(wait_seconds))),
        "client_encoding": "utf8",
        # Give up on a server that has vanished without closing the connection.
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "tcp_user_timeout": "30000",
    }
    engine = create_engine(url.set(query={**defaults, **url.query}), **options)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, parameters: Any) -> _Connection:
        connection = _Connection.connect(*arguments, **parameters, autocommit=True, prepare_threshold=None)
        connection.answer_seconds = answer_seconds
        # A prepared statement belongs to one server process. A pooler announces a made-up process id.
        if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
            connection.prepare_threshold = 5
        return connection

    @event.listens_for(engine, "handle_error")
    def reconnect(context: ExceptionContext) -> None:
        # After a failover the old primary may live on as a standby. New connections find the new one.
        if isinstance(context.original_exception, NoAnswer | psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True

    return engine
