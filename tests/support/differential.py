"""Build a random project, edit each of its files, and compare our answer with what really recompiles."""

import time
from pathlib import Path
from typing import NamedTuple

from buildimpact.analysis.rebuild.impact import measure_impact
from buildimpact.inputs import builds
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths
from tests.support.builds import run
from tests.support.random_projects import random_project
from tests.support.rebuilds import edit, objects_in
from tests.support.tools import write_files

TOOLS = ("Ninja", "Unix Makefiles", "plain Make")
# These skip CMake's test compilations and its progress lines, which are most of so small a build's time.
QUICKLY = [
    f"-DCMAKE_{name}"
    for name in ("C_COMPILER_WORKS=1", "C_ABI_COMPILED=1", "RULE_MESSAGES=0", "TARGET_MESSAGES=0")
]


class Edit(NamedTuple):
    """Units by their keys."""

    path: str
    recompiled: set[str]
    answered: set[str]
    # From the build folder alone, as the service reads an archive of it. It may list more.
    answered_remotely: set[str]

    @property
    def is_right(self):
        return self.answered == self.recompiled <= self.answered_remotely


def edits(seed, tool, scratch):
    """One for each file of the project. The first has no path, and stands for the clean build."""
    project = random_project(seed)
    source = write_files(Path(scratch) / "project", project.files | project.scripts)
    folder = source if tool == "plain Make" else [source / "build", Path(scratch) / "build"][seed % 2]
    if tool != "plain Make":
        run("cmake", "-S", source, "-B", folder, "-G", tool, *QUICKLY, f"-DQUICKLY={';'.join(QUICKLY)}")
    # Ninja sees a file that a step wrote without declaring it only in its next run.
    undeclared = {"ext/installed.h", "stamp.sh", "data/stamped.txt"} if tool == "Ninja" else set()

    def build(times=1):
        before = objects_in(folder)
        for _ in range(times):
            run("ninja" if tool == "Ninja" else "make", "-j1", cwd=folder)
        return {key for key, written in objects_in(folder).items() if before.get(key) != written}

    compiled = build()
    local = open_input(InputRequest(inputs=[folder], basis="compiler")).snapshot
    with open_paths([folder], Limits()) as members:
        remote = builds.read(members, ReadOptions(root=str(source), build_dir=str(folder))).snapshot
    assert local.complete, local.warnings
    yield Edit("", compiled, set(local.positions), set(remote.positions))
    for path in project.files:
        # CMake's install compares and keeps file times in whole seconds.
        time.sleep(1 if path == "ext/installed.h" else 0)
        edit(source / path, "# edited\n" if path.endswith(".sh") else "/* edited */\n")
        yield Edit(path, build(1 + (path in undeclared)), _answer(local, path), _answer(remote, path))


def _answer(snapshot, path):
    rebuilt = measure_impact(snapshot, [path], None, adjacent=False).rebuilt
    return {snapshot.units[unit].key for unit in rebuilt}
