"""Match the paths of a compiler's or Doxygen's snapshot to the files of a checkout."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from buildimpact.inputs.layout import OUTSIDE_BUILD
from buildimpact.inputs.scan.lexing import Lexed, Lexer, lex
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.inputs.scan.resolve.file_index import Lookup
from buildimpact.model.paths import below, is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.objects import Entry


def is_outside(path: str) -> bool:
    return is_system(path) or path.startswith(OUTSIDE_BUILD)


def located(path: str, tree: Path, build_dir: str | None) -> str:
    """Where a snapshot's file lies on this disk."""
    built = below(OUTSIDE_BUILD, path)
    return os.path.join(build_dir, built) if built and build_dir else os.path.join(tree, path)


def lexed_on_disk(
    paths: Iterable[str], tree: Path, build_dir: str | None = None, lexer: Lexer = lex
) -> dict[str, Lexed]:
    """Those of a snapshot's files that can be read on this machine."""
    files = ((path, located(path, tree, build_dir)) for path in paths)
    present = {
        path: Entry("file", file) for path, file in files if os.path.isfile(file) and os.access(file, os.R_OK)
    }
    return dict(zip(present, load(None, present, lexer), strict=True))


def root_prefix(snapshot: Snapshot, paths: Collection[str], lookup: Lookup) -> str:
    """Where in the checkout a guessed root lies, with its slash. Two equally good places settle nothing."""
    if not snapshot.root_guessed:
        return ""
    votes = Counter(
        found[: -len(path)]
        for path in paths
        if path not in snapshot.partial_paths
        for found in lookup.ending_in(path, fold=snapshot.ignore_case)
    )
    ranked = [*votes.most_common(2), ("", 0), ("", 0)]
    return ranked[0][0] if ranked[0][1] > max(ranked[1][1], votes[""]) else ""


def candidates(snapshot: Snapshot, paths: Iterable[str], prefix: str, lookup: Lookup) -> dict[str, set[str]]:
    """The checkout's files that each of `paths` may be."""
    found: dict[str, set[str]] = {}
    for path in paths:
        if path in snapshot.partial_paths:
            matches = lookup.ending_in(path) or lookup.ending_in(path, fold=True)
            found[path] = {each for each in matches.values() if not lookup.is_built(each)}
        else:
            match = lookup.find(prefix + path) or lookup.find_folded(prefix + path)
            found[path] = {match} if match else set()
    # A file that the snapshot names in full is not also the one that it names in part.
    named = {match for path, each in found.items() if path not in snapshot.partial_paths for match in each}
    return {path: each - named if path in snapshot.partial_paths else each for path, each in found.items()}


def without_collisions(moves: Mapping[str, str], paths: Iterable[str]) -> dict[str, str]:
    """Two files never become one, since that would change counts. Both keep their paths."""
    kept = {path: moves.get(path, path) for path in paths}
    while True:
        arrivals = Counter(kept.values())
        clashing = [path for path, new in kept.items() if new != path and arrivals[new] > 1]
        if not clashing:
            return {path: new for path, new in kept.items() if path in moves and new == moves[path]}
        kept.update(zip(clashing, clashing, strict=True))
