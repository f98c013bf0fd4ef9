"""Scan a folder, a commit, or the members of an archive."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from buildimpact.inputs.compile_database import DATABASE_NAME, Compilation
from buildimpact.inputs.layout import OUTSIDE_BUILD, PROJECT_PART
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.inputs.scan.parallel_lexing import load, load_checked_out
from buildimpact.inputs.scan.setup import ScanSetup, set_up_scan
from buildimpact.inputs.scan.snapshots import Scan
from buildimpact.model.paths import clean, contains, is_c_family, is_source
from buildimpact.model.scan_method import described
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.log import resolve_commit
from buildimpact.sources.git.objects import Entry, Tree, commit_tree
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.source import Source
from buildimpact.sources.trees import checkout_tree, folder_tree


class Scanner:
    """Scans a folder's working tree, then any of its commits at the cost of the files that differ.

    In a checkout, the working tree is the files that git tracks or would add. Elsewhere it is all of them.
    """

    def __init__(
        self, folder: Path, options: ReadOptions, compilations: Sequence[Compilation] | None
    ) -> None:
        self._repository = Repository(folder.resolve())
        repository, self._tree = checkout_tree(folder)
        setup = set_up_scan(options, compilations, self._tree, folder)
        self._borrowed = _borrowed(folder, self._tree, setup, in_git=repository is not None)
        self._tree |= self._borrowed
        self._scan, self._lexer = Scan(options, setup), setup.lexer
        snapshot = self._scan.advance(self._tree, partial(load_checked_out, repository, lexer=self._lexer))
        self.reading = _reading(snapshot, setup)

    def commit(self, commit: str) -> Snapshot:
        """Generated files and submodules, which no commit holds, are taken as they are on disk."""
        repository = self._repository
        tree = self._borrowed | commit_tree(repository, resolve_commit(repository, commit))
        changes, self._tree = differences(self._tree, tree), tree
        return self._scan.advance(changes, partial(load, repository, lexer=self._lexer), past=True)


def recognises(source: Source) -> bool:
    """Whether `source` holds C-family sources or headers."""
    return any(map(is_c_family, source))


def read(source: Source, options: ReadOptions, compilations: Sequence[Compilation] | None) -> ReadResult:
    """Scan the members of `source`, and nothing else."""
    top = _wrapper(source, options, compilations or ())
    tree = {name.removeprefix(top): Entry("file", name) for name in source if name.startswith(top)}
    setup = set_up_scan(options, compilations, tree, None)
    snapshot = Scan(options, setup).advance(
        tree, lambda entries: [setup.lexer(source[entry.content].read()) for entry in entries.values()]
    )
    return _reading(snapshot, setup)


def differences(before: Tree, after: Tree) -> Mapping[str, Entry | None]:
    changes: dict[str, Entry | None] = dict.fromkeys(before.keys() - after.keys())
    changes.update((path, entry) for path, entry in after.items() if before.get(path) != entry)
    return changes


def _reading(snapshot: Snapshot, setup: ScanSetup) -> ReadResult:
    count = len(snapshot.size_bytes)
    found = f"{count:,} C and C++ file{'' if count == 1 else 's'} to scan"
    return ReadResult(
        snapshot, f"{found}, {described(setup.method)}", setup.layout.root, setup.layout.build_dir
    )


def _borrowed(folder: Path, tree: Tree, setup: ScanSetup, *, in_git: bool) -> Tree:
    """The files that listed units may read though git does not hold them: generated, or in a submodule."""
    if not setup.searches:
        locations = {unit.source: os.path.join(folder, unit.source) for unit in setup.units or ()}
        return {
            path: Entry("file", location)
            for path, location in locations.items()
            if in_git and path not in tree and not path.startswith(("/", "../")) and os.path.isfile(location)
        }
    found = folder_tree(folder, strict=False) if in_git else {}
    root, build_dir = setup.layout.root, setup.layout.private_build_dir
    # A database that was made elsewhere names a build folder that is not this tree's.
    made_here = root and os.path.isdir(root) and os.path.samefile(root, folder)
    if root and made_here and build_dir and not contains(root, build_dir) and os.path.isdir(build_dir):
        found |= {
            f"{OUTSIDE_BUILD}/{path}": entry
            for path, entry in folder_tree(Path(build_dir), strict=False).items()
        }
    return {path: entry for path, entry in found.items() if path not in tree}


def _wrapper(source: Source, options: ReadOptions, compilations: Sequence[Compilation]) -> str:
    """The folder that an archive's tree is wrapped in, with its slash, or ""."""
    given = clean(options.root or ".") + "/"
    if any(name.startswith(given) for name in source):
        return given
    names = [name for name, member in source.items() if name != DATABASE_NAME and member != options.units]
    top = names[0].partition("/")[0] + "/" if names else ""
    if not all(name.startswith(top) and source[name].path is None for name in names):
        return ""
    listed_with_top = any(is_source(each.source) and each.source in source for each in compilations)
    return "" if listed_with_top or PROJECT_PART.fullmatch(top[:-1]) else top
