"""`report` on an archive of Doxygen maps, against a script that only unpacks and parses them.

usage: python benchmarks/maps.py MAPS.tar.xz
"""

import argparse
import sys

from measure import PROGRAM, show, side_by_side

PARSE_ONLY = """
import sys, tarfile, lxml.html
with tarfile.open(sys.argv[1]) as archive:
    for entry in archive:
        if entry.isfile() and entry.name.endswith(".map"):
            lxml.html.fromstring(archive.extractfile(entry).read())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", help="a tar archive of *__incl.map files")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    report, parsing = side_by_side(
        [PROGRAM, "report", options.archive, "--format", "json"],
        [sys.executable, "-c", PARSE_ONLY, options.archive],
        rounds=options.rounds,
    )
    note = f"{report.seconds:.2f} s against {parsing.seconds:.2f} s"
    show("report on maps / parsing them", report.seconds / parsing.seconds, "x", at_most=2, note=note)
    show("report on maps, peak memory", report.peak_mb, " MB", at_most=100)


if __name__ == "__main__":
    main()
