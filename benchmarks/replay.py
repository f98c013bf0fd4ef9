"""Replay a CMake project's last commits with real incremental builds, and compare predictions with them.

    python benchmarks/replay.py CHECKOUT [--commits 20] [--ref HEAD] [-- CMAKE ARGUMENTS]

The checkout is cloned, not touched. Seconds are predicted from the log as it stood before each build.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.rebuild.impact import measure_impact
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.changes import diff
from buildimpact.sources.git.repository import Repository

BASES = ("compiler", "doxygen", "scan")
DOXYFILE = """
INPUT = .
RECURSIVE = YES
INCLUDE_PATH = include src
EXCLUDE_PATTERNS = */.git/*
FILE_PATTERNS = *.c *.cc *.cpp *.cxx *.h *.hh *.hpp *.inl *.inc *.def
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
XML_PROGRAMLISTING = NO
HAVE_DOT = NO
"""


@dataclass(frozen=True)
class Outcome:
    # Seconds by object file.
    actual: dict[str, float]
    predicted: set[str]
    predicted_seconds: float

    @property
    def error(self) -> float | None:
        return abs(self.predicted_seconds / sum(self.actual.values()) - 1) if self.actual else None

    def cell(self) -> str:
        extra, missed = len(self.predicted - self.actual.keys()), len(self.actual.keys() - self.predicted)
        misses = f" (**+{extra} -{missed}**)" if extra or missed else ""
        return f"{len(self.predicted)}{misses}, {self.predicted_seconds:.1f} s"


class Replay:
    def __init__(self, scratch: Path, checkout: Path, doxyfile: str) -> None:
        self.tree, self.build, self.docs = (scratch / name for name in ("tree", "build", "docs"))
        self.doxyfile = f"{DOXYFILE}{doxyfile}\nOUTPUT_DIRECTORY = {self.docs}\n"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", checkout, self.tree], check=True)
        self.repository = Repository(self.tree)

    def run(self, *command: object, given: str = "") -> None:
        done = subprocess.run(
            list(map(str, command)), cwd=self.tree, input=given, text=True, capture_output=True
        )
        if done.returncode:
            raise SystemExit(done.stdout[-2000:] + done.stderr[-2000:])

    def log_lines(self) -> set[str]:
        log = self.build / ".ninja_log"
        return set(log.read_text().splitlines()[1:]) if log.exists() else set()

    def compile(self) -> dict[str, float]:
        """Build, and read what ran from the lines that are new in ninja's log."""
        # Regenerating rewrites the log, so it goes first.
        self.run("ninja", "-C", self.build, "build.ninja")
        before = self.log_lines()
        self.run("ninja", "-C", self.build, "-j", 1)
        steps = (line.split("\t") for line in self.log_lines() - before)
        return {
            out: (int(end) - int(start)) / 1000
            for start, end, _, out, _ in steps
            if out.endswith((".o", ".gch"))
        }

    def snapshots(self) -> dict[str, Snapshot]:
        shutil.rmtree(self.docs, ignore_errors=True)
        self.run("doxygen", "-", given=self.doxyfile)
        units = self.build / "compile_commands.json"
        layout = {"root": str(self.tree), "build_dir": str(self.build), "units": units}
        requests = {
            "compiler": InputRequest(inputs=[self.build]),
            "doxygen": InputRequest(inputs=[self.docs], **layout),
            "scan": InputRequest(inputs=[self.tree], **layout),
        }
        return {basis: open_input(request).snapshot for basis, request in requests.items()}


def predict(head: Snapshot, base: Snapshot, changed: list[str], timings: dict, actual: dict) -> Outcome:
    rebuilt = measure_impact(head, changed, base, adjacent=True).rebuilt
    prices = price_units(replace(head, seconds=timings))
    return Outcome(actual, {head.units[unit].key for unit in rebuilt}, prices.total(rebuilt))


def summarise(basis: str, outcomes: list[Outcome]) -> None:
    exact = sum(each.predicted == each.actual.keys() for each in outcomes)
    error = statistics.median(each.error for each in outcomes if each.error is not None)
    extra = Counter(unit for each in outcomes for unit in each.predicted - each.actual.keys())
    missed = Counter(unit for each in outcomes for unit in each.actual.keys() - each.predicted)
    print(f"{basis}: exact on {exact} of {len(outcomes)} commits; median error in seconds {error:.1%}")
    for label, units in (("extra", extra), ("missed", missed)):
        if units:
            print(f"  {units.total()} {label}, such as {', '.join(unit for unit, _ in units.most_common(3))}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cmake", nargs="*")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--ref", default="HEAD")
    parser.add_argument(
        "--doxyfile", default="", help="further Doxyfile lines, such as PREDEFINED = __linux__"
    )
    options = parser.parse_intermixed_args()
    listed = Repository(options.checkout).run(
        "rev-list", "--first-parent", f"-{options.commits + 1}", options.ref
    )
    parent, *commits = reversed(listed.decode().split())
    outcomes: dict[str, list[Outcome]] = {basis: [] for basis in BASES}
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(Path(scratch).resolve(), options.checkout.resolve(), options.doxyfile)
        replay.run("git", "checkout", "--quiet", parent)
        replay.run(
            "cmake", "-G", "Ninja", "-B", replay.build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options.cmake
        )
        timings = replay.compile()
        bases = replay.snapshots()
        print("| Commit | Files | Actual | Compiler | Doxygen | Scan |\n|---|--:|--:|--:|--:|--:|")
        for commit in commits:
            replay.run("git", "checkout", "--quiet", commit)
            actual, heads = replay.compile(), replay.snapshots()
            changed = diff(replay.repository, parent, commit).paths
            for basis in BASES:
                outcomes[basis].append(predict(heads[basis], bases[basis], changed, timings, actual))
            cells = " | ".join(outcomes[basis][-1].cell() for basis in BASES)
            print(
                f"| {commit[:8]} | {len(changed)} | {len(actual)}, {sum(actual.values()):.1f} s | {cells} |",
                flush=True,
            )
            parent, bases, timings = commit, heads, timings | actual
    for basis in BASES:
        summarise(basis, outcomes[basis])


if __name__ == "__main__":
    main()
