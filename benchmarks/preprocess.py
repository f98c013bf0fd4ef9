"""--preprocess: whether it equals a build's records, and its CPU time beside clang-scan-deps.

    python benchmarks/preprocess.py BUILD --built          # BUILD has been built
    python benchmarks/preprocess.py BUILD --edit SOURCE    # BUILD is configured for clang

SOURCE gets one more line for each run, and is restored at the end.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import PROGRAM, run, show

from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.inputs.preprocess import preprocess


def pairs(request: InputRequest) -> set[tuple[str, str]]:
    """Each unit with each file that it reads, system files too."""
    snapshot = open_input(request).snapshot
    return {(snapshot.units[at].key, path) for path, units in snapshot.units_by_file.items() for at in units}


def compare(build: Path) -> None:
    recorded = pairs(InputRequest(inputs=[build]))
    silently = partial(preprocess, progress=lambda answers, _total: answers)
    asked = pairs(InputRequest(inputs=[build], preprocess=silently))
    for unit, path in sorted(recorded ^ asked)[:10]:
        print(f"       {unit}: only {'recorded' if (unit, path) in recorded else 'preprocessed'}: {path}")
    note = f"{len({unit for unit, _ in recorded}):,} units read {len(recorded):,} files in all"
    equal = 100 * len(recorded & asked) / len(recorded | asked)
    show(f"{build.name}: equal to the records", equal, "%", at_least=100, note=note)


def time_runs(build: Path, source: Path, cache: Path, rounds: int) -> None:
    scanner = shutil.which("clang-scan-deps-14") or shutil.which("clang-scan-deps")
    if not scanner:
        sys.exit("clang-scan-deps is not installed")
    theirs = [scanner, "-compilation-database", str(build / "compile_commands.json")]
    measured: dict[str, list[float]] = {}

    def measure(name: str, command: list[str]) -> None:
        measured.setdefault(name, []).append(run(command).cpu_seconds)

    original = source.read_bytes()
    try:
        for _ in range(rounds):
            measure("theirs", theirs)
            for command in ("affected", "report"):
                ours = [PROGRAM, command, str(build), "--preprocess", f"--changed={source}"]
                shutil.rmtree(cache, ignore_errors=True)
                measure(f"{command} first", ours)
                source.write_bytes(source.read_bytes() + b"\n")
                measure(f"{command} again", ours)
    finally:
        source.write_bytes(original)
    seconds = {name: statistics.median(each) for name, each in measured.items()}
    for name, target in (("first", 1.5), ("again", 0.15)):
        for command in ("affected", "report"):
            own = seconds[f"{command} {name}"]
            note = f"{own:.2f} against {seconds['theirs']:.2f} CPU seconds"
            what = f"{command} --preprocess{', after one edit,' * (name == 'again')} beside clang-scan-deps"
            show(what, own / seconds["theirs"], "x", at_most=target, note=note)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path)
    parser.add_argument("--built", action="store_true")
    parser.add_argument("--edit", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = cache = os.path.join(scratch, "cache")
        if options.built:
            compare(options.build.resolve())
        if options.edit:
            time_runs(options.build.resolve(), options.edit.resolve(), Path(cache), options.rounds)


if __name__ == "__main__":
    main()
