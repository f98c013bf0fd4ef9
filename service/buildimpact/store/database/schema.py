"""The schema's version: checking it, and migrating to it."""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select

from buildimpact.errors import UnavailableError
from buildimpact.store.database.connections import Database, without_deadline

# Every migration, oldest first. Listed here so that checking need not load Alembic.
VERSIONS = ("0001", "0002")

# "buildimp", as the key of a PostgreSQL advisory lock.
_UPGRADE_LOCK = int.from_bytes(b"buildimp")
# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()


def check(database: Database) -> None:
    version = _version(database)
    if version != VERSIONS[-1]:
        state = "has an older schema" if version else "has not been set up"
        raise UnavailableError(f"the database {database.name} {state}", hint="Run `buildimpact db upgrade`.")


def upgrade(database: Database) -> bool:
    """Migrate in one transaction, and say whether there was anything to do."""
    # This comes first, so that a newer database is refused before anything is written.
    current = _version(database) == VERSIONS[-1]
    if database.file:
        with database.translating():
            _create_in_wal_mode(database.file, database.wait_seconds)
    if current:
        return False
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "buildimpact.migrations:.")
    with _ALEMBIC, without_deadline(), database.writing() as connection:
        if not database.file:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10min'")
            connection.execute(select(func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
        if _read_version(database, connection) == VERSIONS[-1]:
            return False
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    return True


def _version(database: Database) -> str | None:
    if database.file and not database.file.exists():
        return None
    with database.reading() as connection:
        return _read_version(database, connection)


def _read_version(database: Database, connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if version is not None and version not in VERSIONS:
        raise UnavailableError(
            f"the database {database.name} was written by a newer release of buildimpact, or by another "
            f"program (its schema is {version}; this release knows {VERSIONS[-1]}), and is left untouched",
            hint="Upgrade buildimpact, or name another database.",
        )
    return version


def _create_in_wal_mode(file: Path, wait_seconds: float) -> None:
    """The mode stays with the file. SQLite does not always wait for the lock that changing it needs."""
    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            with closing(sqlite3.connect(file, timeout=wait_seconds)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
