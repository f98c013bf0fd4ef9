"""`backfill` of a whole history into a new SQLite file, beside clang-scan-deps on its newest commit."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PROGRAM, run, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("compile_commands", type=Path, help="the checkout's compile_commands.json")
    arguments = parser.parse_args()
    scanner = shutil.which("clang-scan-deps-14") or shutil.which("clang-scan-deps")
    if not scanner:
        sys.exit("clang-scan-deps is not installed")
    count = ["git", "-C", arguments.checkout, "rev-list", "--first-parent", "--count", "HEAD"]
    commits = int(subprocess.check_output(count))

    baseline = run([scanner, "-j", "1", "-compilation-database", str(arguments.compile_commands)])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BUILDIMPACT_DATABASE_URL"] = f"sqlite:///{scratch}/history.sqlite"
        backfill = run([PROGRAM, "backfill", str(arguments.checkout), "--project", "benchmark"])
        size_bytes = sum(path.stat().st_size for path in Path(scratch).iterdir())

    times = f"{backfill.seconds:.1f} s against {baseline.seconds:.1f} s"
    what = f"backfill of {commits:,} commits, against clang-scan-deps on one"
    show(what, backfill.seconds / baseline.seconds, "x", at_most=2, note=times)
    show("database size for each commit", size_bytes / commits / 1000, " KB", at_most=4)


if __name__ == "__main__":
    main()
