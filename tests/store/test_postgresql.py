"""PostgreSQL as it is deployed: behind PgBouncer, as one of several hosts, and frozen."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from buildimpact.errors import UnavailableError
from buildimpact.model.history.commit import Commit
from buildimpact.store.database.connections import without_deadline, without_waiting
from buildimpact.store.database.urls import parse_url
from buildimpact.store.store import Store
from tests.support.databases import PASSWORD
from tests.support.graphs import recorded_snapshot
from tests.support.server import Process, Server, free_port
from tests.support.tools import missing
from tests.support.uploads import commit_id

SNAPSHOT = recorded_snapshot({"a.c": ["a.h"]})


@pytest.fixture
def pooled_url(postgres, postgres_url):
    """The database through PgBouncer in transaction mode, with two server connections."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    port, settings = free_port(), postgres.folder / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=test password={PASSWORD}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    settings.chmod(0o644)
    pooler = Process([program or missing("PgBouncer is not installed"), settings], {}, user=postgres.user)
    pooler.wait_for_log("process up")
    yield postgres_url.replace(f":{postgres.port}/", f":{port}/")
    pooler.kill()


def test_migrating_writing_and_reading_work_through_a_transaction_pooler(pooled_url):
    def use(project):
        for number in range(8):
            store.put(project, "default", Commit(id=commit_id(number)), SNAPSHOT)
            assert store.revision(project, "default")
        return store.commits(project, "default")[0]

    with Store(pooled_url) as store, ThreadPoolExecutor(4) as pool:
        store.upgrade()

        assert list(pool.map(use, "abcd")) == [8] * 4


def test_a_lock_timeout_holds_behind_a_pooler_and_reaches_none_of_its_other_clients(pooled_url, migrated):
    import psycopg

    with Store(pooled_url, wait_seconds=0.2) as store, psycopg.connect(pooled_url) as other:
        store.check()
        assert other.execute("SHOW lock_timeout").fetchone() == ("0",)
        other.execute("LOCK TABLE projects")

        with pytest.raises(UnavailableError, match="is busy"):
            store.projects()


def test_a_url_with_several_hosts_reaches_the_one_that_answers(postgres, postgres_url, migrated):
    url = postgres_url.replace("@", f"@127.0.0.1:{free_port()},") + "?target_session_attrs=read-write"

    with Store(url) as store:
        assert store.projects() == []
        assert str(postgres.port) in store.database.name
        assert PASSWORD not in store.database.name


@pytest.mark.parametrize(
    ("url", "hosts", "ports"),
    [
        ("postgres://u:p,%40q@one:5433,two/db", "one,two", "5433,5432"),
        ("postgresql://[2001:db8::1]:1,[::1]/db?sslmode=require", "2001:db8::1,::1", "1,5432"),
        ("postgresql://u@%2Frun%2Fpostgresql/db", "/run/postgresql", "5432"),
        ("postgresql://one,two/db?port=7,8", "one,two", "7,8"),
    ],
)
def test_hosts_are_read_as_libpq_reads_them(url, hosts, ports):
    parsed = parse_url(url)

    assert (parsed.query["host"], parsed.query["port"], parsed.database) == (hosts, ports, "db")


def test_a_comma_in_a_password_names_no_host():
    assert parse_url("postgresql://u:a,b/c@one/db").password == "a,b/c"


def test_connections_to_a_primary_that_became_read_only_are_replaced(store_on_postgres):
    store = store_on_postgres
    with store.database.writing() as connection:
        connection.exec_driver_sql("SET default_transaction_read_only = on")

    with pytest.raises(UnavailableError, match="read-only"):
        store.tokens.create(None, "admin")

    assert store.tokens.create(None, "admin")


@pytest.fixture
def store_on_postgres(postgres_url, migrated):
    with Store(postgres_url, wait_seconds=0.1) as store:
        yield store


@contextmanager
def stopped(*processes):
    for pid in processes:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in processes:
            os.kill(pid, signal.SIGCONT)


def frozen(store):
    """Stop the server process behind the store's one connection."""
    with store.database.reading() as connection:
        return stopped(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())


@pytest.mark.parametrize("ask", [Store.projects, lambda store: store.revision("engine", "default")])
def test_a_frozen_server_is_given_up_on(store_on_postgres, ask):
    with frozen(store_on_postgres):
        with pytest.raises(UnavailableError, match="has not answered"):
            ask(store_on_postgres)

        assert not ask(store_on_postgres)


def test_on_a_frozen_server_the_probes_answer_and_readiness_comes_back(postgres_url):
    import psycopg

    env = {"BUILDIMPACT_WORKERS": 1, "BUILDIMPACT_DATABASE_WAIT_SECONDS": 1}
    with Server(postgres_url, env=env) as server, psycopg.connect(postgres_url) as connection:
        ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'buildimpact' AND datname = %s"
        backends = [pid for (pid,) in connection.execute(ours, [connection.info.dbname])]
        with stopped(*backends):
            statuses = [server.request("GET", each, timeout=10).status for each in ("/readyz", "/healthz")]

        assert statuses == [503, 200]
        assert server.request("GET", "/readyz").status == 200


def test_upkeep_may_take_longer_than_a_request(store_on_postgres):
    with without_deadline(), store_on_postgres.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(2.4)").scalar() == 1


def test_waiting_writers_leave_connections_for_readers(database_url, migrated):
    with Store(database_url, wait_seconds=60, pool_size=2) as store, ThreadPoolExecutor(3) as pool:
        with store.database.writing():
            writes = [pool.submit(store.tokens.create, None, "admin") for _ in range(3)]
            time.sleep(0.1)

            assert store.tokens.list() == []
            with without_waiting(), pytest.raises(UnavailableError, match="is busy"):
                store.tokens.create(None, "admin")

        assert len({each.result() for each in writes}) == 3
