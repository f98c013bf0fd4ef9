"""Time one project's stored report while the service computes the cuts of another, Linux.

    python benchmarks/isolation.py LINUX_TREE SMALL_TREE [--database FILE]

One web process serves both, with no broker. Twelve clients wait for the cuts. With --database, the scans are
kept for the next run.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3
from measure import PROGRAM, show
from pages import X86
from serving import serving

from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.history.commit import Commit
from buildimpact.store.store import Store

COMMIT, CLIENTS, IDLE_SECONDS = "1" * 40, 12, 4


def fill(url: str, linux: Path, small: Path) -> None:
    requests = {
        "linux": InputRequest(inputs=[linux], include_dirs=X86),
        "small": InputRequest(inputs=[small]),
    }
    with Store(url) as store:
        store.upgrade()
        for project, request in requests.items():
            if store.revision(project, "default") is None:
                store.put(project, "default", Commit(id=COMMIT), open_input(request).snapshot)


def fetch(address: str) -> float:
    """Milliseconds, on a new connection."""
    started = time.perf_counter()
    with urllib3.PoolManager(retries=False, timeout=600) as http:
        response = http.request("GET", address)
    if response.status != 200:
        sys.exit(f"{address}: {response.status} {response.data.decode()}")
    return 1000 * (time.perf_counter() - started)


def sample(address: str, going_on: Callable[[], bool]) -> list[float]:
    times = []
    while going_on():
        times.append(fetch(address))
        time.sleep(0.02)
    return times


def idle_sample(address: str) -> list[float]:
    end = time.monotonic() + IDLE_SECONDS
    return sample(address, lambda: time.monotonic() < end)


def measure(url: str) -> None:
    report = f"{url}/api/v1/projects/small/commits/{COMMIT}/report"
    fetch(report)
    idle = idle_sample(report)
    with ThreadPoolExecutor(CLIENTS) as pool:
        address = f"{url}/api/v1/projects/linux/commits/{COMMIT}/cuts"
        cuts = [pool.submit(fetch, address) for _ in range(CLIENTS)]
        busy = sample(report, lambda: not all(each.done() for each in cuts))
    idle += idle_sample(report)
    for name, percentile in (("median", 50), ("95th percentile", 95)):
        during, alone = (statistics.quantiles(times, n=100)[percentile - 1] for times in (busy, idle))
        note = f"{during:.1f} ms, idle {alone:.1f} ms"
        show(
            f"another project's report during Linux's cuts, {name}", during / alone, "x", at_most=3, note=note
        )
    print(f"The slowest of {len(busy)} took {max(busy):.0f} ms; the slowest idle one, {max(idle):.0f} ms.")
    print(f"The cuts took {max(each.result() for each in cuts) / 1000:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("linux", type=Path)
    parser.add_argument("small", type=Path, help="another source tree, such as Arm NN's")
    parser.add_argument("--database", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        database = f"sqlite:///{(options.database or Path(scratch, 'isolation.db')).resolve()}"
        fill(database, options.linux, options.small)
        env = {name: value for name, value in os.environ.items() if not name.startswith("BUILDIMPACT_")}
        env |= {"BUILDIMPACT_DATABASE_URL": database, "BUILDIMPACT_WORKERS": "1"}
        with serving([PROGRAM, "serve", "--no-auth", "--port", "{port}"], Path(scratch), env) as url:
            measure(url)


if __name__ == "__main__":
    main()
