"""Add and remove includes in a CMake project, and compare the seconds reported with the compiler's CPU time.

usage: python benchmarks/include_seconds.py CHECKOUT WORK [--edits N] [--seed N] [-- CMAKE_OPTION...]

The project is cloned into WORK and built once. Edits are drawn at random, among those that compile and change
the bytes that their units parse by a tenth or more. Half are additions, planted before the build. The others
are removals, so the build lacks the include and the base has it. `report --base` prices each from that one
build. The truth is the CPU time of the units that the edit reaches, compiled with and without it. The two
run at the same time on one processor, so whatever slows the machine slows both alike.

On a machine that others use, Ninja's durations say more about them than about the build. `--cpu-time` then
writes each compilation's CPU time into the log, which is what an idle machine would have logged.

WORK keeps the measurements, so a second run only asks for the reports again.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from measure import PROGRAM, show

from buildimpact.inputs.builds.ninja.log import read_log
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.local_commands import compile_commands
from buildimpact.settings import Limits
from buildimpact.sources.source import file_member
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.running import Runner

CXX_HEADERS = """algorithm chrono complex filesystem fstream functional future iomanip iostream map memory
    mutex random regex sstream thread unordered_map valarray"""
C_HEADERS = "complex.h elf.h immintrin.h math.h openssl/ssl.h png.h sqlite3.h tgmath.h zlib.h"
INCLUDE = re.compile(r'#\s*include\s*[<"]')
MOST_UNITS = 4
LEAST_CHANGE = 0.1
ROUNDS = 3
PROCESSOR = max(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Edit:
    path: str
    line: int
    text: str
    # Whether the built commit has the line and its base lacks it, or the other way round.
    added: bool
    cpu_seconds: float = 0
    # The built side of its units: while it was measured, and in the build's log.
    unit_seconds: float = 0
    logged_seconds: float = 0

    def undone(self, built: str) -> str:
        lines = built.splitlines(keepends=True)
        lines[self.line - 1 : self.line - 1 + self.added] = [] if self.added else [self.text + "\n"]
        return "".join(lines)


class Project:
    """The clone that is built, and two copies of it for trying edits, so that the build stays up to date."""

    def __init__(self, work: Path, runner: Runner) -> None:
        self.root, self.build = work / "project", work / "build"
        self.copy, self.base = work / "copy", work / "base"
        self.runner = runner

    def git(self, *words: str, text: str | None = None, index: str | None = None) -> str:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        environment = os.environ | ({"GIT_INDEX_FILE": index} if index else {})
        command = ["git", *identity, *words]
        return subprocess.check_output(command, cwd=self.root, input=text, text=True, env=environment).strip()

    def commands(self) -> list[CompileCommand]:
        return [moved(each, self.root, self.copy) for each in compile_commands(self.build, Limits())]

    def compile_all(self, *, log_cpu_time: bool) -> None:
        milliseconds = {}
        for unit in compile_commands(self.build, Limits()):
            output = os.path.relpath(unit.output or "", self.build)
            finished = self.runner.run(["ninja", output], str(self.build))
            assert finished.ok, finished.stdout.decode()
            milliseconds[output] = round(1000 * finished.cpu_seconds)
        if log_cpu_time:
            heading, *lines = (log := self.build / ".ninja_log").read_text().splitlines()
            rows = [line.split("\t") for line in lines]
            lines = ["\t".join(("0", str(milliseconds.get(row[3], 0)), *row[2:])) for row in rows]
            log.write_text("\n".join((heading, *lines, "")))

    def files_read(self, unit: CompileCommand) -> set[str]:
        words = self.runner.compile(unit, "-M").stdout.decode().split()
        return {os.path.normpath(word) for word in words[1:] if word != "\\"}

    def both_sides(self, unit: CompileCommand) -> tuple[float, float]:
        """The unit's CPU time as built, and how much that is above the base's."""
        sides = {self.copy: unit, self.base: moved(unit, self.copy, self.base)}

        def cpu_seconds(folder: Path) -> float:
            os.sched_setaffinity(0, {PROCESSOR})
            return self.runner.compile(sides[folder], "-c", "-o", str(folder / "unit.o")).cpu_seconds

        seconds = dict(self.runner.map(cpu_seconds, sides))
        return seconds[self.copy], seconds[self.copy] - seconds[self.base]


def moved(unit: CompileCommand, old: Path, new: Path) -> CompileCommand:
    source, *flags = (word.replace(str(old), str(new)) for word in (unit.source, *unit.flags))
    return replace(unit, flags=tuple(flags), source=source)


def parsed_bytes(files: set[str]) -> int:
    return sum(map(os.path.getsize, files))


def draw(project: Project, chance: random.Random) -> Iterator[tuple[Edit, list[CompileCommand]]]:
    """Edits worth measuring, each in units of its own, with those units. Additions stay in the copy."""
    reads = {unit: project.files_read(unit) for unit in project.commands()}
    files = sorted({file for each in reads.values() for file in each if file.startswith(str(project.copy))})
    taken: set[CompileCommand] = set()
    added = True
    for file in map(Path, chance.choices(files, k=40 * len(files))):
        units = [unit for unit in reads if str(file) in reads[unit]]
        original = file.read_text()
        lines = original.splitlines()
        places = [number for number, line in enumerate(lines, 1) if INCLUDE.match(line)]
        if len(units) > MOST_UNITS or taken.intersection(units) or not places:
            continue
        path, line = str(file.relative_to(project.copy)), chance.choice(places)
        headers = C_HEADERS if any(unit.source.endswith(".c") for unit in units) else CXX_HEADERS
        # Real projects have few costly includes that nothing needs, so most edits bring a new one.
        own = chance.random() < 0.5
        text = lines[line - 1] if own else f"#include <{chance.choice(headers.split())}>"
        file.write_text(Edit(path, line, text, added=own).undone(original))
        before = sum(parsed_bytes(reads[unit]) for unit in units)
        change = sum(parsed_bytes(project.files_read(unit)) for unit in units) - before
        if abs(change) > LEAST_CHANGE * before and all(
            project.runner.compile(unit, "-fsyntax-only").ok for unit in units
        ):
            taken.update(units)
            if own == added:
                file.write_text(original)
            yield Edit(path, line, text, added), units
            added = not added
        else:
            file.write_text(original)


def measured(project: Project, edit: Edit, units: list[CompileCommand]) -> Edit:
    shutil.copytree(project.copy, project.base, dirs_exist_ok=True)
    file = project.base / edit.path
    file.write_text(edit.undone(file.read_text()))
    rounds = [[project.both_sides(unit) for _ in range(ROUNDS)] for unit in units]
    total, difference = (sum(statistics.median(each[n] for each in unit) for unit in rounds) for n in (0, 1))
    log = read_log(file_member(str(project.build / ".ninja_log")), Warnings())
    logged = sum(log[os.path.relpath(unit.output or "", project.build)] for unit in units)
    return replace(
        edit, cpu_seconds=difference * (1 if edit.added else -1), unit_seconds=total, logged_seconds=logged
    )


def prepare(project: Project, options: argparse.Namespace) -> list[Edit]:
    subprocess.check_call(["git", "clone", "-q", "--shared", options.checkout, project.root])
    configure = ["cmake", "-G", "Ninja", "-S", project.root, "-B", project.build, *options.cmake_options]
    subprocess.check_call(configure, stdout=subprocess.DEVNULL)
    shutil.copytree(project.root, project.copy, ignore=shutil.ignore_patterns(".git"))
    drawn = [
        each
        for _, each in zip(range(options.edits), draw(project, random.Random(options.seed)), strict=False)
    ]
    for edit, _ in drawn:
        shutil.copy(project.copy / edit.path, project.root / edit.path)
    project.git("commit", "-qam", "Edit includes")
    project.compile_all(log_cpu_time=options.cpu_time)
    return [measured(project, edit, units) for edit, units in drawn]


def reported(project: Project, edit: Edit) -> float:
    """Give the built commit a parent that differs in this edit alone. No file of the checkout is touched."""
    text = edit.undone((project.root / edit.path).read_text())
    blob = project.git("hash-object", "-w", "--stdin", text=text)
    with tempfile.TemporaryDirectory() as folder:
        index = f"{folder}/index"
        project.git("read-tree", "HEAD", index=index)
        project.git("update-index", "--cacheinfo", f"100644,{blob},{edit.path}", index=index)
        base = project.git("commit-tree", "-m", "Base", project.git("write-tree", index=index))
    project.git("reset", "--soft", project.git("commit-tree", "-m", "Edit", "-p", base, "HEAD^{tree}"))
    command = [PROGRAM, "report", str(project.build), "--base", base, "--format", "json"]
    report = json.loads(subprocess.check_output(command, cwd=project.root, stderr=subprocess.DEVNULL))
    rows, field = ("regressions", "seconds_added") if edit.added else ("improvements", "seconds_removed")
    return float(sum(row[field] for row in report[rows]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--edits", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cpu-time", action="store_true", help="log CPU time, as an idle machine would")
    parser.add_argument("cmake_options", nargs="*")
    options = parser.parse_intermixed_args()
    saved = options.work / "edits.json"
    with Runner(2) as runner:
        project = Project(options.work.absolute(), runner)
        if not saved.exists():
            saved.write_text(json.dumps([asdict(each) for each in prepare(project, options)]))
    errors = []
    edits = [Edit(**fields) for fields in json.loads(saved.read_text())]
    drift = sum(edit.logged_seconds for edit in edits) / sum(edit.unit_seconds for edit in edits)
    for edit in edits:
        seconds = reported(project, edit)
        errors.append(seconds / edit.cpu_seconds - 1)
        print(
            f"{'+' if edit.added else '-'} {edit.path}:{edit.line} {edit.text}: "
            f"{seconds:.3f} s reported, {edit.cpu_seconds:.3f} s measured ({errors[-1]:+.0%})"
        )
    show(f"median error of {len(errors)} edits", 100 * statistics.median(map(abs, errors)), "%", at_most=25)
    steady = statistics.median(abs((1 + error) / drift - 1) for error in errors)
    print(
        f"These units took {drift:.2f} times as long in the build. At that speed the error is {steady:.0%}."
    )


if __name__ == "__main__":
    main()
