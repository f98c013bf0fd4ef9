"""The real service, in processes of its own, on a free loopback port."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import urllib3

from tests.support.tools import PROGRAM


def wait_for(condition, seconds=60):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Process:
    """A command in a process group of its own. Its stdout and stderr go to `log`."""

    def __init__(self, command, env, **options):
        self._log = tempfile.NamedTemporaryFile("ab", prefix="buildimpact-log-")  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.stop(signal.SIGINT)

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for_log(self, pattern):
        def found():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log)

        return wait_for(found)

    def stop(self, how=signal.SIGTERM):
        """Ask it to end, and return its exit status."""
        if self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(40)
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        return self.process.returncode

    def kill(self):
        """kill -9, for it and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for folder in Path("/dev/shm").glob(f"buildimpact-metrics-{self.process.pid}-*"):
            shutil.rmtree(folder)


class Server(Process):
    """`buildimpact serve` with these flags. `env` adds variables, such as BUILDIMPACT_WORKERS."""

    def __init__(self, database_url, *flags, env=None, **options):
        from buildimpact.store.store import Store

        self.store = Store(database_url)
        self.store.upgrade()
        env = {"BUILDIMPACT_DATABASE_URL": database_url, "BUILDIMPACT_WORKERS": 2, **(env or {})}
        super().__init__([PROGRAM, "serve", "--port", "0", *flags], env, **options)
        self._http = urllib3.PoolManager(maxsize=32, retries=False, timeout=120)
        try:
            self.url = self.wait_for_log(r"Serving (http://\S+) ")[1]
            assert self.request("GET", "/readyz").status == 200, self.log
        except BaseException:
            self.kill()
            print(self.log)
            raise

    def token(self, project=None, scope="admin", label=None):
        """A new token's secret."""
        return self.store.tokens.create(project, scope, label)[1]

    def request(self, method, path, token=None, headers=None, **options):
        """A urllib3 response. Takes its `fields`, `json` and `body`."""
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        return self._http.request(method, self.url + path, headers=headers, redirect=False, **options)

    def workers(self, count=2):
        """The ids of gunicorn's worker processes."""
        wait_for(lambda: self.log.count("Booting worker") >= count)
        return [int(pid) for pid in re.findall(r"Booting worker with pid: (\d+)", self.log)]

    def events(self):
        """The log's JSON lines."""
        return [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]

    def __exit__(self, *error):
        self._http.clear()
        self.store.close()
        super().__exit__(*error)
