"""No request holds up another. A helper process that is stopped stands for an analysis that takes long."""

import os
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest

from buildimpact.web import turns
from buildimpact.web.context import EXTENSION
from buildimpact.workflows.stored import catalog
from tests.support.server import Server, wait_for
from tests.support.uploads import API, commit_id, commit_path, form, sized_project

BROWSER = {"Accept": "text/html"}
LATER = {"Prefer": "respond-async"}
# 500 units over a chain of 450 headers: enough pairs for its questions to go to a helper.
LARGE = {f"h{n}.h": f'#include "h{n + 1}.h"\n' for n in range(449)} | {"h449.h": ""}
LARGE |= {f"u{n}.c": '#include "h0.h"\n' for n in range(500)}
CUTS = commit_path(1, "cuts", "large")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('isolation') / 'a.db'}"
    settings = {"WORKERS": 1, "THREADS": 2, "ASYNC_UPLOAD_BYTES": 5000, "JOB_LEASE_SECONDS": 2}
    env = {f"BUILDIMPACT_{name}": value for name, value in settings.items()}
    with Server(database, "--no-auth", env=env) as server:
        assert server.request("PUT", commit_path(1), fields=form()).status == 201
        assert server.request("PUT", commit_path(1, project="large"), fields=form(LARGE)).status == 201
        yield server


@contextmanager
def helpers_stopped(server):
    """Gives their process ids. One of them is the one that answers the large project's cuts."""
    assert server.request("GET", f"{CUTS}?offset={len(server.log)}").status == 200
    stopped = []
    for pid in (event["helper"] for event in server.events() if "helper" in event):
        try:
            os.kill(pid, signal.SIGSTOP)
        except ProcessLookupError:
            continue
        stopped.append(pid)
    try:
        yield stopped
    finally:
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)


def collect(server, accepted):
    def finished():
        response = server.request("GET", accepted.headers["Location"])
        return response.status != 202 and response

    assert accepted.status == 202, accepted.data
    return wait_for(finished)


def test_clients_that_wait_for_cuts_hold_up_no_probe_no_other_project_and_no_other_route(server):
    others = ("/healthz", "/readyz", commit_path(1, "cuts"), commit_path(1, "report", "large"))
    with ThreadPoolExecutor(12) as pool, helpers_stopped(server):
        waiting = [pool.submit(server.request, "GET", f"{CUTS}?limit=1") for _ in range(12)]

        assert [server.request("GET", each, timeout=20).status for each in others * 3] == [200] * 12
        assert not any(each.done() for each in waiting)

    best = [each.result().json()["cuts"][0] for each in waiting]
    assert {(cut["from"], cut["pairs_saved"]) for cut in best} == {("h0.h", 449 * 500)}


def test_an_upload_does_not_wait_for_analyses_that_use_all_of_its_projects_helpers(server):
    what_if = partial(server.request, "POST", commit_path(1, "what-if", "large"))
    assert what_if(json={"remove": [{"from": "h1.h", "to": "h2.h"}]}).status == 200
    upload = commit_path(1, project="large") + "?variant=other"

    with helpers_stopped(server):
        cuts = server.request("GET", f"{CUTS}?limit=3", headers=LATER)
        effect = what_if(json={"remove": [{"from": "h2.h", "to": "h3.h"}]}, headers=LATER)

        assert server.request("PUT", upload, fields=form(LARGE), timeout=60).status == 201

    assert [collect(server, each).status for each in (cuts, effect)] == [200, 200]


def test_a_page_says_that_its_analysis_is_running_and_later_shows_it(server):
    def page():
        return server.request("GET", f"/projects/large/cuts?plan=1&commit={commit_id(1)}", headers=BROWSER)

    with helpers_stopped(server):
        early = page()

    assert (early.status, early.headers["Refresh"], b"still running" in early.data) == (202, "1", True)
    assert b"224,500" in wait_for(lambda: (later := page()).status == 200 and later).data


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "cuts?plan=2&format=markdown", None),
        ("POST", "what-if?limit=2", {"remove": [{"from": "h9.h", "to": "h10.h"}]}),
    ],
)
def test_without_a_broker_a_job_ends_in_the_answer_that_waiting_gives(server, method, path, body):
    path = commit_path(1, path, "large")

    later = collect(server, server.request(method, path, headers=LATER, json=body))

    assert (later.status, later.data) == (200, server.request(method, path, json=body).data)


def test_a_helpers_refusal_reaches_the_client(server):
    unknown = {"remove": [{"from": "absent.h", "to": "h1.h"}]}
    depfile = [("file", ("a.o.d", "a.o: a.c" + " a.h" * 2000 + "\n"))]

    asked = server.request("POST", commit_path(1, "what-if", "large"), json=unknown)
    replaced = server.request("PUT", commit_path(1, project="large"), fields=depfile)

    assert (asked.status, "absent.h" in asked.json()["detail"]) == (404, True)
    assert (replaced.status, "replace" in replaced.json()["hint"]) == (409, True)


def test_a_job_outlives_its_killed_helper(server):
    with helpers_stopped(server) as helpers:
        accepted = server.request("GET", f"{CUTS}?limit=2", headers=LATER)
        while helpers:
            os.kill(helpers.pop(), signal.SIGKILL)

    assert len(collect(server, accepted).json()["cuts"]) == 2


def test_a_client_that_does_not_close_its_connection_holds_up_nobody(server):
    """gunicorn would wait 2 s for each of them, in the thread that accepts connections."""
    address = ("127.0.0.1", int(server.url.rpartition(":")[2]))
    clients = [socket.create_connection(address, timeout=10) for _ in range(15)]
    try:
        for client in clients:
            client.sendall(b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in client.recv(100)
        assert server.request("GET", "/healthz", timeout=1.9).status == 200
    finally:
        for client in clients:
            client.close()


def test_too_many_waiting_requests_are_turned_away_for_their_project_alone(engine, monkeypatch):
    engine.with_history("other")
    monkeypatch.setattr(turns, "MOST_OF_A_PROJECT", 1)
    with ThreadPoolExecutor(1) as pool:
        with engine.store.database.writing():
            path, headers = commit_path(2), {"Authorization": f"Bearer {engine.admin}"}
            # The probing requests below may be there first, so the deletion tries until it is let in.
            waiting = pool.submit(
                wait_for, lambda: engine.app.test_client().delete(path, headers=headers).status_code == 204
            )
            wait_for(lambda: engine.get(f"{API}/engine/commits").status_code == 503)

            assert engine.get(f"{API}/other/commits").status_code == 200
        waiting.result()

    assert engine.get(f"{API}/engine/commits").status_code == 200


def test_no_read_waits_for_a_sqlite_writer(start):
    service = start(database_wait_seconds=600).with_history()
    service.app.extensions[EXTENSION].start()
    # The next reader of commit 2's figures computes them anew, and would like to save them.
    service.upload(1, sized_project(2))
    reads = (commit_path(2, "report"), f"{API}/engine/commits", f"{API}/engine/hotspots", "/projects/engine")
    file = service.store.database.file
    with ThreadPoolExecutor(1) as pool, closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")

        statuses = pool.map(lambda path: service.get(path).status_code, reads, timeout=30)
        assert list(statuses) == [200] * 4


def test_figures_that_take_long_are_computed_and_saved_by_a_helper(engine, monkeypatch):
    engine.upload(1, sized_project(2))
    assert engine.store.find("engine", "default", commit_id(2)).figures is None
    monkeypatch.setattr(catalog, "_FIGURES_SECONDS", -1)
    monkeypatch.setattr(catalog, "LoadedCommit", None)

    rows = engine.get(f"{API}/engine/commits").json["commits"]

    assert {row["commit"]: row["total_units"] for row in rows} == {commit_id(1): 2, commit_id(2): 4}
    assert engine.store.find("engine", "default", commit_id(2)).figures.total_units == 4
