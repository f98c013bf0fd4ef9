"""`fix` on a CMake project: what it saves and costs, and whether a real build bears out its figures.

    python benchmarks/fix.py CHECKOUT [--public] [--iwyu] [--clang] [--test COMMAND] [-- CMAKE_OPTION...]

It works on a copy of the checkout. COMMAND runs in the build folder, before the patch and after it.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PROGRAM, show


def timed(
    *command: object, cwd: Path | None = None, stdin: str = "", check: bool = True
) -> tuple[str, float]:
    """The command's output, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if check and done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def configure(root: Path, build: Path, options: list[str]) -> Path:
    timed("cmake", "-S", root, "-B", build, "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
    return build


def really_read(root: Path, build: Path) -> dict[str, int]:
    """The totals by Ninja's own records, without any of our code."""
    pairs = parsed_bytes = 0
    for record in timed("ninja", "-C", build, "-t", "deps")[0].split("\n\n"):
        paths = {(build / line.strip()).resolve() for line in record.splitlines()[1:]}
        pairs += sum(path.is_relative_to(root) or path.is_relative_to(build) for path in paths)
        parsed_bytes += sum(map(os.path.getsize, paths))
    return {"pairs": pairs, "parsed_bytes": parsed_bytes}


def saved_percent(before: dict[str, int], after: dict[str, int]) -> float:
    return 100 * (1 - after["parsed_bytes"] / before["parsed_bytes"])


def beside_iwyu(checkout: Path, scratch: Path, options: list[str], before: dict[str, int]) -> None:
    root = Path(shutil.copytree(checkout, scratch / "iwyu", symlinks=True))
    build = configure(root, scratch / "iwyu-build", options)
    advice, seconds = timed("iwyu_tool", "-p", build, check=False)
    timed("fix_include", "--nosafe_headers", cwd=build, stdin=advice, check=False)
    failures = timed("ninja", "-C", build, "-k0", check=False)[0].count("FAILED: ")
    after = really_read(root, build)
    print(
        f"       include-what-you-use: {saved_percent(before, after):.2f}% fewer bytes, {after['pairs']:,} "
        f"pairs, {seconds:.0f} CPU s; steps of the build that then fail: {failures}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("options", nargs="*", metavar="CMAKE_OPTION")
    parser.add_argument("--public", action="store_true")
    parser.add_argument("--iwyu", action="store_true", help="Run include-what-you-use too.")
    parser.add_argument("--clang", action="store_true", help="Build the patched project with clang too.")
    parser.add_argument("--test", metavar="COMMAND")
    parser.add_argument("--at-least", type=float, default=0, metavar="PERCENT")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Work here, and leave the results.")
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(given.keep or temporary).resolve()
        root = Path(shutil.copytree(given.checkout, scratch / "project", symlinks=True))
        build = configure(root, scratch / "build", given.options)
        clean_seconds = timed("ninja", "-C", build)[1]
        before = really_read(root, build)
        if given.test:
            timed("sh", "-c", given.test, cwd=build)
        patch, flags = scratch / "fix.patch", ["--public"] * given.public
        answer, seconds = timed(PROGRAM, "fix", build, "--output", patch, "--format", "json", *flags)
        (scratch / "fix.json").write_text(answer)
        report = json.loads(answer)
        timed("git", "apply", patch, cwd=root)
        timed("ninja", "-C", build)
        after = really_read(root, build)
        print(f"       {report['total_units']} units, {len(report['fixes'])} edits: {before} to {after}")
        show("fewer bytes parsed", saved_percent(before, after), "%", at_least=given.at_least)
        note = f"({seconds:.0f} and {clean_seconds:.0f} CPU s)"
        show("CPU time of fix, in clean builds", seconds / clean_seconds, "", at_most=12, note=note)
        exact = (report["before"], report["after"]) == (before, after)
        print(
            "met    the predicted totals are the real ones"
            if exact
            else f"MISSED predicted {report['after']}"
        )
        if given.test:
            timed("sh", "-c", given.test, cwd=build)
            print("met    the project's tests pass")
        if given.clang:
            compilers = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]
            timed("ninja", "-C", configure(root, scratch / "clang", [*given.options, *compilers]))
            print("met    the result builds with clang")
        if given.iwyu:
            beside_iwyu(given.checkout, scratch, given.options, before)
    return int(not exact)


if __name__ == "__main__":
    sys.exit(main())
