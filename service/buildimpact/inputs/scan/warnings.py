"""What a scan could not follow, as one warning of each kind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from typing import NamedTuple

from buildimpact.inputs.scan.lexing import shown
from buildimpact.inputs.scan.resolve.nearest_file import Problem
from buildimpact.schemas.report import Notice

_EXAMPLES = 3
_TEXTS: dict[Problem, tuple[str, str]] = {
    "unresolved": (
        "Includes that lead to no file in the tree",
        "Add their folder with --include-dir. If they are generated or another project's, counts miss only"
        " what they include.",
    ),
    "ambiguous": (
        "Includes left out because several files are equally near",
        "Name the right folder with --include-dir, or give a compile_commands.json with --units.",
    ),
    "computed": (
        "Includes left out because a macro names the file",
        "Give the build folder instead for exact counts.",
    ),
}


class Unfollowed(NamedTuple):
    problem: Problem
    line: int
    spelling: str


def include_notices(unfollowed: Mapping[str, Sequence[Unfollowed]]) -> Iterator[Notice]:
    places: dict[Problem, dict[str, list[tuple[str, int]]]] = defaultdict(lambda: defaultdict(list))
    for path, includes in unfollowed.items():
        for problem, line, spelling in includes:
            places[problem][spelling].append((path, line))
    for problem, (what, advice) in _TEXTS.items():
        if by_name := places.get(problem):
            commonest = nsmallest(
                _EXAMPLES, ((-len(each), min(each), name) for name, each in by_name.items())
            )
            examples = [f"{shown(name)} at {path}:{line}" for _, (path, line), name in commonest]
            count = sum(map(len, by_name.values()))
            yield _notice(f"includes_{problem}", what, count, examples, advice)


def tree_notices(
    *,
    has_units: bool,
    missing: Collection[str],
    unforced: Collection[str],
    absent_dirs: Collection[str],
    submodules: Collection[str],
) -> Iterator[Notice]:
    if not has_units:
        yield Notice(
            "no_units",
            "The scan found no source to compile. Check [paths] exclude, or list units with --units.",
        )
    for code, what, paths, advice in (
        (
            "sources_missing",
            "Listed sources that are not in the tree",
            missing,
            "Write the list of units again, build once if they are generated, or give --root.",
        ),
        (
            "forced_includes_missing",
            "Forced includes that are not in the tree",
            unforced,
            "Configure the build so that they exist, or give the build folder instead.",
        ),
        (
            "include_dirs_missing",
            "Include folders that hold no file of the tree",
            absent_dirs,
            "Spell each --include-dir from the source root.",
        ),
        (
            "submodules_skipped",
            "Submodules whose files are not counted",
            submodules,
            "Give a compile_commands.json with --units to count them, or list them under [paths] exclude.",
        ),
    ):
        if paths:
            yield _notice(code, what, len(paths), nsmallest(_EXAMPLES, set(paths)), advice)


def _notice(code: str, what: str, count: int, examples: Iterable[str], advice: str) -> Notice:
    return Notice(code, f"{what}: {count:,}, such as {', '.join(examples)}. {advice}")
