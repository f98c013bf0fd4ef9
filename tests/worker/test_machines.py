"""Two web processes and two workers, on real PostgreSQL and Redis."""

import os
import re
import signal
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import urllib3

from buildimpact.store.store import Store
from tests.support.git import Checkout
from tests.support.server import Process, Server, free_port, wait_for
from tests.support.tools import PROGRAM, PROJECT_ROOT, answer, require
from tests.support.uploads import API, GROWN, SOURCES, commit_id, commit_path, form

LATER = {"Prefer": "wait=5, respond-async"}


class Redis:
    """Keeps nothing on disk, so killing it loses every message."""

    def __init__(self):
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self.process = Process([require("redis-server"), *flags], {})
        self.process.wait_for_log("Ready to accept")


class Site:
    def __init__(self, stack, database_url):
        self._stack, self.database_url, self.redis = stack, database_url, Redis()
        stack.callback(lambda: self.redis.process.kill())
        settings = {
            "DATABASE_URL": database_url,
            "BROKER_URL": self.redis.url,
            "RATE_LIMIT_URL": self.redis.url,
            "LIMITS_ANONYMOUS_REQUESTS_PER_MINUTE": 3,
            "ASYNC_UPLOAD_BYTES": 100,
            "JOB_LEASE_SECONDS": 2,
            "WORKERS": 1,
        }
        self._env = {f"BUILDIMPACT_{name}": value for name, value in settings.items()}
        self.one = stack.enter_context(Server(database_url, env=self._env))
        self.workers = [self.new_worker(), self.new_worker()]
        self.other = stack.enter_context(Server(database_url, env=self._env))
        self.token = self.one.token("engine", "write")
        for worker in self.workers:
            worker.wait_for_log(" ready")

    def new_worker(self):
        worker = Process([PROGRAM, "worker"], self._env)
        self._stack.callback(worker.kill)
        return worker

    def submit(self, label, files=SOURCES, query="", **fields):
        path = commit_path(label, f"snapshot{query}")
        accepted = self.one.request("PUT", path, self.token, LATER, fields=form(files, **fields))
        assert accepted.status == 202, accepted.data
        return accepted

    def collect(self, accepted):
        """Polls the other web process."""

        def finished():
            response = self.other.request("GET", accepted.headers["Location"], self.token)
            return response.status != 202 and response

        return wait_for(finished)

    def runner_of(self, accepted):
        started = f'"job started","job":"{accepted.json()["job"]}"'
        return wait_for(lambda: next((each for each in self.workers if started in each.log), None))

    @contextmanager
    def writes_held(self):
        """A job that starts now waits at its write."""
        import psycopg

        with psycopg.connect(self.database_url) as connection:
            connection.execute("LOCK TABLE commits IN EXCLUSIVE MODE")
            yield


@pytest.fixture(scope="module")
def site(postgres):
    with postgres.database() as url, ExitStack() as stack:
        yield Site(stack, url)


def test_a_job_ends_in_the_response_that_the_request_would_have_had(site):
    site.collect(site.submit(1))
    fields = {"parent": commit_id(1), "changed": "include/mesh.h", "committed_at": "2024-03-01T10:00:00Z"}
    query = "?format=markdown&limit=2"

    accepted = site.submit(2, GROWN, query, **fields)
    later = site.collect(accepted)
    plain = site.other.request(
        "PUT", commit_path(2, f"snapshot{query}"), site.token, fields=form(GROWN, **fields)
    )

    assert site.runner_of(accepted)
    assert (later.status, plain.status, later.data) == (201, 200, plain.data)
    assert [later.headers[name] for name in ("Location", "Content-Type")] == [
        plain.headers[name] for name in ("Location", "Content-Type")
    ]
    assert site.collect(site.submit(2, GROWN, **fields)).status == 200


def test_a_job_with_bad_input_ends_in_the_same_problem(site):
    later = site.collect(site.submit(3, b"words " * 50))
    plain = site.one.request("PUT", commit_path(3), site.token, fields=form(b"words " * 50))

    assert (later.status, later.json() | {"request_id": None}) == (422, plain.json() | {"request_id": None})


def test_a_small_upload_is_answered_at_once(site):
    assert (
        site.one.request("PUT", commit_path(4), site.token, LATER, fields=[("file", ("a.c", ""))]).status
        == 201
    )


def test_cuts_run_on_a_worker_too(site):
    site.collect(site.submit(5))
    path = commit_path(5, "cuts?plan=2")

    accepted = site.one.request("GET", path, site.token, LATER)

    assert site.runner_of(accepted)
    assert site.collect(accepted).data == site.one.request("GET", path, site.token).data


def test_one_projects_questions_leave_a_worker_for_other_jobs(site):
    site.collect(site.submit(11))
    jobs, path = site.one.store.jobs, commit_path(11, "cuts")
    long_one, _ = jobs.claim(jobs.create("engine", "cuts", {}).id, 600)
    questions = [site.one.request("GET", path, site.token, LATER) for _ in range(3)]

    assert site.collect(site.submit(12)).status == 201
    assert [jobs.get(each.json()["job"]).attempts for each in questions] == [0, 0, 0]

    jobs.finish(long_one, b"")
    assert [site.collect(each).status for each in questions] == [200, 200, 200]


def test_push_waits_for_the_workers_answer(site, tmp_path):
    checkout = Checkout.create(tmp_path / "engine")
    checkout.commit(SOURCES)
    checkout.commit(GROWN)
    done = sum(each.log.count("job done") for each in site.workers)

    flags = ["--url", site.one.url, "--project", "engine"]
    report = answer("push", ".", *flags, cwd=tmp_path / "engine", env={"BUILDIMPACT_TOKEN": site.token})

    assert report["rebuild"]["units"] == 2
    assert wait_for(lambda: sum(each.log.count("job done") for each in site.workers)) == done + 1


def test_web_processes_share_one_rate_through_redis(site):
    statuses = [each.request("GET", API).status for each in (site.one, site.other) * 2]

    assert statuses == [200, 200, 200, 429]


def test_a_job_outlives_its_killed_worker(site):
    with site.writes_held():
        accepted = site.submit(6)
        killed = site.runner_of(accepted)
        killed.kill()
        site.workers.remove(killed)

    assert site.collect(accepted).status == 201
    assert site.runner_of(accepted) is not killed


def test_a_job_outlives_a_killed_broker_and_helpers_do_the_work_meanwhile(site):
    for worker in site.workers:
        worker.process.send_signal(signal.SIGSTOP)
    lost = [site.submit(label) for label in (7, 8)]
    site.redis.process.kill()

    assert site.collect(site.submit(9)).status == 201

    site.redis.start()
    for worker in site.workers:
        worker.process.send_signal(signal.SIGCONT)
    assert [site.collect(each).status for each in lost] == [201, 201]


def test_sigterm_to_its_whole_process_group_lets_a_worker_finish_its_job(site):
    with site.writes_held():
        accepted = site.submit(10)
        worker = site.runner_of(accepted)
        os.killpg(worker.process.pid, signal.SIGTERM)
        worker.wait_for_log("Warm shutdown")

    assert (worker.process.wait(30), site.collect(accepted).status) == (0, 201)
    assert site.one.store.jobs.get(accepted.json()["job"]).attempts == 1


def test_a_worker_without_a_broker_waits_until_it_is_stopped():
    with Process([PROGRAM, "worker"], {}) as worker:
        worker.wait_for_log("Idle")

        assert worker.stop() == 0


def test_the_procfile_runs_under_honcho_on_the_port_given(request, postgres_url):
    programs, redis = Path(sys.executable).parent, Redis()
    request.addfinalizer(redis.process.kill)
    port = free_port()
    env = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PORT": port,
        "DATABASE_URL": postgres_url,
        "BUILDIMPACT_HOST": "127.0.0.1",
        "BUILDIMPACT_WORKERS": 1,
        "BUILDIMPACT_BROKER_URL": redis.url,
        "BUILDIMPACT_ASYNC_UPLOAD_BYTES": 0,
    }
    honcho = [str(programs / "honcho"), "-f", str(PROJECT_ROOT / "Procfile"), "start"]
    with Process([*honcho, "release"], env) as release:
        assert release.process.wait(60) == 0
    with Store(postgres_url) as store:
        headers = {"Authorization": f"Bearer {store.tokens.create('engine', 'write')[1]}", **LATER}

    with Process([*honcho, "web", "worker"], env) as running:
        url = running.wait_for_log(r"Serving (\S+)")[1]
        running.wait_for_log(" ready")
        response = urllib3.request("PUT", url + commit_path(1), fields=form(), headers=headers, timeout=60)
        report = url + commit_path(1, "report")

        assert (url, response.status) == (f"http://127.0.0.1:{port}", 202)
        assert (
            wait_for(lambda: urllib3.request("GET", report, headers=headers).json().get("total_units")) == 4
        )
        running.stop()
        assert len(re.findall(r"stopped \(rc=(?:0|-15)\)", running.log)) == 2, running.log
