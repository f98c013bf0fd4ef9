"""Touch each header of a built CMake tree, and compare the compilations that rerun with the report.

usage: python benchmarks/touch_headers.py SOURCE BUILD [--dry-run]

This changes file times and runs the build tool, so use a copy of your own. With --dry-run (Ninja only)
nothing is compiled: `ninja -n` lists what would be, and each file gets its time back.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from measure import PROGRAM

HEADER_ENDINGS = {".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".def"}


def compilations(build: Path, dry_run: bool) -> int:
    command = ["ninja", "-C", build, "-n"] if dry_run else ["cmake", "--build", build, "--parallel", "2"]
    return len(re.findall(rb"Building \w+ object", subprocess.check_output(command)))


def rebuilt_by(header: Path, build: Path, dry_run: bool) -> int:
    before = header.stat()
    # File times advance in ticks of some milliseconds.
    time.sleep(0.02)
    os.utime(header)
    try:
        return compilations(build, dry_run)
    finally:
        if dry_run:
            os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("--dry-run", action="store_true")
    options = parser.parse_args()
    source, build = options.source.absolute(), options.build.absolute()
    if compilations(build, options.dry_run):
        sys.exit("The build was not up to date. Finish it, and run this again.")
    command = [PROGRAM, "report", build, "--root", source, "--format", "json", "--limit", "0"]
    report = json.loads(subprocess.check_output(command))
    reported = {row["path"]: row["units"] for row in report["headers"] if (source / row["path"]).is_file()}
    # Headers that the report leaves out must rebuild nothing.
    on_disk = (
        path for path in source.rglob("*") if path.suffix in HEADER_ENDINGS and build not in path.parents
    )
    headers = sorted({*reported, *(path.relative_to(source).as_posix() for path in on_disk)})
    # A source that another includes has a row too, and its own unit is in the count.
    measured = {header: rebuilt_by(source / header, build, options.dry_run) for header in headers}
    wrong = [header for header in headers if measured[header] != reported.get(header, 0)]
    for header in wrong:
        print(f"{header}: {measured[header]} reran, {reported.get(header, 0)} reported")
    print(
        f"{len(headers) - len(wrong)} of {len(headers)} files agree ({len(reported)} are read); "
        f"{report['total_units']} units, {sum(measured.values())} recompilations"
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
