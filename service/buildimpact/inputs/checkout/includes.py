"""Add what a checkout knows to a compiler's or Doxygen's snapshot. No count changes."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from buildimpact.inputs.checkout import file_paths
from buildimpact.inputs.checkout.include_targets import Matcher
from buildimpact.inputs.checkout.system.includes import with_system_includes
from buildimpact.inputs.layout import OUTSIDE_BUILD
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.inputs.scan.parallel_lexing import load_checked_out
from buildimpact.inputs.scan.resolve.file_index import Lookup, folded_name
from buildimpact.inputs.scan.resolve.nearest_file import Guesser
from buildimpact.inputs.scan.setup import set_up_scan
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.paths import is_system
from buildimpact.model.rewriting import with_paths
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.objects import Entry
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.trees import checkout_tree


def enrich(snapshot: Snapshot, folder: Path, options: ReadOptions, build_dir: str | None = None) -> Snapshot:
    """Add direct includes, lines, sizes and full paths. Another project's `folder` changes nothing."""
    repository, tree = checkout_tree(folder)
    lookup = Lookup(tree)
    own = [path for path in snapshot.units_by_file if not file_paths.is_outside(path)]
    prefix = file_paths.root_prefix(snapshot, own, lookup)
    # Generated files and submodules are on the disk, though not in git's list.
    unlisted = {prefix + path for path in own if path not in snapshot.partial_paths}.difference(tree)
    lookup.update(
        {path: Entry("file", str(folder / path)) for path in unlisted if os.path.isfile(folder / path)}
    )
    found = file_paths.candidates(snapshot, own, prefix, lookup)
    if not _is_same_project(snapshot, found):
        return snapshot

    include_dirs = set_up_scan(options, None, tree, folder).include_dirs
    files = _Files(repository, lookup)
    located = _settle(snapshot, found, files, Guesser(lookup, include_dirs, lambda _path: False))
    everything = {*snapshot.units_by_file, *snapshot.generated, *snapshot.size_bytes, *snapshot.includes}
    everything.update(*snapshot.includes.values(), (unit.source for unit in snapshot.units))
    shifted = {
        path: prefix + path
        for path in everything
        if not file_paths.is_outside(path) and path not in snapshot.partial_paths
    }
    moves = file_paths.without_collisions(shifted | located, everything)
    placed = with_paths(replace(snapshot, recorded=snapshot.units_by_file), moves)
    read = files.lexed({moves.get(path, path): file for path, file in located.items()})
    # A build folder outside the root holds generated headers, and the libraries that CMake fetched.
    built = [path for path in placed.units_by_file if path.startswith(OUTSIDE_BUILD)]
    read |= file_paths.lexed_on_disk(built, folder, build_dir)
    by_compiler = snapshot.basis == "compiler"
    targets = {
        path: units for path, units in placed.units_by_file.items() if not (by_compiler and is_system(path))
    }
    scanned = _direct_includes(read, Matcher(targets, tree, include_dirs))
    if _contradicts(placed, read):
        return snapshot
    enriched = _with_includes(placed, scanned, read)
    return with_system_includes(enriched, read, folder) if by_compiler else enriched


class _Files:
    """The checkout's files, each lexed at most once."""

    def __init__(self, repository: Repository | None, lookup: Lookup) -> None:
        self._repository = repository
        self._lookup = lookup
        self._lexed: dict[str, Lexed] = {}

    def lexed(self, files: Mapping[str, str]) -> dict[str, Lexed]:
        """`files` gives the checkout's path for each key of the answer."""
        unread = {path: self._lookup.files[path] for path in files.values() if path not in self._lexed}
        self._lexed.update(zip(unread, load_checked_out(self._repository, unread), strict=True))
        return {key: self._lexed[path] for key, path in files.items()}


def _is_same_project(snapshot: Snapshot, found: Mapping[str, Collection[str]]) -> bool:
    """More than half of the written sources are here, or of all written files."""
    written = found.keys() - snapshot.generated.keys()
    sources = written & {unit.source for unit in snapshot.units}
    return any(2 * sum(bool(found[path]) for path in paths) > len(paths) for paths in (sources, written))


def _contradicts(snapshot: Snapshot, read: Mapping[str, Lexed]) -> bool:
    """Whether most of the snapshot's direct includes are not in the files: those then only share names."""
    confirmed = []
    for path, lexed in read.items() if snapshot.include_kind == "direct" else ():
        names = {folded_name(spelling[1:]) for spelling in lexed.spellings}
        confirmed += [folded_name(target) in names for target in snapshot.includes.get(path, ())]
    return 2 * sum(confirmed) < len(confirmed)


def _settle(
    snapshot: Snapshot, found: Mapping[str, set[str]], files: _Files, guesser: Guesser
) -> dict[str, str]:
    """Each path's one file. Of several, it is the one that its includers' lines lead to."""
    located = {path: next(iter(each)) for path, each in found.items() if len(each) == 1}
    tied = {path: each for path, each in found.items() if len(each) > 1}
    fresh = located
    while tied and fresh:
        askers = {path: file for path, file in fresh.items() if tied.keys() & snapshot.includes.get(path, ())}
        votes: dict[str, set[str]] = {}
        for path, lexed in files.lexed(askers).items():
            named = {
                each for spelling in lexed.spellings for each in guesser.resolve(askers[path], spelling)[0]
            }
            for target in tied.keys() & snapshot.includes[path]:
                votes.setdefault(target, set()).update(tied[target] & named)
        fresh = {path: next(iter(each)) for path, each in votes.items() if len(each) == 1}
        located = located | fresh
        tied = {path: each for path, each in tied.items() if path not in fresh}
    return located


def _direct_includes(read: Mapping[str, Lexed], matcher: Matcher) -> dict[str, dict[str, list[int]]]:
    """Each file's targets, with their lines."""
    includes: dict[str, dict[str, list[int]]] = {path: defaultdict(list) for path in read}
    doubtful = []
    for path, lexed in read.items():
        for spelling, line in zip(lexed.spellings, lexed.lines, strict=True):
            for target in matcher.targets(path, spelling):
                if matcher.is_doubtful(spelling, target):
                    doubtful.append((path, target, line))
                else:
                    includes[path][target].append(line)
    # <string.h> is the project's own only if nothing else explains why units read that file.
    explained = set[str]().union(*includes.values())
    for path, target, line in doubtful:
        if target not in explained:
            includes[path][target].append(line)
    return includes


def _with_includes(
    snapshot: Snapshot, scanned: Mapping[str, Mapping[str, list[int]]], read: Mapping[str, Lexed]
) -> Snapshot:
    readers = snapshot.units_by_file
    includes = dict(snapshot.includes) if snapshot.include_kind == "direct" else {}
    lines = {path: each for path, each in snapshot.lines.items() if path in includes}
    for path, targets in scanned.items():
        # An include that the input knows and the scan cannot see, such as a macro's, has no line.
        unseen: list[tuple[str, tuple[int, ...]]] = [
            (target, ())
            for target in includes.pop(path, ())
            if target not in targets and readers[path].intersect(readers.get(target, NO_UNITS))
        ]
        lines.pop(path, None)
        seen = [(target, tuple(sorted(numbers))) for target, numbers in targets.items()]
        if pairs := sorted(seen, key=lambda each: each[1]) + unseen:
            includes[path], lines[path] = zip(*pairs, strict=True)
    return replace(
        snapshot,
        include_kind="direct",
        includes=includes,
        lines=lines,
        size_bytes={**snapshot.size_bytes, **{path: lexed.size_bytes for path, lexed in read.items()}},
        root_guessed=False,
    )
