"""Time each warm dashboard page of a Linux-size project beside the same page of Arm NN.

    python benchmarks/pages.py sqlite:////tmp/pages.db --armnn ARMNN_CHECKOUT --linux LINUX_TREE

The two paths fill the database; leave them out to measure it again. Arm NN gets its real history. The Linux
tree has none, so its one scan is stored under many commits, each with a few random files as changed.
"""

import argparse
import hashlib
import random
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

from measure import show

from buildimpact.analysis.rebuild.hotspots import DEFAULT_WINDOW
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.history.commit import Commit
from buildimpact.settings import Settings
from buildimpact.store.store import Store
from buildimpact.web.app import create_app
from buildimpact.workflows.local.backfill import SCAN_VARIANT, open_history, with_figures

PROJECTS = ("armnn", "linux")
X86 = ("arch/x86/include", "arch/x86/include/uapi", "include", "include/uapi")
ROUNDS = 15


def linux_history(tree):
    snapshot = open_input(InputRequest(inputs=[tree], include_dirs=X86)).snapshot
    files, chance, parent = sorted(snapshot.units_by_file), random.Random(0), None
    for number in range(DEFAULT_WINDOW):
        changed = tuple(chance.sample(files, 4))
        commit = Commit(
            id=hashlib.sha1(str(number).encode()).hexdigest(),
            parent=parent,
            changed=changed,
            branch="main",
            subject=f"Edit {changed[0]}",
            committed_at=datetime(2022, 12, 11, tzinfo=UTC) + timedelta(hours=number),
        )
        yield commit, snapshot
        parent = commit.id


def pages_of(store, project):
    """Each page's address. Those of one header, include or file take the project's most read."""
    tip = store.find(project, SCAN_VARIANT, store.branches(project, SCAN_VARIANT).head())
    snapshot = store.load(tip)
    header = max(snapshot.headers, key=lambda path: len(snapshot.units_by_file[path]))
    includer = max(snapshot.units_by_file, key=lambda path: len(snapshot.includes.get(path, ())))
    cut = f"{includer} -> {snapshot.includes[includer][0]}"
    older = store.chain(tip, 100)[-1].commit.id
    pages = {
        "project": "",
        "project's cuts": "/cuts/top",
        "project's first step": "/first-step",
        "commits": "/commits",
        "commit": f"/commits/{tip.commit.id}",
        "comparison": f"/commits/{tip.commit.id}?base={older}",
        "headers": "/headers",
        "headers, searched": "/headers?headers-q=type&headers-sort=path",
        "header": f"/header?{urlencode({'path': header})}",
        "hotspots": "/hotspots",
        "cuts": "/cuts",
        "one cut": f"/cut?{urlencode({'include': cut})}",
        "what if": f"/what-if?{urlencode({'remove': cut, 'changed': header})}",
        "badge": "/badge.svg",
    }
    return {name: f"/projects/{project}{path}" for name, path in pages.items()}


def fetch(client, address):
    started = time.perf_counter()
    response = client.get(address)
    assert response.status_code == 200, f"{address}: {response.status}"
    return 1000 * (time.perf_counter() - started), len(response.data)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database_url")
    parser.add_argument("--armnn", type=Path)
    parser.add_argument("--linux", type=Path)
    arguments = parser.parse_args()
    with Store(arguments.database_url) as store:
        store.prepare()
        if arguments.armnn:
            history = open_history(InputRequest(inputs=[arguments.armnn]), "HEAD", None, "main")
            store.put_many("armnn", SCAN_VARIANT, with_figures(history.walk()))
        if arguments.linux:
            store.put_many("linux", SCAN_VARIANT, with_figures(linux_history(arguments.linux)))
        small, large = (pages_of(store, project) for project in PROJECTS)
    client = create_app(Settings(database_url=arguments.database_url), no_auth=True).test_client()
    for name in small:
        cold, *warm = [[fetch(client, each[name]) for each in (small, large)] for _ in range(ROUNDS + 1)]
        armnn, linux = (statistics.median(ms for ms, _ in runs) for runs in zip(*warm, strict=True))
        note = f"{linux:.1f} ms beside {armnn:.1f} ms; first {cold[1][0]:,.0f} ms beside {cold[0][0]:,.0f} ms"
        show(f"{name}, Linux over Arm NN", linux / armnn, "x", at_most=5, note=note)
        show(f"{name}, the larger HTML", max(size for _, size in cold) / 1000, " KB", at_most=300)


if __name__ == "__main__":
    main()
