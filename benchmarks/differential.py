"""Build random small projects, edit each file, and compare the units that we name with those that recompile.

usage: python benchmarks/differential.py [--seeds 300] [--first 0]

The seeds take turns among CMake with Ninja, CMake with Make, and a plain makefile.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.differential import TOOLS, edits
from tests.support.random_projects import random_project


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=300)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    features: Counter[str] = Counter()
    for seed in range(options.first, options.first + options.seeds):
        tool = TOOLS[seed % len(TOOLS)]
        features.update(set(random_project(seed).features))
        with tempfile.TemporaryDirectory() as scratch:
            for edit in edits(seed, tool, scratch):
                totals.update(edits=bool(edit.path), wrong=not edit.is_right)
                totals.update(recompiled=len(edit.recompiled) if edit.path else 0)
                totals.update(longer=edit.answered_remotely > edit.recompiled)
                if not edit.is_right:
                    print(f"seed {seed}, {tool}: {edit}", flush=True)
    print(
        "projects with each feature:",
        ", ".join(f"{name} {count}" for name, count in sorted(features.items())),
    )
    print(f"edits for which the build folder alone gave a longer list: {totals['longer']}")
    note = f"{options.seeds} projects, {totals['edits']:,} edits, {totals['recompiled']:,} recompilations"
    print(f"{'MISSED' if totals['wrong'] else 'met   '} wrong sets: {totals['wrong']} (target 0) {note}")
    return int(totals["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
