"""Delete commits by age and branch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqlalchemy import select

from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.history.branches import Branches
from buildimpact.schemas.history import Project
from buildimpact.store.commits.history import History
from buildimpact.store.commits.writer import Writer
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits
from buildimpact.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A commit goes if it meets every condition given. Branches are globs."""

    before: datetime | None = None
    branches: Sequence[str] = ()
    keep_branches: Sequence[str] = ()
    project: str | None = None
    variant: str | None = None


class Pruned(NamedTuple):
    project: str
    variant: str
    branch: str | None
    commits: int


class _Entry(NamedTuple):
    name: str
    branch: str | None
    time: datetime
    revision: str


def prune(store: Store, selection: Selection, *, dry_run: bool = False) -> Iterator[Pruned]:
    """Yield what went, or would go, as each variant is done."""
    if selection.before is None and not selection.branches:
        raise InputError("nothing says which commits to prune", hint="Pass --older-than, --branch or both.")
    projects = store.projects() if selection.project is None else [store.project(selection.project)]
    scope = [
        (project, variant.name)
        for project in projects
        for variant in project.variants
        if selection.variant in (None, variant.name)
    ]
    if selection.variant is not None and not scope:
        raise NotFoundError(f"there is no variant {selection.variant!r}", hint="Check its spelling.")
    for project, variant in scope:
        with store.database.reading() as connection:
            doomed = _choose(History(connection, project.name, variant), selection)
        if not dry_run:
            doomed = [each for batch in batches(doomed) for each in _delete(store, project, variant, batch)]
        for branch, count in Counter(entry.branch for entry in doomed).most_common():
            yield Pruned(project.name, variant, branch, count)


def _choose(history: History, selection: Selection) -> list[_Entry]:
    query = select(*(commits.c[field] for field in _Entry._fields)).where(history.mine)
    entries = [
        _Entry(*row) for row in history.connection.execute(query.order_by(commits.c.time, commits.c.id))
    ]
    branches = history.branches()
    kept = _histories(
        branches, [name for name in branches.names() if _matches(name, selection.keep_branches)]
    )
    if not selection.branches:
        # The next pull request needs something to be compared with.
        kept.update(branches.line(branches.head())[:1])
    elif not _matches(branches.trunk, selection.branches):
        kept |= _histories(branches, [branches.trunk])
    return [
        each
        for each in entries
        if each.name not in kept
        and not _matches(each.branch, selection.keep_branches)
        and (selection.before is None or each.time < selection.before)
        and (not selection.branches or _matches(each.branch, selection.branches))
    ]


def _matches(branch: str | None, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(branch or "", glob) for glob in globs)


def _histories(branches: Branches, names: Sequence[str | None]) -> set[str]:
    """After a fast-forward, a branch's history holds commits that were uploaded from another."""
    return {commit for name in names for commit in branches.line(branches.head(name))}


def _delete(store: Store, project: Project, variant: str, batch: Sequence[_Entry]) -> list[_Entry]:
    """A short transaction, so that uploads go on. A commit replaced since it was chosen stays."""
    with store.database.writing() as connection:
        writer = Writer(connection, store.cache, project.name, variant)
        named = writer.history.mine, commits.c.name.in_([entry.name for entry in batch])
        revisions = set(connection.scalars(select(commits.c.revision).where(*named)))
        unchanged = [entry for entry in batch if entry.revision in revisions]
        writer.delete([entry.name for entry in unchanged])
    return unchanged
