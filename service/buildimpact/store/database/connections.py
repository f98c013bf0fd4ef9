"""Connections and transactions, and what differs between SQLite and PostgreSQL."""

import math
import os
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, Insert, QueuePool, Table, create_engine, event, exc, make_url

from buildimpact.errors import InputError, UnavailableError
from buildimpact.model.codec.framing import DamagedError, NewerFormatError
from buildimpact.store.database.tables import storable

T = TypeVar("T")

_URL_HINT = (
    "Set BUILDIMPACT_DATABASE_URL to sqlite:////path/to/file.db or postgresql://user:password@host/name, "
    "with any special characters percent-encoded."
)
# The pool runs in autocommit mode and transactions are begun by hand: the sqlite3 module would begin them
# too late, and a lone query then needs no second round trip.
_ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "poolclass": QueuePool,
    "pool_size": 8,
    "max_overflow": 24,
    "pool_use_lifo": True,
    "hide_parameters": True,
}


class Database:
    """Opens nothing until first used. No wait for a lock or a connection outlasts `wait_seconds`."""

    def __init__(self, url: str, wait_seconds: float) -> None:
        parsed = _parse(url)
        self.wait_seconds = wait_seconds
        self.file: Path | None = None
        if parsed.get_backend_name() == "sqlite":
            self.file = Path(parsed.database or "").expanduser().absolute()
            self.name = str(self.file)
            self._engine = _sqlite_engine(self.file, wait_seconds)
        else:
            self.name = str(URL.create("postgresql", None, None, parsed.host, parsed.port, parsed.database))
            self._engine = _postgresql_engine(parsed, wait_seconds)
        self._driver_error: type[Exception] = self._engine.dialect.loaded_dbapi.Error
        _close_around_forks(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction in which all queries see one state of the database."""
        return self._transaction("BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def writing(self) -> AbstractContextManager[Connection]:
        # SQLite cannot wait for the write lock once a transaction has read, so it is taken at the start.
        return self._transaction("BEGIN IMMEDIATE" if self.file else "BEGIN ISOLATION LEVEL READ COMMITTED")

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
        else:
            return rows[0] if rows else None
        finally:
            pooled.close()
        with self.reading() as connection:
            return connection.exec_driver_sql(sql, values).first()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.translating(), self._begun(begin) as connection:
            yield connection
            connection.exec_driver_sql("COMMIT")

    def _begun(self, begin: str, *, retry: bool = True) -> Connection:
        connection = self._engine.connect()
        try:
            connection.exec_driver_sql(begin)
        except BaseException as error:
            connection.close()
            # A restart leaves dead connections in the pool, and finding one discards them all.
            if retry and isinstance(error, exc.DBAPIError) and error.connection_invalidated:
                return self._begun(begin, retry=False)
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

    def _unavailable(self, error: Exception) -> UnavailableError:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        if password := self._engine.url.password:
            cause = cause.replace(password, "***")
        if isinstance(error, exc.TimeoutError) or "locked" in cause or "lock timeout" in cause:
            return UnavailableError(f"the database {self.name} is busy", hint="Try again shortly.")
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


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url.strip())
    except (exc.ArgumentError, ValueError):
        raise InputError("the database's URL cannot be read", hint=_URL_HINT) from None
    backend = parsed.get_backend_name().lower()
    if backend in ("postgres", "postgresql"):
        # What follows a bare @ in a password would be taken for the host, and shown as that.
        if "@" in (parsed.host or "") + (parsed.database or ""):
            raise InputError("the database's URL holds more than one @", hint=_URL_HINT)
        return parsed.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"{backend} databases are not supported", hint=_URL_HINT)
    if parsed.host or parsed.database in (None, "", ":memory:"):
        raise InputError("the SQLite URL names no file", hint=_URL_HINT)
    return parsed.set(drivername="sqlite")


def _sqlite_engine(file: Path, wait_seconds: float) -> Engine:
    def connect() -> sqlite3.Connection:
        # Only an upgrade creates the file. None of these pragmas writes to it.
        uri = f"{file.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, uri=True, timeout=wait_seconds, check_same_thread=False)
        for pragma in ("foreign_keys = ON", "synchronous = FULL", f"journal_size_limit = {64 << 20}"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, pool_timeout=wait_seconds, **_ENGINE_OPTIONS)


def _postgresql_engine(url: URL, wait_seconds: float) -> Engine:
    milliseconds = math.ceil(wait_seconds * 1000)
    defaults = {
        "application_name": "buildimpact",
        "connect_timeout": str(min(5, math.ceil(wait_seconds))),
        "client_encoding": "utf8",
        # Give up on a server that has vanished without closing the connection.
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "tcp_user_timeout": "30000",
    }
    try:
        url = url.set(query={**defaults, **url.query})
        engine = create_engine(url, pool_timeout=wait_seconds, **_ENGINE_OPTIONS)
    except ImportError as error:
        raise InputError(
            "PostgreSQL needs the psycopg driver, which is not installed",
            hint="Run: pip install 'psycopg[binary]'",
        ) from error
    except (exc.ArgumentError, ValueError):
        raise InputError("the database's URL cannot be read", hint=_URL_HINT) from None

    @event.listens_for(engine, "connect")
    def limit_waits(connection: Any, _record: object) -> None:
        # Recursive queries get estimates so wild that compiling them would take longer than running them.
        connection.execute(f"SET lock_timeout = {milliseconds}; SET jit = off")
        connection.commit()

    return engine


def _close_around_forks(engine: Engine) -> None:
    """A child must not share a socket, and even an idle SQLite handle makes it believe it holds locks."""
    if not hasattr(os, "register_at_fork"):
        return
    reference = weakref.ref(engine)

    def dispose(*, close: bool) -> None:
        if alive := reference():
            alive.dispose(close=close)

    os.register_at_fork(before=lambda: dispose(close=True), after_in_child=lambda: dispose(close=False))
