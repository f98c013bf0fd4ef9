"""Run every benchmark whose inputs are given, and say which are left out. `make bench` calls this."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

X86_INCLUDES = ("arch/x86/include", "arch/x86/include/uapi", "include", "include/uapi")
LEVELDB_OPTIONS = ("-DCMAKE_CXX_STANDARD=17", "-DLEVELDB_BUILD_TESTS=OFF", "-DLEVELDB_BUILD_BENCHMARKS=OFF")
# Each script's arguments. A name in braces is an input.
BENCHMARKS = {
    "maps": ["{maps}"],
    "builds": [],
    "differential": [],
    "scan_accuracy": ["{armnn}", "{armnn_counts}"],
    "scan_commands": ["{armnn}", "{armnn_commands}"],
    "backfill": ["{armnn}", "{armnn_commands}"],
    "preprocess": ["{armnn_commands.parent}", "--edit", "{armnn}/src/armnn/Layer.cpp"],
    "scan": ["{linux}", *X86_INCLUDES],
    "cuts": ["{armnn}", "{linux}"],
    "pages": ["sqlite:///{scratch}/pages.db", "--armnn", "{armnn}", "--linux", "{linux}"],
    "serving": ["{maps}"],
    "isolation": ["{linux}", "{armnn}"],
    "refusals": [],
    "fix": ["{leveldb}", "--public", "--iwyu", "--clang", "--at-least=22", "--", *LEVELDB_OPTIONS],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("maps", "armnn", "armnn-counts", "armnn-commands", "linux", "leveldb"):
        parser.add_argument(f"--{name}")
    given = {name: Path(path).resolve() for name, path in vars(parser.parse_args()).items() if path}
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name, templates in BENCHMARKS.items():
            print(f"\n== {name}", flush=True)
            try:
                arguments = [each.format(scratch=scratch, **given) for each in templates]
            except KeyError as absent:
                print(f"left out: set {absent.args[0].upper()}")
                continue
            failed |= (
                subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]) != 0
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
