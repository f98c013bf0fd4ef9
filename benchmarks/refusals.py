"""What it costs to refuse input that is just past the default limit on units or on members.

    python benchmarks/refusals.py [FOLDER]

Writing the inputs takes far longer than refusing them, so a FOLDER keeps them for the next run. Times are CPU
seconds of `report`.
"""

import gzip
import multiprocessing
import os
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from measure import PROGRAM, show

from buildimpact.settings import Limits

UNITS, MEMBERS = range(Limits().units + 1), range(Limits().members + 1)


def ninja_text(path: Path) -> None:
    entry = "o/{0}.o: #deps 2, deps mtime 1 (VALID)\n    src/{0}.c\n    src/core.h\n\n"
    path.write_text("".join(map(entry.format, UNITS)))


def ninja_binary(path: Path) -> None:
    with path.open("wb") as log:
        log.write(b"# ninjadeps\n" + struct.pack("<I", 4))
        for unit in UNITS:
            log.write(struct.pack("<I12si", 16, b"%d.o" % unit, ~(2 * unit)))
            log.write(struct.pack("<I12si", 16, b"%d.c" % unit, ~(2 * unit + 1)))
            log.write(struct.pack("<IIQI", 1 << 31 | 16, 2 * unit, 1, 2 * unit + 1))


def make_rules(path: Path) -> None:
    path.write_text("".join(f"o/{unit}.o: src/{unit}.c \\\n src/core.h\n" for unit in UNITS))


def clang_scan(path: Path) -> None:
    units = ",".join(f'{{"input-file":"/s/{unit}.c","file-deps":["/s/{unit}.c"]}}' for unit in UNITS)
    path.write_text(f'{{"translation-units":[{units}]}}')


def zipped(path: Path, members: range = MEMBERS) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            archive.writestr(f"{member}.d", "")


def tarred(path: Path, members: range = MEMBERS) -> None:
    with gzip.open(path, "wb", compresslevel=1) as archive:
        for member in members:
            archive.write(tarfile.TarInfo(f"{member}.d").tobuf())
        archive.write(bytes(1024))


INPUTS = {
    "deps.txt": ninja_text,
    ".ninja_deps": ninja_binary,
    "rules.txt": make_rules,
    "scan.json": clang_scan,
    "depfiles.zip": partial(zipped, members=UNITS),
    "depfiles.tar.gz": partial(tarred, members=UNITS),
    "members.zip": zipped,
    "members.tar.gz": tarred,
}


def refuse(path: Path) -> None:
    process = subprocess.Popen([PROGRAM, "report", path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said = process.stderr.read().decode()
    usage = os.wait4(process.pid, 0)[2]
    if "limits." not in said:
        sys.exit(f"{path.name} is not refused for its size: {said}")
    show(f"refusing {path.name}", usage.ru_utime + usage.ru_stime, " s", at_most=2)
    show("  its memory", usage.ru_maxrss / 1024, " MB", at_most=200)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        for name, write in INPUTS.items():
            if not (folder / name).exists():
                # A child's peak memory starts at its parent's, so this process must stay small.
                writer = multiprocessing.Process(target=write, args=[folder / name])
                writer.start()
                writer.join()
            refuse(folder / name)


if __name__ == "__main__":
    main()
