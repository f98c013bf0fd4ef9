"""How many of a compiler's header counts a scan meets exactly, given only the units.

The JSON file holds `units`, the source of each compilation, and `headers`, each header's count of units.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("expected", type=Path)
    arguments = parser.parse_args()
    expected = json.loads(arguments.expected.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        units = Path(scratch, "units.txt")
        units.write_text("\n".join(expected["units"]), encoding="utf-8")
        command = [PROGRAM, "report", arguments.checkout, "--units", units, "--format=json", "--limit=0"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    counts = {header["path"]: header["units"] for header in report["headers"]}
    wanted = expected["headers"]
    for path in sorted(wanted):
        if counts.get(path) != wanted[path]:
            print(f"       {path}: scan {counts.get(path, 0)}, compiler {wanted[path]}")
    exact = sum(counts.get(path) == count for path, count in wanted.items())
    note = f"{exact} of {len(wanted)}; {len(counts.keys() - wanted.keys())} headers too many"
    show("header counts that a scan meets exactly", 100 * exact / len(wanted), "%", at_least=97, note=note)


if __name__ == "__main__":
    main()
