"""Time `report` on a generated Ninja build against `ninja -t deps | awk`, and at ten times the size.

usage: python benchmarks/builds.py [--units 5000] [--rounds 5] [--keep FOLDER]
"""

import argparse
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import PROGRAM, show, side_by_side

ROOT = "/home/ci/project"
SYSTEM_HEADERS = 600
SYSTEM_READS, PROJECT_READS = 200, 200
UNITS_PER_TARGET = 50
COUNT = "ninja -t deps | awk '/^ / { n[$1]++ } END { for (h in n) print n[h], h }'"
RULE = """rule CXX_COMPILER__t{0}_
  depfile = $DEP_FILE
  deps = gcc
  command = /usr/bin/c++ $DEFINES $INCLUDES $FLAGS -MD -MT $out -MF $DEP_FILE -o $out -c $in

"""
EDGE = """build {output}: CXX_COMPILER__t{target}_ {source} || cmake_object_order_depends_target_t{target}
  DEFINES = -DTARGET_{target}
  DEP_FILE = {output}.d
  FLAGS = -O2 -g -DNDEBUG -Wall -Wextra -std=gnu++17
  INCLUDES = -I{root}/include -I{root}/src/t{target} -I{root}/build/generated
  OBJECT_DIR = CMakeFiles/t{target}.dir
  OBJECT_FILE_DIR = CMakeFiles/t{target}.dir/src/t{target}

"""


def path_record(name: str, number: int) -> bytes:
    padded = name.encode() + b"\0" * (-len(name) % 4)
    return struct.pack("<I", len(padded) + 4) + padded + struct.pack("<i", ~number)


def generate(folder: Path, units: int) -> None:
    """A folder as CMake and Ninja leave it: the manifest, both logs, and no objects."""
    chance = np.random.default_rng(1)
    folder.mkdir(parents=True, exist_ok=True)
    headers = [f"/usr/include/c++/12/bits/system_{number}.h" for number in range(SYSTEM_HEADERS)]
    headers += [f"{ROOT}/include/part_{number % 97}/header_{number}.h" for number in range(units)]
    with (
        open(folder / ".ninja_deps", "wb") as deps,
        open(folder / ".ninja_log", "w") as log,
        open(folder / "build.ninja", "w") as manifest,
    ):
        deps.write(b"# ninjadeps\n" + struct.pack("<i", 4))
        deps.writelines(path_record(name, number) for number, name in enumerate(headers))
        log.write("# ninja log v5\n")
        manifest.write(f"cmake_ninja_workdir = {ROOT}/build/\n")
        manifest.write(
            f"rule RERUN_CMAKE\n  command = cmake --regenerate-during-build -S{ROOT} -B{ROOT}/build\n"
        )
        outputs = []
        for unit in range(units):
            target = unit // UNITS_PER_TARGET
            source = f"{ROOT}/src/t{target}/unit_{unit}.cpp"
            output = f"CMakeFiles/t{target}.dir/src/t{target}/unit_{unit}.cpp.o"
            outputs.append(output)
            own = len(headers) + 2 * unit
            system = chance.choice(SYSTEM_HEADERS, SYSTEM_READS, replace=False)
            project = SYSTEM_HEADERS + chance.choice(units, PROJECT_READS, replace=False)
            inputs = np.concatenate([[own, 1, 0, own + 1], system, project]).astype("<u4")
            deps.write(path_record(output, own) + path_record(source, own + 1))
            deps.write(struct.pack("<I", 1 << 31 | 4 * len(inputs)) + inputs.tobytes())
            log.write(f"0\t{chance.integers(500, 20_000)}\t1\t{output}\t{unit:x}\n")
            if unit % UNITS_PER_TARGET == 0:
                manifest.write(RULE.format(target))
            manifest.write(EDGE.format(output=output, source=source, target=target, root=ROOT))
        manifest.write(f"build all: phony {' '.join(outputs)}\ndefault all\n")


def check_counts(folder: Path) -> None:
    """A fast answer counts only if it is the same answer."""
    counted = subprocess.run(COUNT, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout
    rows = (line.split() for line in counted.splitlines())
    wanted = {path.removeprefix(ROOT + "/"): int(units) for units, path in rows if f"{ROOT}/include" in path}
    report = json.loads(
        subprocess.check_output([PROGRAM, "report", folder, "--format", "json", "--limit", "0"])
    )
    if {row["path"]: row["units"] for row in report["headers"]} != wanted:
        sys.exit("the report and ninja disagree")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--units", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="generate the builds here, and leave them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = ((options.keep or Path(scratch)) / name for name in ("small", "large"))
        generate(small, options.units)
        generate(large, options.units * 10)
        ours, theirs = side_by_side(
            [PROGRAM, "report", "."], ["sh", "-c", COUNT], cwd=small, rounds=options.rounds
        )
        (tenfold,) = side_by_side([PROGRAM, "report", "."], cwd=large, rounds=options.rounds)
        check_counts(small)
    note = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
    show("report against ninja -t deps | awk", theirs.seconds / ours.seconds, "x", at_least=2, note=note)
    note = f"{tenfold.seconds:.2f} s"
    show("time at ten times the units", tenfold.seconds / ours.seconds, "x", at_most=11, note=note)
    note = f"{tenfold.peak_mb:.0f} MB against {ours.peak_mb:.0f} MB"
    show("memory at ten times the units", tenfold.peak_mb / ours.peak_mb, "x", at_most=11, note=note)


if __name__ == "__main__":
    main()
