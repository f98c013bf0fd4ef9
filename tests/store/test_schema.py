import multiprocessing
import os
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from buildimpact.errors import InputError, UnavailableError
from buildimpact.store.database import schema, tables
from buildimpact.store.store import Store
from tests.store.stored import execute, loaded, put, rows, version
from tests.support.databases import PASSWORD
from tests.support.tools import buildimpact


def test_models_and_migrations_agree(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_the_known_versions_are_those_of_the_migrations():
    config = Config()
    config.set_main_option("script_location", "buildimpact.migrations:.")
    newest_first = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(newest_first)) == schema.VERSIONS


def test_only_sqlite_is_upgraded_unasked(database_url):
    with Store(database_url) as store:
        with pytest.raises(UnavailableError, match="db upgrade"):
            store.check() if store.is_sqlite else store.prepare()
        store.prepare() if store.is_sqlite else store.upgrade()
        store.check()
        assert not store.upgrade()


def test_sqlite_runs_in_wal_mode_under_any_file_name(tmp_path):
    with Store(f"sqlite:///{tmp_path}/é #1.db") as store:
        store.upgrade()
        assert store.database.lookup("PRAGMA journal_mode") == ("wal",)
    assert os.listdir(tmp_path) == ["é #1.db"]


def test_several_processes_can_upgrade_at_once(database_url):
    context = multiprocessing.get_context("fork")
    barrier, upgraded = context.Barrier(6), context.SimpleQueue()

    def start():
        with Store(database_url) as store:
            barrier.wait()
            upgraded.put(store.upgrade())
            store.check()

    processes = [context.Process(target=start) for _ in range(6)]
    for action in ("start", "join"):
        for process in processes:
            getattr(process, action)()

    assert [process.exitcode for process in processes] == [0] * 6
    assert sum(upgraded.get() for _ in processes) == 1


def test_a_newer_database_is_refused_and_keeps_its_rows(store):
    put(store, "a")
    execute(store, "UPDATE alembic_version SET version_num = '9999'")
    before = [rows(store, table) for table in tables.metadata.sorted_tables]

    for attempt in (store.check, store.upgrade, store.prepare):
        with pytest.raises(UnavailableError, match="newer release"):
            attempt()

    assert [rows(store, table) for table in tables.metadata.sorted_tables] == before


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_no_command_changes_a_byte_of_a_newer_sqlite_file(sqlite_url, journal):
    env = {"BUILDIMPACT_DATABASE_URL": sqlite_url}
    with Store(sqlite_url) as store:
        store.upgrade()
        execute(store, "UPDATE alembic_version SET version_num = '9999'")
        store.database.lookup(f"PRAGMA journal_mode = {journal}")
    folder = store.database.file.parent
    before = {path: path.read_bytes() for path in folder.iterdir()}

    for command in ("db upgrade", "db prune --older-than 0", "token create --scope admin"):
        done = buildimpact(*command.split(), env=env)
        assert (done.returncode, done.stdout) == (2, "")
        assert "newer release" in done.stderr

    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_file_that_is_no_database_is_refused_untouched():
    Path("notes.txt").write_text("Not a database.\n" * 99)
    with (
        Store("sqlite:///notes.txt") as store,
        pytest.raises(UnavailableError, match=r"notes\.txt.*not a database"),
    ):
        store.prepare()
    assert Path("notes.txt").read_text() == "Not a database.\n" * 99


def test_a_damaged_row_is_an_error_and_never_another_snapshot(store):
    put(store, "a", version(0))
    with store.database.writing() as connection:
        data = rows(store, tables.graphs)[0].data
        connection.execute(tables.graphs.update().values(data=data[:30] + b"?" + data[31:]))
    with pytest.raises(UnavailableError, match="backup"):
        loaded(store, "a")


def test_the_short_postgres_scheme_works(postgres_url):
    with Store(postgres_url.replace("postgresql:", "postgres:")) as store:
        assert store.upgrade()


@pytest.mark.parametrize(
    "url",
    [
        "history.db",
        "sqlite://",
        f"mysql://me:{PASSWORD}@host.invalid/db",
        f"postgresql://me:a@{PASSWORD}@host.invalid/db",
        f"postgresql://me:{PASSWORD}/db",
    ],
)
def test_an_unusable_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="BUILDIMPACT_DATABASE_URL") as refusal:
        Store(url)
    assert PASSWORD not in str(refusal.value)


def test_a_refused_login_does_not_show_the_password(postgres):
    with Store(postgres.url("absent")) as store, pytest.raises(UnavailableError, match="absent") as refusal:
        store.check()
    assert PASSWORD not in str(refusal.value)


def test_a_missing_driver_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"pip install 'psycopg\[binary\]'"):
        Store("postgresql://host.invalid/db")
