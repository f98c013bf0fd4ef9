"""Replay a CMake project's last commits, and hold `affected` to what Ninja then really reruns.

    python benchmarks/affected.py CHECKOUT [--commits 40] [--ignore GLOB]... [-- CMAKE ARGUMENTS]

The checkout is cloned, not touched. Each commit is configured and asked about before it is built, in three
ways. The truth comes from Ninja's log, CMake's file API and `ctest --show-only`. A unit or a test costs the
CPU time of its first run in the replay. --no-tests leaves the project's tests unrun, and so untimed.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from buildimpact.analysis.affected.lists import find_affected
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.inputs.preprocess import preprocess
from buildimpact.repo_config import AffectedRules
from buildimpact.schemas.affected import Affected
from buildimpact.workflows.local.subject import LocalSubject

KINDS = ("units", "targets", "tests")
# Stands before the compiler, whose command ends in `-o OBJECT -c SOURCE`.
TIMER = """#!/bin/bash
TIMEFORMAT="%3U %3S ${*: -3:1}"
{ time "$@" 2>&3; } 3>&2 2>>"$0.log"
"""


@dataclass
class Outcome:
    answer: Affected
    # By kind: all that the commit has, and what really ran again or would run a relinked program.
    whole: dict[str, set[str]]
    truth: dict[str, set[str]]
    # The units that building `to_build` compiles in an empty build folder.
    fresh_units: set[str]

    def listed(self, kind: str) -> set[str]:
        return set(getattr(self.answer, kind) or ())


@dataclass
class Replay:
    tree: Path
    built: Path
    # This one is only ever configured.
    unbuilt: Path
    timer: Path
    settings: list[str]
    seconds: dict[str, dict[str, float]] = field(default_factory=lambda: {"units": {}, "tests": {}})
    failed_builds: int = 0

    def run(self, *command: object, check: bool = True) -> subprocess.CompletedProcess:
        done = subprocess.run(list(map(str, command)), cwd=self.tree, text=True, capture_output=True)
        if check and done.returncode:
            sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
        return done

    def configure(self, commit: str) -> None:
        self.run("git", "checkout", "--quiet", "--force", commit)
        (self.built / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
        (self.built / ".cmake/api/v1/query/codemodel-v2").touch()
        timed = (f"-DCMAKE_{language}_COMPILER_LAUNCHER={self.timer}" for language in ("C", "CXX"))
        self.run("cmake", "-G", "Ninja", "-B", self.built, *timed, *self.settings)
        self.run("cmake", "-G", "Ninja", "-B", self.unbuilt, *self.settings)

    def ask(self, base: str, rules: dict[str, AffectedRules]) -> dict[tuple[str, str], Affected]:
        request = partial(InputRequest, for_affected=True)
        silently = partial(preprocess, progress=lambda answers, _total: answers)
        requests = {
            "last build": request(inputs=[self.built]),
            "--preprocess": request(inputs=[self.unbuilt], preprocess=silently),
            "scan": request(inputs=[self.unbuilt]),
        }
        answers = {}
        for way, each in requests.items():
            change = LocalSubject(open_input(each)).change_to_build(base, None)
            answers.update({(way, name): find_affected(replace(change, rules=rules[name])) for name in rules})
        return answers

    def build(self) -> set[str]:
        """The outputs of the steps that ran."""
        log = self.built / ".ninja_log"
        before = set(log.read_text().splitlines()) if log.exists() else set()
        self.failed_builds += bool(self.run("ninja", "-C", self.built, "-j1", "-k0", check=False).returncode)
        for line in self.timer.with_suffix(".log").read_text().splitlines():
            user, system, output = line.split(" ", 2)
            self.seconds["units"].setdefault(output, float(user) + float(system))
        return {line.split("\t")[3] for line in set(log.read_text().splitlines()[1:]) - before}

    def time_test(self, name: str) -> None:
        """CTest's own time, as a run that selects no test shows it, is taken off."""

        def cpu_seconds(pattern: str) -> float:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.run("ctest", "--test-dir", self.built, "-R", pattern, check=False)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        self.seconds["tests"][name] = max(0.001, cpu_seconds(f"^{re.escape(name)}$") - cpu_seconds("^$"))

    def units_of(self, targets: tuple[str, ...]) -> set[str]:
        commands = self.run("ninja", "-C", self.unbuilt, "-t", "commands", *targets).stdout if targets else ""
        return set(re.findall(r" -o (\S+\.o) -c ", commands))

    def artifacts(self) -> dict[str, set[str]]:
        reply = self.built / ".cmake/api/v1/reply"
        targets = (json.loads(path.read_text()) for path in reply.glob("target-*.json"))
        return {each["name"]: {file["path"] for file in each.get("artifacts", ())} for each in targets}

    def test_commands(self) -> dict[str, list[str]]:
        shown = json.loads(self.run("ctest", "--test-dir", self.built, "--show-only=json-v1").stdout)
        return {test["name"]: test.get("command", []) for test in shown["tests"]}

    def truth(self, reran: set[str], commands: dict[str, list[str]]) -> dict[str, set[str]]:
        """A script is taken to run the program that has its own name, as `test1.test` runs `test1`."""
        rebuilt = {Path(output).name for output in reran}
        return {
            "units": {output for output in reran if output.endswith(".o")},
            "targets": {name for name, files in self.artifacts().items() if files & reran},
            "tests": {
                name for name, words in commands.items() if rebuilt & {Path(each).stem for each in words}
            },
        }


def summarise(label: str, outcomes: list[Outcome], seconds: dict[str, dict[str, float]]) -> int:
    """Print one row of the table, and return how much was missed."""

    def saved(kind: str, chosen: list[set[str]]) -> str:
        def cost(sets: list[set[str]]) -> float:
            return sum(seconds[kind].get(name, 0) for names in sets for name in names)

        whole = cost([each.whole[kind] for each in outcomes])
        return f"{1 - cost(chosen) / whole:.0%}" if whole else "-"

    missed = [
        f"{each.answer.commit}: {name}"
        for each in outcomes
        for kind in KINDS
        for name in each.truth[kind] - each.listed(kind)
    ]
    cells = (
        label,
        len(missed),
        sum(each.answer.everything for each in outcomes),
        saved("units", [each.listed("units") for each in outcomes]),
        saved("units", [each.fresh_units for each in outcomes]),
        saved("tests", [each.listed("tests") for each in outcomes]),
        dict(Counter(reason.code for each in outcomes for reason in each.answer.reasons).most_common(5)),
    )
    print(f"| {' | '.join(map(str, cells))} |", *missed[:10], sep="\n")
    return len(missed)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cmake", nargs="*")
    parser.add_argument("--commits", type=int, default=40)
    parser.add_argument("--ref", default="HEAD")
    parser.add_argument("--ignore", action="append", default=[], help="also ask with this under [affected]")
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_intermixed_args()
    rules = {"no rules": AffectedRules(), "with --ignore": AffectedRules(ignore=tuple(options.ignore))}
    outcomes: dict[tuple[str, str], list[Outcome]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(
            *(Path(scratch, name).resolve() for name in ("tree", "built", "unbuilt", "timer")), options.cmake
        )
        subprocess.run(
            ["git", "clone", "--quiet", "--no-checkout", options.checkout, replay.tree], check=True
        )
        listed = replay.run("git", "rev-list", "--first-parent", f"-{options.commits + 1}", options.ref)
        parent, *commits = reversed(listed.stdout.split())
        replay.timer.write_text(TIMER)
        replay.timer.chmod(0o755)
        replay.configure(parent)
        replay.build()
        for commit in commits:
            replay.configure(commit)
            answers = replay.ask(parent, rules)
            reran, commands = replay.build(), replay.test_commands()
            for name in () if options.no_tests else commands.keys() - replay.seconds["tests"]:
                replay.time_test(name)
            whole = {"units": replay.units_of(("all",)), "tests": set(commands)}
            truth = replay.truth(reran, commands)
            units_of = cache(replay.units_of)
            for way, answer in answers.items():
                fresh_units = units_of(answer.to_build or ())
                outcomes.setdefault(way, []).append(Outcome(answer, whole, truth, fresh_units))
            counts = " ".join(str(len(answer.units)) for answer in answers.values())
            print(f"{commit[:8]}: {len(truth['units'])} units ran; listed {counts}", file=sys.stderr)
            parent = commit
    first = next(iter(outcomes.values()))
    reran_text = ", ".join(f"{sum(len(each.truth[kind]) for each in first):,} {kind}" for kind in KINDS)
    print(f"{len(commits)} commits to {commits[-1][:8]} reran {reran_text}; {replay.failed_builds} failed")
    print(
        "| Asked of | Missed | Everything | Compiling saved | In an empty folder | Testing saved | Reasons |"
    )
    return min(1, sum(summarise(", ".join(way), each, replay.seconds) for way, each in outcomes.items()))


if __name__ == "__main__":
    sys.exit(main())
