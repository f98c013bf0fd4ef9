"""A snapshot of each first-parent commit, from git's objects. The working tree is never read."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.scan.lexing import Lexed, Lexer
from buildimpact.inputs.scan.parallel_lexing import in_processes, lex_entries, load
from buildimpact.inputs.scan.resolve.file_index import Lookup
from buildimpact.inputs.scan.scanner import differences
from buildimpact.inputs.scan.setup import ScanSetup, set_up_scan
from buildimpact.inputs.scan.snapshots import Scan
from buildimpact.model.history.commit import Commit
from buildimpact.model.paths import is_c_family
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.log import (
    ABSENT_MODE,
    FileChange,
    Logged,
    commit_changes,
    first_parents,
    renames_in,
    resolve_commit,
)
from buildimpact.sources.git.objects import Entry, Tree, commit_tree, entries_of
from buildimpact.sources.git.repository import Repository

_BATCH_COMMITS = 100

# For some commits: what each changed, and the C-family blobs that they wrote, lexed.
_Batch = tuple[list[list[FileChange]], dict[Entry, Lexed]]


def walk_history(
    repository: Repository,
    options: ReadOptions,
    compilations: Sequence[Compilation] | None,
    *,
    ref: str = "HEAD",
    max_commits: int | None = None,
    skip: Container[str] = (),
) -> Iterator[tuple[Commit, Snapshot]]:
    """The newest `max_commits` first-parent commits of `ref` that are not in `skip`, oldest first."""
    log = [each for each in first_parents(repository, ref, max_commits) if each.id not in skip]
    setup = _set_up(repository, ref, options, compilations)
    scan = Scan(options, setup)
    batches = [log[start : start + _BATCH_COMMITS] for start in range(0, len(log), _BATCH_COMMITS)]
    prepare = partial(_prepare, repository, setup.lexer)
    # One process keeps ahead of this one, which resolves, and of its caller, which stores.
    prepared = in_processes(prepare, batches, at_most=1) if len(batches) > 2 else map(prepare, batches)
    tree: Tree = {}
    previous = None
    for batch, (all_changes, lexed) in zip(batches, prepared, strict=True):
        loader = partial(_load, repository, setup.lexer, lexed)
        for logged, changes in zip(batch, all_changes, strict=True):
            if logged.parent == previous:
                edits = _edits(repository, changes)
            else:
                edits = differences(tree, commit_tree(repository, logged.id))
            for path, entry in edits.items():
                if entry:
                    tree[path] = entry
                else:
                    tree.pop(path, None)
            previous = logged.id
            yield _commit(logged, changes), scan.advance(edits, loader, past=True)


def history_method(
    repository: Repository, options: ReadOptions, compilations: Sequence[Compilation] | None, ref: str
) -> str:
    """The `scan_method` of the snapshots that `walk_history` would give."""
    return _set_up(repository, ref, options, compilations).method


def _set_up(
    repository: Repository, ref: str, options: ReadOptions, compilations: Sequence[Compilation] | None
) -> ScanSetup:
    needs_placing = compilations or options.rules.include_dirs
    newest = commit_tree(repository, resolve_commit(repository, ref)) if needs_placing else {}
    setup = set_up_scan(options, compilations, newest, repository.folder)
    lookup = Lookup(newest)
    if setup.units and not any(
        lookup.find(each.source) or lookup.find_folded(each.source) for each in setup.units
    ):
        raise InputError(
            f"{repository.folder}: {ref} holds none of the listed sources, such as {setup.units[0].source}",
            hint="Give this project's list of units, with paths that start at its root.",
        )
    return setup


def _prepare(repository: Repository, lexer: Lexer, batch: Sequence[Logged]) -> _Batch:
    changes = commit_changes(repository, batch)
    blobs = [
        Entry("blob", change.blob)
        for each in changes
        for change in each
        if change.mode.startswith("100") and is_c_family(change.path)
    ]
    return changes, dict(zip(blobs, lex_entries(repository, blobs, lexer), strict=True))


def _load(
    repository: Repository, lexer: Lexer, lexed: dict[Entry, Lexed], entries: Mapping[str, Entry]
) -> list[Lexed]:
    if unread := {path: entry for path, entry in entries.items() if entry not in lexed}:
        lexed.update(zip(unread.values(), load(repository, unread, lexer), strict=True))
    return [lexed[entry] for entry in entries.values()]


def _edits(repository: Repository, changes: Sequence[FileChange]) -> Mapping[str, Entry | None]:
    written = entries_of(repository, [change[:3] for change in changes if change.mode != ABSENT_MODE])
    return {change.path: written.get(change.path) for change in changes}


def _commit(logged: Logged, changes: Sequence[FileChange]) -> Commit:
    return Commit(
        id=logged.id,
        parent=logged.parent,
        changed=None if logged.boundary else tuple(sorted({change.path for change in changes})),
        renames=renames_in(changes),
        subject=logged.subject,
        committed_at=logged.committed_at,
    )
