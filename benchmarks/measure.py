"""Time whole processes side by side, and print ratios against their targets."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("buildimpact"))


@dataclass(frozen=True)
class Run:
    seconds: float
    # Of the largest single process.
    peak_mb: float
    # Of the process and those that it waited for.
    cpu_seconds: float


def run(command: Sequence[str], cwd: Path | None = None) -> Run:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def side_by_side(*commands: Sequence[str], rounds: int = 5, cwd: Path | None = None) -> list[Run]:
    """Each command's median over alternating rounds, after one round to warm the caches."""
    measured = [[run(command, cwd) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Run(
            statistics.median(each.seconds for each in runs),
            max(each.peak_mb for each in runs),
            statistics.median(each.cpu_seconds for each in runs),
        )
        for runs in zip(*measured, strict=True)
    ]


def show(
    what: str, value: float, unit: str, *, at_most: float = 0, at_least: float = 0, note: str = ""
) -> None:
    """Print one figure. `note` holds its baseline."""
    met = value <= at_most if at_most else value >= at_least
    target = f"<= {at_most:g}" if at_most else f">= {at_least:g}"
    print(
        f"{'met   ' if met else 'MISSED'} {what}: {value:,.2f}{unit} (target {target}{unit}) {note}".rstrip()
    )
