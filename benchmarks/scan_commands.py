"""A scan with compiler commands, beside clang-scan-deps: how many header counts are exact, and the CPU time.

python benchmarks/scan_commands.py CHECKOUT BUILD/compile_commands.json
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from measure import PROGRAM, show, side_by_side


def compiler_counts(rules: str, checkout: Path, build: Path) -> Counter[str]:
    """Each project header's units, from clang-scan-deps' makefile rules."""

    @cache
    def spelled(name: str) -> str | None:
        path = Path(os.path.normpath(build / name))
        if path.is_relative_to(checkout):
            return str(path.relative_to(checkout))
        return f"<build>/{path.relative_to(build)}" if path.is_relative_to(build) else None

    units = [list(map(spelled, rule.split()[1:])) for rule in rules.replace("\\\n", " ").splitlines()]
    headers = {path for _source, *others in units for path in others}
    # A source that another includes is a header, and its own units read it too.
    return Counter(path for files in units for path in set(files) if path and path in headers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("compile_commands", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the timing out")
    arguments = parser.parse_args()
    checkout, database = arguments.checkout.resolve(), arguments.compile_commands.resolve()
    scanner = shutil.which("clang-scan-deps-14") or shutil.which("clang-scan-deps")
    if not scanner:
        sys.exit("clang-scan-deps is not installed")
    theirs = [scanner, "-j", "1", "-compilation-database", str(database)]
    ours = [PROGRAM, "report", str(checkout), "--basis=scan", f"--units={database}", "--changed=none"]

    wanted = compiler_counts(subprocess.check_output(theirs, text=True), checkout, database.parent)
    report = json.loads(subprocess.check_output([*ours, "--format=json", "--limit=0"]))
    counts = Counter({header["path"]: header["units"] for header in report["headers"]})
    headers = sorted(wanted.keys() | counts.keys())
    wrong = [path for path in headers if counts[path] != wanted[path]]
    for path in wrong:
        print(f"       {path}: scan {counts[path]}, compiler {wanted[path]}")
    exact = len(headers) - len(wrong)
    note = f"{exact} of {len(headers)}; {sum(counts[path] < wanted[path] for path in wrong)} too low"
    show(f"{checkout.name}: exact header counts", 100 * exact / len(headers), "%", at_least=95, note=note)
    if arguments.rounds:
        scan, compiler = (each.cpu_seconds for each in side_by_side(ours, theirs, rounds=arguments.rounds))
        note = f"{scan:.2f} against {compiler:.2f} CPU seconds"
        show(f"{checkout.name}: faster than clang-scan-deps", compiler / scan, "x", at_least=3, note=note)


if __name__ == "__main__":
    main()
