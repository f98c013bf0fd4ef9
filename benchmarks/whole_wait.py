"""Replay a CMake project's last commits, and compare `build_seconds` with real incremental Ninja builds.

    python benchmarks/whole_wait.py CHECKOUT [--commits 20] [--ref HEAD] [-- CMAKE ARGUMENTS]

Each build runs on one job, and is predicted from the timings as they stood before it, on three clocks:

    wall      Ninja's log, against the time that the build took. This needs an idle machine.
    cpu       Each step's CPU time in place of the log's, against the CPU time of the whole build. Linux only.
    parallel  The same CPU times, against Ninja running the build's steps on --jobs jobs, each step replaced
              by a pause as long as its CPU time. This tests the schedule without needing that many cores.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from measure import show
from replay import Replay

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.paging import Page
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Base, Rebuild
from buildimpact.sources.git.changes import diff
from buildimpact.sources.git.repository import Repository
from buildimpact.workflows.assessment import Assessment, Baseline

Timings = dict[str, float]


def children_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def ninja(build: Path, *targets: str) -> tuple[Timings, Timings, float, float]:
    """Each step's wall and CPU seconds by its outputs, and the whole run's."""
    log = build / ".ninja_log"
    before = set(log.read_text().splitlines()) if log.exists() else set()
    started, marks = time.perf_counter(), [0.0]
    environment = os.environ | {"NINJA_STATUS": "[done %f] "}
    process = subprocess.Popen(["ninja", "-j1", *targets], cwd=build, env=environment, stdout=subprocess.PIPE)
    # Into a pipe, Ninja prints a step's line when it ends.
    marks += (children_cpu_seconds(process.pid) for line in process.stdout if line.startswith(b"[done "))
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - started
    if status:
        raise SystemExit("the build failed")
    if targets:
        # Regenerating rewrites the whole log.
        took = usage.ru_utime + usage.ru_stime
        return (
            *([{"build.ninja": elapsed}, {"build.ninja": took}] if marks[1:] else [{}, {}]),
            elapsed,
            took,
        )
    lines = [line.split("\t") for line in log.read_text().splitlines()[1:] if line not in before]
    steps = list(dict.fromkeys((start, end) for start, end, *_ in lines))
    spent = {step: after - earlier for step, earlier, after in zip(steps, marks, marks[1:], strict=False)}
    wall = {output: (int(end) - int(start)) / 1000 for start, end, _, output, _ in lines}
    cpu = {output: spent[start, end] for start, end, _, output, _ in lines}
    return wall, cpu, elapsed, usage.ru_utime + usage.ru_stime


def build_once(build: Path) -> tuple[Timings, Timings, float, float]:
    first, second = ninja(build, "build.ninja"), ninja(build)
    if not first[0]:
        return second
    return first[0] | second[0], first[1] | second[1], first[2] + second[2], first[3] + second[3]


def paused_build(build: Path, cpu: Timings, jobs: int, stretch: float) -> float:
    """Run the steps that just ran, in the manifest's order and with Ninja's own account of their inputs."""
    ran = [output for output in cpu if output != "build.ninja"]
    manifest = (build / "build.ninja").read_text()
    lines = ["rule pause", "  command = sleep $seconds"]
    for output in sorted(ran, key=lambda each: manifest.find(f"\nbuild {each}")):
        query = subprocess.check_output(["ninja", "-t", "query", output], cwd=build, text=True)
        inputs = {line.strip(" |") for line in query.partition("  outputs:")[0].splitlines()[2:]}
        lines += [
            f"build {output}: pause {' '.join(inputs.intersection(ran))}",
            f"  seconds = {cpu[output] * stretch:.3f}",
        ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "build.ninja").write_text("\n".join(lines) + "\n")
        started = time.perf_counter()
        subprocess.run(["ninja", f"-j{jobs}"], cwd=folder, check=True, capture_output=True)
        return (time.perf_counter() - started) / stretch + cpu.get("build.ninja", 0)


def predict(head: Snapshot, base: Snapshot, changed: list[str], timings: Timings, jobs: int) -> Rebuild:
    head = replace(head, seconds=timings)
    baseline = Baseline(base, Base("base", "base", 0))
    assessment = Assessment(head=head, prices=price_units(head), baseline=baseline, changed=changed)
    return assessment.report(Page(1), jobs).rebuild


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cmake", nargs="*")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--ref", default="HEAD")
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--stretch", type=float, default=1, help="lengthen the pauses, on a busy machine")
    options = parser.parse_intermixed_args()
    listed = Repository(options.checkout).run(
        "rev-list", "--first-parent", f"-{options.commits + 1}", options.ref
    )
    parent, *commits = reversed(listed.decode().split())
    errors: dict[str, list[float]] = {"wall": [], "cpu": [], "parallel": [], "cpu, compiling alone": []}
    with tempfile.TemporaryDirectory() as scratch:
        replay = Replay(Path(scratch).resolve(), options.checkout.resolve(), "")
        replay.run("git", "checkout", "--quiet", parent)
        replay.run("cmake", "-G", "Ninja", "-B", replay.build, *options.cmake)
        wall, cpu, _, _ = build_once(replay.build)
        base = open_input(InputRequest(inputs=[replay.build])).snapshot
        print("| Commit | Links, predicted and real |", " | ".join(errors), "|")
        for commit in commits:
            replay.run("git", "checkout", "--quiet", commit)
            new_wall, new_cpu, elapsed, spent = build_once(replay.build)
            if new_cpu:
                head = open_input(InputRequest(inputs=[replay.build])).snapshot
                changed = diff(replay.repository, parent, commit).paths
                on_one = predict(head, base, changed, cpu, 1)
                pairs = (
                    (predict(head, base, changed, wall, 1).build_seconds, elapsed),
                    (on_one.build_seconds, spent),
                    (
                        predict(head, base, changed, cpu, options.jobs).build_seconds,
                        paused_build(replay.build, new_cpu, options.jobs, options.stretch),
                    ),
                    (on_one.compile_seconds, spent),
                )
                for found, (predicted, real) in zip(errors.values(), pairs, strict=True):
                    found.append(abs(predicted / real - 1))
                links = sum(head.steps[key].kind == "link" for key in new_cpu if key in head.steps)
                cells = " | ".join(f"{predicted:.2f} s, {real:.2f} s" for predicted, real in pairs)
                print(f"| {commit[:8]} | {on_one.links}, {links} | {cells} |", flush=True)
                base, wall, cpu = head, wall | new_wall, cpu | new_cpu
            parent = commit
    for clock, found in errors.items():
        show(
            f"median error ({clock})",
            100 * statistics.median(found),
            "%",
            at_most=15,
            note=f"{len(found)} builds",
        )


if __name__ == "__main__":
    main()
