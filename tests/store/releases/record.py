"""Record what a release stores and answers: python -m tests.store.releases.record PROGRAM CHECKOUT OUTPUT

PROGRAM is the release's installed `buildimpact`. CHECKOUT is a new folder to build in, such as /src/engine;
its path may be stored. OUTPUT is a new folder for the fixtures. Only PROGRAM reads or writes a database.
"""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import urllib3

from tests.store.releases import project
from tests.support.builds import CMakeBuild, run
from tests.support.databases import Cluster
from tests.support.forge import Reply, StandIn
from tests.support.git import Checkout
from tests.support.server import Process, wait_for

API = "/api/v1/projects/engine"
LATER = {"Prefer": "respond-async"}
SETTINGS = {"default_branch": "main", "repository_url": "https://example.invalid/engine"}


class Service:
    """The release's service on one database, with a broker of its own."""

    def __init__(self, stack, program, database_url):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        redis = Process(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], {})
        stack.enter_context(redis).wait_for_log("Ready to accept")
        self._program = program
        self._env = {
            "BUILDIMPACT_DATABASE_URL": database_url,
            "BUILDIMPACT_BROKER_URL": f"redis://127.0.0.1:{port}/0",
            "BUILDIMPACT_ASYNC_UPLOAD_BYTES": "0",
            "BUILDIMPACT_WORKERS": "1",
        }
        self.command("db", "upgrade")
        self.tokens = {
            name: self.command("token", "create", "--label", name, *flags).split()[0]
            for name, flags in {
                "admin": ["--scope", "admin"],
                "writer": ["--scope", "write", "--project", "engine"],
                "revoked": ["--scope", "admin"],
            }.items()
        }
        self.command("token", "revoke", self.tokens["revoked"])
        self.jobs = {}
        server = stack.enter_context(Process([program, "serve", "--port", "0"], self._env))
        self._url = server.wait_for_log(r"Serving (http://\S+) ")[1]

    def command(self, *arguments):
        env = os.environ | self._env
        return subprocess.check_output([self._program, *arguments], env=env, text=True)

    def request(self, method, path, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", **(headers or {})}
        return urllib3.request(method, self._url + path, headers=headers, timeout=120, **options)

    def queue(self, name, method, path, headers=None, **options):
        response = self.request(method, path, LATER | (headers or {}), **options)
        assert response.status == 202, response.data
        self.jobs[name] = response.json()["job"]

    def finish_jobs(self):
        """Run a worker until every job has ended, and return their answers by name."""
        paths = {name: f"{API}/jobs/{job}" for name, job in self.jobs.items()}
        with Process([self._program, "worker"], self._env):
            wait_for(lambda: all(self.request("GET", path).status != 202 for path in paths.values()), 180)
        return {name: _answer(self.request("GET", path)) for name, path in paths.items()}


class Relay(StandIn):
    """Stands between the client and the services, and keeps each upload as the client sent it."""

    def __init__(self, services, folder):
        super().__init__()
        self._services, self._folder = services, folder
        self.pushes = []
        # While this names a job, an upload is queued as that job.
        self.job_name = None

    def answer(self, request):
        sent = {"body": request.body, "headers": {"Content-Type": request.headers["Content-Type"] or ""}}
        if self.job_name:
            for service in self._services:
                service.queue(self.job_name, request.method, request.target, **sent)
            return Reply(422, {"detail": "the upload was queued, and the client need not wait"})
        first, _ = (each.request(request.method, request.target, **sent) for each in self._services)
        if request.method == "PUT":
            file = f"pushes/{len(self.pushes) + 1:02}.multipart"
            (self._folder / file).write_bytes(request.body)
            headers = {name: request.headers[name] for name in ("Content-Type", "Prefer")}
            self.pushes.append({"path": request.target, "headers": headers, "file": file, **_answer(first)})
        return Reply(first.status, first.data)


def _answer(response):
    return {"status": response.status, "answer": response.json()}


class Client:
    """A checkout of the project, built for real and pushed by the release's client."""

    def __init__(self, program, folder, relay):
        self._program, self._folder, self._relay = program, folder, relay
        self._checkout = Checkout.create(folder)

    def build(self, message, files):
        commit = self._checkout.commit(files, message)
        CMakeBuild(self._folder).build()
        return commit

    def push(self, *arguments, status=0):
        command = [self._program, "push", *arguments, "--url", self._relay.url, "--project", "engine"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr

    def queue(self, name, source):
        self._relay.job_name = name
        self.push(source, status=2)

    def push_history(self):
        """Returns the id of the trunk's last commit."""
        for number, change in enumerate(project.TRUNK.items()):
            tip = self.build(*change)
            self.push("build")
            self.push(".", "--variant", "scan", "--include-dir", "include", "--include-dir", "vendor")
            if number < 2:
                self.push("build", "--variant", "system", "--system-files")
                run("doxygen", cwd=self._folder)
                self.push(*sorted(self._folder.glob("docs/html/*__incl.map")), "--variant", "doxygen")
        self._checkout.git("switch", "-q", "-c", "gpu")
        for change, status in zip(project.PULL_REQUEST.items(), (1, 0), strict=True):
            self.build(*change)
            self.push("build", "--pull-request", "7", "--base", "main", status=status)
        self._checkout.git("switch", "-q", "main")
        return tip


def questions(pushes):
    """Each request as its method, path and JSON body."""
    yield "GET", API, None
    newest = {}
    for push in pushes:
        commit, _, query = push["path"].partition("/snapshot?")
        variant = query.split("&")[0]
        yield "GET", f"{commit}/report?{variant}&limit=0", None
        if not push["answer"]["budget"]["violations"]:
            newest[variant] = commit
    for variant, commit in newest.items():
        query = f"?{variant}&limit=0"
        for path in (f"{API}/commits", f"{API}/hotspots", f"{commit}/cuts", f"{commit}/headers/types.h"):
            yield "GET", path + query, None
        yield "POST", f"{commit}/estimate{query}", {"changed": ["include/gpu.h"]}
        yield "POST", f"{commit}/what-if{query}", {"remove": [{"from": "src/draw.c", "to": "include/gpu.h"}]}


def save_databases(sqlite_file, postgres_url, output):
    with (
        closing(sqlite3.connect(sqlite_file)) as live,
        closing(sqlite3.connect(output / "service.sqlite")) as copy,
    ):
        live.backup(copy)
    dump = run("pg_dump", "--inserts", "--no-owner", "--no-privileges", postgres_url).stdout
    # A line that begins with a backslash is for psql alone.
    statements = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]
    (output / "service.sql").write_text("\n".join(statements) + "\n", encoding="utf-8")


def write_json(file, value):
    """One line for each entry, to keep the files short."""
    lines = (json.dumps(each, ensure_ascii=False) for each in value)
    file.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")


def record(program, folder, output):
    (output / "pushes").mkdir(parents=True)
    with ExitStack() as stack:
        sqlite_file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "service.sqlite")
        postgres_url = stack.enter_context(stack.enter_context(closing(Cluster())).database())
        urls = {"sqlite": f"sqlite:///{sqlite_file}", "postgres": postgres_url}
        services = {kind: Service(stack, program, url) for kind, url in urls.items()}
        relay = stack.enter_context(Relay(services.values(), output))
        client = Client(program, folder, relay)

        tip = client.push_history()
        # A scan may not replace the compiler's records.
        client.queue("failed upload", ".")
        for service in services.values():
            assert service.request("PATCH", API, json=SETTINGS).status == 200
            service.queue("finished cuts", "GET", f"{API}/commits/{tip}/cuts?plan=2")
            service.finish_jobs()
        client.build(*project.QUEUED)
        client.queue("queued upload", "build")
        answers = []
        for method, path, body in questions(relay.pushes):
            first, _ = (each.request(method, path, json=body) for each in services.values())
            assert first.status == 200, first.data
            answers.append({"method": method, "path": path, "json": body, **_answer(first)})
        for service in services.values():
            service.queue("queued cuts", "GET", f"{API}/commits/{tip}/cuts?plan=2")

        save_databases(sqlite_file, postgres_url, output)
        services["sqlite"].command("db", "export", output / "service.export")
        write_json(output / "pushes.json", relay.pushes)
        write_json(output / "answers.json", answers)
        jobs = services["sqlite"].finish_jobs()
        write_json(output / "jobs.json", [{"name": name, **answer} for name, answer in jobs.items()])
        ids = [
            {"database": kind, "tokens": each.tokens, "jobs": each.jobs} for kind, each in services.items()
        ]
        write_json(output / "ids.json", ids)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    record(*(Path(each).absolute() for each in sys.argv[1:]))
