"""Take `precompile`'s advice as written, and compare clean builds of a CMake project in CPU seconds.

    python benchmarks/precompile.py CHECKOUT --targets NAME... --by-eye HEADER... [-- CMAKE ARGUMENTS]

The checkout is cloned, not touched. One build precompiles the headers chosen by eye, in each of `--targets`.
The three builds run at the same time, so that other work on the machine weighs on them alike.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, show


def configure(checkout: Path, folder: Path, script: str, arguments: list[str]) -> Path:
    """A clone whose top CMakeLists.txt ends with an include() of `script`, and its build folder."""
    tree, build = folder / "tree", folder / "build"
    subprocess.run(["git", "clone", "--quiet", checkout, tree], check=True)
    if script:
        (tree / "precompiled.cmake").write_text(script)
        with (tree / "CMakeLists.txt").open("a") as lists:
            lists.write("\ninclude(precompiled.cmake)\n")
    subprocess.run(
        ["cmake", "-G", "Ninja", "-S", tree, "-B", build, *arguments], check=True, capture_output=True
    )
    return build


def cpu_seconds(*builds: Path) -> list[float]:
    """Of clean builds, with their links."""
    for build in builds:
        subprocess.run(["ninja", "-C", build, "-t", "clean"], check=True, capture_output=True)
    running = [subprocess.Popen(["ninja", "-j1", "-C", each], stdout=subprocess.DEVNULL) for each in builds]
    ended = [os.wait4(process.pid, 0) for process in running]
    if any(status for _, status, _ in ended):
        raise SystemExit("a build failed")
    return [usage.ru_utime + usage.ru_stime for _, _, usage in ended]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cmake", nargs="*")
    parser.add_argument("--targets", nargs="+", required=True)
    parser.add_argument("--by-eye", nargs="+", required=True, metavar="HEADER", help="such as string")
    parser.add_argument(
        "--at-least", type=float, default=0, metavar="PERCENT", help="a target for the saving"
    )
    options = parser.parse_intermixed_args()
    headers = " ".join(f"<{each}>" for each in options.by_eye)
    by_eye = "".join(f"target_precompile_headers({each} PRIVATE {headers})\n" for each in options.targets)
    with tempfile.TemporaryDirectory() as scratch:
        plain = configure(options.checkout, Path(scratch, "plain"), "", options.cmake)
        cpu_seconds(plain)
        report = json.loads(subprocess.check_output([PROGRAM, "precompile", plain, "--format", "json"]))
        advised = configure(options.checkout, Path(scratch, "advised"), report["script"], options.cmake)
        guessed = configure(options.checkout, Path(scratch, "by-eye"), by_eye, options.cmake)
        before, after, after_guess = cpu_seconds(plain, advised, guessed)
    for each in report["targets"]:
        print(f"{each['target']}: {each['reuse_from'] or ' '.join(each['headers'])}")
    saved, guess = 100 * (1 - after / before), 100 * (1 - after_guess / before)
    print(
        f"{before:.1f} s as it is, {after:.1f} s as advised, {after_guess:.1f} s by eye ({guess:.0f}% saved)"
    )
    note = f"estimated {report['share_saved']:.0%}"
    show("saved by the advice", saved, "%", at_least=max(options.at_least, round(guess, 1)), note=note)


if __name__ == "__main__":
    main()
