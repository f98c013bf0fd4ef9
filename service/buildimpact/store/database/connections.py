"""Connections and transactions, and what differs between SQLite and PostgreSQL."""

import math
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, Insert, QueuePool, Table, create_engine, exc

from buildimpact.errors import InputError, UnavailableError
from buildimpact.model.codec.framing import DamagedError, NewerFormatError
from buildimpact.store.database.tables import storable
from buildimpact.store.database.urls import parse_url, server_name, unreadable_url

T = TypeVar("T")

# Connections beyond these are closed again when they fall idle.
_MOST_IDLE = 8
# A server that is alive reports a lock's timeout itself, so it gets this much longer to answer.
_GRACE_SECONDS = 2
_BRIEF_SECONDS = 0.05

_brief = ContextVar("brief", default=False)
_unhurried = ContextVar("unhurried", default=False)


def without_waiting() -> AbstractContextManager[None]:
    """Within this, a write fails at once if the database is busy. For writes that a read can do without."""
    return _switched_on(_brief)


def without_deadline() -> AbstractContextManager[None]:
    """Within this, a statement may run for any time. For migrations and other upkeep."""
    return _switched_on(_unhurried)


@contextmanager
def _switched_on(switch: ContextVar[bool]) -> Iterator[None]:
    token = switch.set(True)
    try:
        yield
    finally:
        switch.reset(token)


class Database:
    """Opens nothing until first used. `wait_seconds` bounds each wait for a lock, connection or answer."""

    def __init__(self, url: str, wait_seconds: float, pool_size: int) -> None:
        parsed = parse_url(url)
        self.wait_seconds = wait_seconds
        # Writers that wait for a lock each hold a connection, and must leave some for the readers.
        self._writers = threading.Semaphore(pool_size // 2)
        # The pool runs in autocommit mode and transactions are begun by hand: the sqlite3 module would begin
        # them too late, and a lone query then needs no second round trip.
        options = {
            "isolation_level": "AUTOCOMMIT",
            "poolclass": QueuePool,
            "pool_size": min(pool_size, _MOST_IDLE),
            "max_overflow": max(pool_size - _MOST_IDLE, 0),
            "pool_timeout": wait_seconds,
            "pool_use_lifo": True,
            "hide_parameters": True,
        }
        self.file: Path | None = None
        if parsed.get_backend_name() == "sqlite":
            self.file = Path(parsed.database or "").expanduser().absolute()
            self.name = str(self.file)
            self._engine = _sqlite_engine(self.file, wait_seconds, options)
        else:
            self.name = server_name(parsed)
            self._engine = _postgresql_engine(parsed, wait_seconds, options)
        self._driver_error: type[Exception] = self._engine.dialect.loaded_dbapi.Error
        _close_around_forks(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction in which all queries see one state of the database."""
        return self._transaction("DEFERRED" if self.file else "ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if not self._writers.acquire(timeout=self._lock_seconds()):
            raise self._busy()
        try:
            # SQLite cannot wait for the write lock once a transaction has read, so it is taken at the start.
            with self._transaction("IMMEDIATE" if self.file else "ISOLATION LEVEL READ COMMITTED") as begun:
                yield begun
        finally:
            self._writers.release()

    def _lock_seconds(self) -> float:
        return _BRIEF_SECONDS if _brief.get() else self.wait_seconds

    def lookup(self, sql: str, *values: str) -> Sequence[Any] | None:
        """One row, straight from the driver, for the queries that every request makes. `?` marks a value."""
        sql = sql if self.file else sql.replace("?", "%s")
        values = tuple(map(storable, values))
        try:
            pooled = self._engine.raw_connection()
        except (self._driver_error, exc.SQLAlchemyError) as error:
            raise self._unavailable(error) from None
        try:
            rows = pooled.driver_connection.execute(sql, values).fetchall()  # type: ignore[union-attr]
        except self._driver_error as error:
            pooled.invalidate(error)
            if isinstance(error, TimeoutError):
                raise self._unavailable(error) from None
        else:
            return rows[0] if rows else None
        finally:
            pooled.close()
        with self.reading() as connection:
            return connection.exec_driver_sql(sql, values).first()

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Connection]:
        with self.translating(), self._begun(mode) as connection:
            yield connection
            connection.exec_driver_sql("COMMIT")

    def _begun(self, mode: str, *, retry: bool = True) -> Connection:
        milliseconds = math.ceil(self._lock_seconds() * 1000)
        connection = self._engine.connect()
        try:
            if self.file:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}")
                connection.exec_driver_sql(f"BEGIN {mode}")
            else:
                # Recursive queries get such wild estimates that compiling them takes longer than running.
                limits = f"SET LOCAL lock_timeout = {milliseconds}; SET LOCAL jit = off"
                connection.exec_driver_sql(f"BEGIN {mode}; {limits}")
        except BaseException as error:
            connection.close()
            # A restart leaves dead connections in the pool, and finding one discards them all.
            dead = isinstance(error, exc.DBAPIError) and error.connection_invalidated
            if retry and dead and not isinstance(error.__cause__, TimeoutError):
                return self._begun(mode, retry=False)
            raise
        return connection

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turn the driver's failures into ours. Their causes are dropped, since they may quote the URL."""
        try:
            yield
        except (exc.IntegrityError, sqlite3.IntegrityError):
            raise
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error) as error:
            raise self._unavailable(error) from None
        except DamagedError as error:
            newer = isinstance(error, NewerFormatError)
            raise UnavailableError(
                f"the database {self.name} holds a record that cannot be read: {error}",
                hint="Upgrade buildimpact." if newer else "Restore the database from a backup.",
            ) from error

    def _busy(self) -> UnavailableError:
        return UnavailableError(f"the database {self.name} is busy", hint="Try again shortly.")

    def _unavailable(self, error: Exception) -> UnavailableError:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        if password := self._engine.url.password:
            cause = cause.replace(password, "***")
        if isinstance(error, exc.TimeoutError) or "locked" in cause or "lock timeout" in cause:
            return self._busy()
        if "full" in cause or "No space" in cause or "I/O error" in cause:
            hint = "Make room on its disk, then try again."
        elif "no such table" in cause or ("relation" in cause and "does not exist" in cause):
            hint = "Run `buildimpact db upgrade`."
        elif self.file:
            hint = "Check that the file is a buildimpact database, and that it and its folder are writable."
        else:
            hint = "Check that the server is running and that the database's URL is right, then try again."
        return UnavailableError(f"the database {self.name} cannot be used: {cause}", hint=hint)


def insert_missing(connection: Connection, table: Table) -> Insert:
    """An INSERT that passes over rows which are already there."""
    if connection.dialect.name == "sqlite":
        return table.insert().prefix_with("OR IGNORE")
    from sqlalchemy.dialects.postgresql import insert

    return insert(table).on_conflict_do_nothing()


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Slices short enough for one statement's parameters."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _sqlite_engine(file: Path, wait_seconds: float, options: dict[str, Any]) -> Engine:
    def connect() -> sqlite3.Connection:
        # Only an upgrade creates the file. None of these pragmas writes to it.
        uri = f"{file.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, uri=True, timeout=wait_seconds, check_same_thread=False)
        for pragma in ("foreign_keys = ON", "synchronous = FULL", f"journal_size_limit = {64 << 20}"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, **options)


def _postgresql_engine(url: URL, wait_seconds: float, options: dict[str, Any]) -> Engine:
    def answer_seconds() -> float:
        return math.inf if _unhurried.get() else wait_seconds + _GRACE_SECONDS

    try:
        from buildimpact.store.database.postgresql import postgresql_engine

        return postgresql_engine(url, wait_seconds, answer_seconds, options)
    except ImportError as error:
        raise InputError(
            "PostgreSQL needs the psycopg driver, which is not installed",
            hint="Run: pip install 'psycopg[binary]'",
        ) from error
    except (exc.ArgumentError, ValueError):
        raise unreadable_url() from None


def _close_around_forks(engine: Engine) -> None:
    """A child must not share a socket, and even an idle SQLite handle makes it believe it holds locks."""
    if not hasattr(os, "register_at_fork"):
        return
    reference = weakref.ref(engine)

    def dispose(*, close: bool) -> None:
        if alive := reference():
            alive.dispose(close=close)

    os.register_at_fork(before=lambda: dispose(close=True), after_in_child=lambda: dispose(close=False))
