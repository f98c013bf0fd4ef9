"""`report` on a large tree, such as Linux, beside a grep for its #include lines.

python benchmarks/scan.py LINUX arch/x86/include arch/x86/include/uapi include include/uapi
"""

import argparse
from pathlib import Path

from measure import PROGRAM, show, side_by_side

GREP = r"LC_ALL=C grep -rhE --include='*.c' --include='*.h' '^\s*#\s*include' . | wc -l"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("include_dirs", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    command = [PROGRAM, "report", ".", *(f"--include-dir={each}" for each in arguments.include_dirs)]
    report, grep = side_by_side(command, ["sh", "-c", GREP], rounds=arguments.rounds, cwd=arguments.tree)
    times = f"{report.seconds:.1f} s against {grep.seconds:.1f} s"
    show("report on a tree, against grep", report.seconds / grep.seconds, "x", at_most=6, note=times)
    show("report on a tree, peak memory", report.peak_mb, " MB", at_most=500)


if __name__ == "__main__":
    main()
