import contextlib
import itertools
import multiprocessing
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from buildimpact.errors import NotFoundError, UnavailableError
from buildimpact.store import projects
from buildimpact.store.store import Store
from tests.store.stored import assert_tidy, loaded, put, version

FORK = multiprocessing.get_context("fork")


def timed(number):
    return version(number, seconds={"a.c": float(number)})


def assert_whole(store):
    """Each commit has the graph and the timings that its subject names."""
    for stored in store.commits("p", "v")[1]:
        assert store.load(stored) == timed(int(stored.commit.subject))
    assert_tidy(store)


def churn(url, client):
    """Upload, replace and delete commits that all clients share, and one of the client's own."""
    chance = random.Random(client)
    with Store(url, cache_bytes=0, wait_seconds=60) as store:
        for _ in range(3):
            name, number = chance.randrange(6), chance.randrange(50)
            put(store, f"c{name}", timed(number), parent=f"c{name - 1}", subject=str(number))
            put(store, f"own{client}", timed(number), parent=f"c{name}", subject=str(number))
            with contextlib.suppress(NotFoundError):
                store.delete("p", "v", f"c{chance.randrange(6)}")
            assert loaded(store, f"own{client}") == timed(number)
            with contextlib.suppress(NotFoundError):
                snapshot = loaded(store, f"c{chance.randrange(6)}")
                assert snapshot == timed(int(snapshot.seconds["a.c"]))


def test_16_clients_upload_replace_and_delete_related_commits_at_once(store, database_url):
    with FORK.Pool(16) as pool:
        pool.starmap(churn, [(database_url, client) for client in range(16)], chunksize=1)

    assert {f"own{client}" for client in range(16)} <= store.recorded_ids("p", "v")
    assert_whole(store)


def test_threads_that_share_a_store_and_send_one_commit_create_it_once(store):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda _: put(store, "a", timed(1), subject="1"), range(16)))

    assert len({stored.revision for stored in answers}) == 1
    assert_whole(store)


def test_killing_a_writer_loses_no_acknowledged_upload_and_leaves_none_half_stored(store):
    def upload(acknowledge, start):
        for number in itertools.count(start):
            put(store, f"c{number}", timed(number), parent=f"c{number - 1}", subject=str(number))
            acknowledge.send(f"c{number}")
            put(store, "replaced", timed(number + 1), parent=f"c{number}", subject=str(number + 1))

    acknowledged = set()
    for attempt in range(8):
        answers, acknowledge = FORK.Pipe(duplex=False)
        # The child inherits a store that has been used, as under a preloading server.
        writer = FORK.Process(target=upload, args=(acknowledge, attempt * 1000))
        writer.start()
        acknowledge.close()
        acknowledged.add(answers.recv())
        time.sleep(attempt * 0.007)
        writer.kill()
        writer.join()
        with contextlib.suppress(EOFError):
            while True:
                acknowledged.add(answers.recv())
        assert acknowledged <= store.recorded_ids("p", "v")
    assert_whole(store)


def test_a_full_disk_refuses_the_upload_and_harms_nothing(sqlite_url):
    answers, answer = FORK.Pipe(duplex=False)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
        for number in range(1000):
            try:
                put(store, f"c{number}", timed(number), subject=str(number))
            except UnavailableError as error:
                answer.send((number, str(error)))
                return

    with Store(sqlite_url) as store:
        store.upgrade()
        writer = FORK.Process(target=fill)
        writer.start()
        answer.close()
        stored, message = answers.recv()
        writer.join()

        assert "Make room" in message
        assert stored and store.recorded_ids("p", "v") == {f"c{number}" for number in range(stored)}
        put(store, "later", timed(1), subject="1")
        assert_whole(store)


def test_a_busy_database_refuses_writes_after_the_wait_and_still_reads(store, database_url):
    put(store, "a")
    with Store(database_url, wait_seconds=0.2) as impatient:
        with store.database.writing() as connection:
            projects.lock(connection, "p")
            with pytest.raises(UnavailableError, match="busy"):
                put(impatient, "b")
            assert loaded(impatient, "a") == version(0)
        assert put(impatient, "b").commit.id == "b"


def test_an_absent_sqlite_file_is_unavailable_and_is_not_created(tmp_path):
    with Store(f"sqlite:///{tmp_path}/gone.db") as store:
        for attempt in (store.projects, lambda: store.revision("p", "v"), lambda: put(store, "a")):
            with pytest.raises(UnavailableError, match=r"gone\.db"):
                attempt()
    assert list(tmp_path.iterdir()) == []


def test_a_postgresql_crash_is_unavailable_while_it_lasts_and_loses_nothing(postgres, postgres_url):
    with Store(postgres_url) as store:
        store.upgrade()
        put(store, "a", timed(1), subject="1")
        with pytest.raises(UnavailableError), store.database.writing() as connection:
            connection.exec_driver_sql("DELETE FROM timings")
            postgres.stop()
        try:
            for attempt in (lambda: store.revision("p", "v"), lambda: put(store, "b")):
                with pytest.raises(UnavailableError):
                    attempt()
        finally:
            postgres.start()

        assert store.recorded_ids("p", "v") == {"a"}
        assert_whole(store)


def test_the_first_calls_after_a_postgresql_restart_succeed(postgres, postgres_url):
    with Store(postgres_url) as reader, Store(postgres_url) as writer:
        writer.upgrade()
        put(writer, "a")
        with reader.database.reading(), reader.database.reading():
            revision = reader.revision("p", "v")

        postgres.restart()

        assert reader.revision("p", "v") == revision
        assert put(writer, "b").commit.id == "b"
