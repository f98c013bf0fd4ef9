"""A stored report's rate under wrk, beside a bare Flask route that returns the same bytes.

    python benchmarks/serving.py MAPS_ARCHIVE [--database-url URL] [--seconds N]

Both run under gunicorn with the same workers and threads. Ours checks a token, counts the request, logs
it and keeps metrics. In the second half the archive is uploaded over and over as new commits of the same
variant, while either is measured; each upload empties the cache that the report is served from.
"""

import argparse
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import urllib3
from measure import PROGRAM, show

WORKERS, THREADS, CONNECTIONS, ROUNDS = 2, 8, 16, 3
BARE_APP = """
import flask, pathlib
app, body = flask.Flask(__name__), pathlib.Path("report.json").read_bytes()
app.get("/")(lambda: flask.Response(body, mimetype="application/json"))
"""


@contextmanager
def serving(command: list[str], folder: Path, env: dict[str, str]) -> Iterator[str]:
    """Run a server whose command holds `{port}`, with its log in a file."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (folder / f"{port}.log").open("w") as log:
        arguments = [each.format(port=port) for each in command]
        process = subprocess.Popen(arguments, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        url = f"http://127.0.0.1:{port}"
        urllib3.request(
            "GET", url, retries=urllib3.Retry(120, backoff_factor=0.1, backoff_max=0.5), timeout=60
        )
        yield url
    finally:
        process.terminate()
        process.wait()


class Uploader:
    def __init__(self, url: str, token: str, archive: Path) -> None:
        self._commits = f"{url}/api/v1/projects/{secrets.token_hex(4)}/commits"
        self._file = archive.name, archive.read_bytes()
        self._parent = ""
        self.headers = {"Authorization": f"Bearer {token}"}
        self.statuses: list[int] = []

    def upload(self) -> str:
        """Add a commit, and return its report's address."""
        commit = secrets.token_hex(20)
        fields = {"file": self._file, "parent": self._parent, "changed": "include/armnn/Types.hpp"}
        address = f"{self._commits}/{commit}"
        response = urllib3.request(
            "PUT", f"{address}/snapshot", fields=fields, headers=self.headers, timeout=300
        )
        self.statuses.append(response.status)
        self._parent = commit
        return f"{address}/report"

    def upload_until(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.upload()


def wrk(url: str, authorization: str, seconds: int) -> tuple[float, int]:
    """Requests a second, and errors of any kind."""
    flags = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", f"-HAuthorization: {authorization}"]
    output = subprocess.run(["wrk", *flags, url], capture_output=True, text=True, check=True).stdout
    errors = " ".join(re.findall(r"(?:Socket errors|Non-2xx or 3xx responses):(.*)", output))
    return float(output.split("Requests/sec:")[1].split()[0]), sum(map(int, re.findall(r"\d+", errors)))


def compare(what: str, report: str, bare: str, authorization: str, seconds: int) -> int:
    rounds = [[wrk(url, authorization, seconds) for url in (report, bare)] for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(rate for rate, _ in runs) for runs in zip(*rounds, strict=True))
    show(what, ours / theirs, "x", at_least=0.25, note=f"{ours:,.0f} a second, bare Flask {theirs:,.0f}")
    return sum(errors for (_, errors), _ in rounds)


def measure(uploader: Uploader, folder: Path, seconds: int) -> None:
    uploader.upload()
    report, authorization = uploader.upload(), uploader.headers["Authorization"]
    if uploader.statuses != [201, 201]:
        sys.exit(f"the uploads were answered with {uploader.statuses}")
    (folder / "report.json").write_bytes(urllib3.request("GET", report, headers=uploader.headers).data)
    (folder / "bare.py").write_text(BARE_APP)
    gunicorn = [sys.executable, "-m", "gunicorn", "--no-control-socket", "-b127.0.0.1:{port}", "bare:app"]
    with serving([*gunicorn, f"-w{WORKERS}", f"--threads={THREADS}"], folder, dict(os.environ)) as bare:
        errors = compare("stored report, against bare Flask", report, bare, authorization, seconds)
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            uploads = pool.submit(uploader.upload_until, stop)
            try:
                errors += compare("the same, while uploads go on", report, bare, authorization, seconds)
            finally:
                stop.set()
            uploads.result()
    errors += sum(status != 201 for status in uploader.statuses)
    print(
        f"{'MISSED' if errors else 'met   '} errors: {errors} (target 0) {len(uploader.statuses) - 2} uploads"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive", type=Path, help="Doxygen maps, such as Arm NN's")
    parser.add_argument("--database-url", help="a scratch database to write to; normally a new SQLite file")
    parser.add_argument("--seconds", type=int, default=3, help="for each of the 12 runs of wrk")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("wrk is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if not name.startswith("BUILDIMPACT_")} | {
            "BUILDIMPACT_DATABASE_URL": options.database_url or f"sqlite:///{scratch}/serving.db",
            "BUILDIMPACT_WORKERS": str(WORKERS),
            "BUILDIMPACT_THREADS": str(THREADS),
        }
        subprocess.run([PROGRAM, "db", "upgrade"], env=env, capture_output=True, check=True)
        token = subprocess.check_output(
            [PROGRAM, "token", "create", "--scope", "admin"], env=env, text=True, stderr=subprocess.DEVNULL
        )
        with serving([PROGRAM, "serve", "--port", "{port}"], Path(scratch), env) as url:
            measure(Uploader(url, token.strip(), options.archive), Path(scratch), options.seconds)


if __name__ == "__main__":
    main()
