"""Upload number n of any commit has n units and edits a header that all of them read."""

import itertools
import random
import resource
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from urllib3.exceptions import HTTPError

from tests.support.server import Server, wait_for
from tests.support.uploads import API, commit_id, commit_path, form, sized_project


def put(server, label, units):
    fields = form(sized_project(units), parent=commit_id(label - 1), changed="common.h", subject=str(units))
    return server.request("PUT", commit_path(label), fields=fields)


def stored_units(server):
    """Each listed commit's units, once its row, its fields and its snapshot are seen to be of one upload."""
    found = {}
    for row in server.request("GET", f"{API}/engine/commits?limit=0").json()["commits"]:
        report = server.request("GET", f"{API}/engine/commits/{row['commit']}/report").json()
        units = found[row["commit"]] = int(row["subject"])
        assert (row["total_units"], report["total_pairs"], report["rebuild"]["units"]) == (
            units,
            2 * units,
            units,
        )
    return found


def assert_unavailable(response):
    assert (response.status, response.json()["status"]) == (503, 503), response.data
    assert int(response.headers["Retry-After"]) > 0


@contextmanager
def uploading(server, acknowledged):
    """Four clients upload new commits, each until its first failure. Gives those failures."""

    def client(_number):
        for label in labels:
            try:
                response = put(server, label, 1 + label % 40)
            except HTTPError as error:
                return error
            if response.status != 201:
                return response
            acknowledged[commit_id(label)] = 1 + label % 40
        return None

    labels = iter(range(1, 2000))
    with ThreadPoolExecutor(4) as pool:
        failures = pool.map(client, range(4))
        wait_for(lambda: len(acknowledged) >= 8)
        yield failures


def test_after_kill_9_every_acknowledged_upload_is_there_and_none_is_half_stored(database_url):
    acknowledged = {}
    with Server(database_url, "--no-auth") as server, uploading(server, acknowledged) as failures:
        server.kill()
        assert all(isinstance(each, HTTPError) for each in failures)

    with Server(database_url, "--no-auth") as server:
        assert acknowledged.items() <= stored_units(server).items()


def test_a_postgresql_restart_gives_503_and_loses_no_acknowledged_upload(postgres, postgres_url):
    acknowledged = {}
    with Server(postgres_url, "--no-auth") as server:
        with uploading(server, acknowledged) as failures:
            postgres.stop()
            try:
                refused = [
                    *failures,
                    *(server.request("GET", each) for each in ("/readyz", commit_path(1, "report"))),
                ]
                alive = server.request("GET", "/healthz")
            finally:
                postgres.start()

        for response in refused:
            assert_unavailable(response)
            assert b"127.0.0.1" not in response.data
        assert alive.status == 200
        assert acknowledged.items() <= stored_units(server).items()
        assert put(server, 5000, 3).status == 201


def test_a_locked_database_gives_writers_503_and_keeps_serving_readers(start):
    service = start(database_wait_seconds=0.1).with_history()
    # The next reader of commit 2's figures computes them anew, and would like to save them.
    service.upload(1, sized_project(2))
    with closing(sqlite3.connect(service.store.database.file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        refused, read = service.upload(3), service.get(f"{API}/engine/commits")

    assert (refused.status_code, "Retry-After" in refused.headers, read.status_code) == (503, True, 200)
    assert service.upload(3).status_code == 201


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_gives_503_until_there_is_room_and_loses_nothing(sqlite_url):
    """No file of the server may grow past a size, which fails its writes as a full disk does."""
    with Server(sqlite_url, "--no-auth", env={"BUILDIMPACT_WORKERS": 1}) as server:
        [worker] = server.workers(1)
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
        responses = (put(server, label, label) for label in range(1, 200))
        taken = len(list(itertools.takewhile(lambda each: each.status == 201, responses)))

        assert_unavailable(put(server, 500, 30))
        assert_unavailable(server.request("PUT", commit_path(501), fields=form(bytes(8 << 20))))
        assert server.request("GET", commit_path(1, "report")).status == 200
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert {commit_id(n): n for n in range(1, taken + 1)}.items() <= stored_units(server).items()
        assert put(server, 500, 30).status == 201


def test_postgresql_running_out_of_room_within_an_upload_gives_503_and_keeps_the_old_snapshot(
    postgres_url, start
):
    import psycopg

    service = start(postgres_url).with_history()
    before = service.get(commit_path(2, "report")).data
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("""
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
            CREATE TRIGGER no_room AFTER INSERT OR UPDATE ON commits EXECUTE FUNCTION no_room()
        """)

    assert [service.upload(label, sized_project(9)).status_code for label in (2, 3)] == [503, 503]
    assert (start(postgres_url).get(commit_path(2, "report")).data, len(service.commits())) == (before, 2)


def test_16_clients_upload_replace_delete_and_read_related_commits_at_once(database_url):
    """Each client writes one commit of a chain, so its neighbours keep changing its base under it."""

    def client(label):
        chance, units = random.Random(label), None
        for _ in range(4):
            if units and chance.random() < 0.3:
                assert server.request("DELETE", commit_path(label)).status == 204
                units = None
            else:
                status, units = 200 if units else 201, chance.randint(1, 30)
                response = put(server, label, units)
                assert (response.status, response.json().get("total_units")) == (status, units), response.data
            address = chance.choice(
                [commit_path(label - 1, "report"), f"{API}/engine/commits", f"{API}/engine/hotspots"]
            )
            read = server.request("GET", address)
            assert read.status == 200 or (read.status == 404 and "report" in address), read.data
        return commit_id(label), units

    with Server(database_url, "--no-auth") as server, ThreadPoolExecutor(16) as pool:
        last = dict(pool.map(client, range(1, 17)))

        assert stored_units(server) == {commit: units for commit, units in last.items() if units}
