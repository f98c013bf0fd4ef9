"""Databases of both kinds. PostgreSQL is a throw-away cluster on loopback for each test process.

A test that asks for `store` or `migrated` gets a copy of a migrated database. Any other gets an empty one.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from buildimpact.lazy import cached_property
from tests.support.tools import missing

PASSWORD = "not-for-messages"


def _programs():
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    initdb = shutil.which("initdb") or (installed and installed[-1]) or missing("PostgreSQL is not installed")
    return Path(initdb).resolve().parent


class Cluster:
    def __init__(self):
        if not find_spec("psycopg"):
            missing("psycopg is not installed")
        self.programs = _programs()
        # PostgreSQL refuses to run as root, and no other user can enter pytest's own folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="buildimpact-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        self._run(
            "initdb", "-U", "test", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N"
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.start()

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c shared_buffers=32MB"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would: the next start replays the log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    @cached_property
    def _migrated_template(self):
        self.execute("CREATE DATABASE migrated")
        _migrate(self.url("migrated"))
        return "migrated"

    @contextmanager
    def database(self, migrated=False):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(
            f"CREATE DATABASE {name} TEMPLATE {self._migrated_template if migrated else 'template1'}"
        )
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _migrate(url):
    from buildimpact.store.store import Store

    with Store(url) as store:
        store.upgrade()


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster()
    yield cluster
    cluster.close()


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """A migrated SQLite file to copy. Asking for it also makes the test's own databases start migrated."""
    file = tmp_path_factory.mktemp("migrated") / "empty.db"
    _migrate(f"sqlite:///{file}")
    return file


@pytest.fixture
def postgres_url(request, postgres):
    with postgres.database(migrated="migrated" in request.fixturenames) as url:
        yield url


@pytest.fixture
def sqlite_url(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("database") / "buildimpact.db"
    if "migrated" in request.fixturenames:
        shutil.copy(request.getfixturevalue("migrated"), file)
    return f"sqlite:///{file}"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def store(database_url, migrated):
    from buildimpact.store.store import Store

    with Store(database_url) as store:
        yield store
