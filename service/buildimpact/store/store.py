"""The one door to the database."""

import secrets
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import Self

import msgspec
from sqlalchemy import select

from buildimpact.model.history.branches import Branches
from buildimpact.model.history.commit import BranchPush, Commit, Figures, Stored
from buildimpact.model.history.names import USUAL_TRUNKS
from buildimpact.model.history.repeated_upload import combined
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.history import Project
from buildimpact.settings import Settings
from buildimpact.store import projects
from buildimpact.store.cache import SnapshotCache
from buildimpact.store.commits import figures as figure_rows
from buildimpact.store.commits import graphs, timings
from buildimpact.store.commits.batch import Batch
from buildimpact.store.commits.history import History
from buildimpact.store.commits.writer import Combine, Refused, Writer
from buildimpact.store.database import schema, tables
from buildimpact.store.database.connections import Database, batches, insert_missing
from buildimpact.store.jobs import Jobs
from buildimpact.store.tokens import Tokens

# A killed backfill loses at most about this much work.
_BATCH_SECONDS = 2.0
_TIMINGS_AT_ONCE = 32


class Store:
    """Safe to share between threads and to use after a fork. Each call is a transaction of its own.

    A database that is busy for `wait_seconds`, full or absent raises UnavailableError.
    """

    def __init__(
        self, url: str, *, wait_seconds: float = 15, pool_size: int = 32, cache_bytes: int = 256 << 20
    ) -> None:
        self.database = Database(url, wait_seconds, pool_size)
        self.cache = SnapshotCache(cache_bytes)
        self.tokens = Tokens(self.database)
        self.jobs = Jobs(self.database)

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        wait_seconds, pool_size = settings.database_wait_seconds, settings.database_pool_size
        return cls(settings.database(), wait_seconds=wait_seconds, pool_size=pool_size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def is_sqlite(self) -> bool:
        return self.database.file is not None

    def upgrade(self) -> bool:
        """Create or migrate the schema, and say whether it changed. Several processes may call it at once."""
        return schema.upgrade(self.database)

    def check(self) -> None:
        """Raise UnavailableError unless the database answers and its schema is this release's."""
        schema.check(self.database)

    def prepare(self) -> None:
        """Upgrade SQLite. PostgreSQL may be shared with running releases, so it is only checked."""
        if self.is_sqlite:
            self.upgrade()
        else:
            self.check()

    def projects(self) -> list[Project]:
        with self.database.reading() as connection:
            return projects.listed(connection)

    def project(self, name: str) -> Project:
        with self.database.reading() as connection:
            return projects.named(connection, name)

    def update_project(self, name: str, **fields: object) -> Project:
        with self.database.writing() as connection:
            return projects.update(connection, name, fields)

    def note_ci_default_branch(self, project: str, branch: str) -> None:
        with self.database.writing() as connection:
            projects.note_ci_default_branch(connection, project, branch)

    def put(
        self,
        project: str,
        variant: str,
        commit: Commit,
        snapshot: Snapshot,
        *,
        replace: bool = False,
        ci_default_branch: str | None = None,
    ) -> tuple[Stored, bool]:
        """The stored commit, and whether it is new. Repeating the same content changes nothing.

        Unless `replace`, raises ConflictError for another basis, or a partial snapshot over a complete one.
        """
        batch = self._batch_near(project, variant, commit)
        batch.add(commit, snapshot, None)
        with self.database.writing() as connection:
            writer = Writer.creating(connection, self.cache, project, variant)
            if ci_default_branch:
                projects.note_ci_default_branch(connection, project, ci_default_branch)
            new = writer.write(batch, "anything" if replace else "alike", _combining(writer, move=replace))
            return writer.history.find(commit.id), bool(new)

    def put_many(
        self, project: str, variant: str, entries: Iterable[tuple[Commit, Snapshot, Figures | None]]
    ) -> int:
        """Store commits, oldest first, and count the new ones. All before a conflict or an error are kept."""
        new = 0
        for batch in self._batches(project, variant, entries):
            try:
                new += self._write(project, variant, batch)
            except Refused as refused:
                del batch.arrivals[refused.accepted :]
                self._write(project, variant, batch)
                raise
        return new

    def _batches(
        self, project: str, variant: str, entries: Iterable[tuple[Commit, Snapshot, Figures | None]]
    ) -> Iterator[Batch]:
        batch, deadline = None, time.monotonic() + _BATCH_SECONDS
        try:
            for commit, snapshot, figures in entries:
                if batch is None:
                    batch = self._batch_near(project, variant, commit)
                elif not batch.has_room_for(commit) or time.monotonic() > deadline:
                    full, batch = batch, Batch(batch.last)
                    yield full
                    deadline = time.monotonic() + _BATCH_SECONDS
                batch.add(commit, snapshot, figures)
        finally:
            # Also on the way out with an error, which goes on once these commits are written.
            if batch and batch.arrivals:
                yield batch

    def _batch_near(self, project: str, variant: str, commit: Commit) -> Batch:
        with self._history(project, variant) as history:
            graph_id = history.nearest_graph(commit)
            return Batch(
                None if graph_id is None else graphs.load_node(history.connection, self.cache, graph_id)
            )

    def _write(self, project: str, variant: str, batch: Batch) -> int:
        with self.database.writing() as connection:
            writer = Writer.creating(connection, self.cache, project, variant)
            return writer.write(batch, "alike", _combining(writer))

    def move_head(self, project: str, variant: str, branch: str, prefix: str) -> Stored:
        """Record that `branch` is now at a stored commit, wherever it was before."""
        projects.check_name("branch's name", branch)
        with self.database.writing() as connection:
            writer = Writer(connection, self.cache, project, variant)
            commit, tips = writer.history.find(prefix).commit, writer.history.branches().tips(branch)
            if tips[:1] != [commit.id]:
                push = BranchPush(branch=branch, pushed_at=datetime.now(UTC), discarded=tuple(tips))
                moved = _combining(writer)(
                    commit, msgspec.structs.replace(commit, branch=branch, pushes=(push,))
                )
                writer.place(msgspec.structs.replace(commit, branch=moved.branch, pushes=moved.pushes))
            return writer.history.find(commit.id)

    def delete(self, project: str, variant: str, commit_id: str) -> None:
        """Raises NotFoundError unless a commit has this full id."""
        with self.database.writing() as connection:
            writer = Writer(connection, self.cache, project, variant)
            if not writer.delete([commit_id]):
                raise writer.history.not_found(commit_id)

    @contextmanager
    def _history(self, project: str, variant: str) -> Iterator[History]:
        with self.database.reading() as connection:
            yield History(connection, project, variant)

    def find(self, project: str, variant: str, prefix: str) -> Stored:
        """Raises NotFoundError, or InputError if several ids start with `prefix` and none equals it."""
        with self._history(project, variant) as history:
            return history.find(prefix)

    def first_recorded(self, project: str, variant: str, ids: Iterable[str]) -> Stored | None:
        with self._history(project, variant) as history:
            name = history.first_name(ids)
            return None if name is None else history.find(name)

    def named(self, project: str, variant: str, ids: Sequence[str]) -> list[Stored]:
        """Those of these commits that are stored, in the order given."""
        with self._history(project, variant) as history:
            return history.named(ids)

    def recorded_ids(self, project: str, variant: str) -> set[str]:
        with self._history(project, variant) as history:
            return history.names()

    def scan_methods(self, project: str, variant: str) -> dict[str, str]:
        """The method of each commit whose snapshot is a scan."""
        with self._history(project, variant) as history:
            return history.scan_methods()

    def load(self, stored: Stored) -> Snapshot:
        """The snapshot, with raw timings and mappings sorted by key.

        If the commit was replaced or deleted since `stored` was read, the answer is the old snapshot while
        that is cached, and otherwise the new one or NotFoundError.
        """
        if cached := self.cache.get(stored.revision):
            return cached
        with self._history(stored.project, stored.variant) as history:
            return history.load(self.cache, stored.commit.id)

    def chain(self, stored: Stored, limit: int) -> list[Stored]:
        """`stored` and its predecessors, nearest first."""
        with self._history(stored.project, stored.variant) as history:
            return history.chain(stored, limit)

    def timings(self, commits: Sequence[Stored]) -> Iterator[Mapping[str, float]]:
        """Each commit's raw seconds by unit key, empty if it has none. Holds no connection meanwhile."""
        for (project, variant), group in groupby(commits, lambda each: (each.project, each.variant)):
            for batch in batches(list(group), _TIMINGS_AT_ONCE):
                found = {}
                if names := [each.commit.id for each in batch if each.has_timings]:
                    with self._history(project, variant) as history:
                        found = timings.read(history.connection, history.variant_id, names)
                yield from (found.get(each.commit.id, {}) for each in batch)

    def commits(
        self,
        project: str,
        variant: str,
        *,
        among: Container[str] | None = None,
        search: str | None = None,
        sort: str = "-time",
        limit: int = 0,
        offset: int = 0,
    ) -> tuple[int, list[Stored]]:
        """How many commits match, and a page of them; all for a `limit` of 0. Unknown figures sort last."""
        with self._history(project, variant) as history:
            return history.page(among, search, sort, limit, offset)

    def lacking_figures(self, project: str, variant: str, search: str | None) -> list[str]:
        with self._history(project, variant) as history:
            return history.lacking_figures(search)

    def branches(self, project: str, variant: str) -> Branches:
        """Reads a short row for every commit of the variant."""
        with self._history(project, variant) as history:
            return history.branches()

    def revision(self, project: str, variant: str) -> str | None:
        """Changes with every write or deletion in the variant. None while it has no commits."""
        row = self.database.lookup(
            "SELECT tick FROM variants WHERE project = ? AND name = ?", project, variant
        )
        return None if row is None else f"{row[0]:x}"

    def save_figures(self, stored: Stored, figures: Figures, *, seen: str) -> None:
        """Keep figures computed after `revision` gave `seen`, unless what they depend on has changed."""
        rows, values = tables.commits, figure_rows.columns(figures)
        with self.database.writing() as connection:
            history = History(connection, stored.project, stored.variant)
            unchanged = rows.c.revision == stored.revision, rows.c.tick <= int(seen or "0", 16)
            connection.execute(
                rows.update().where(history.mine, rows.c.name == stored.commit.id, *unchanged), values
            )

    def secret(self, name: str) -> bytes:
        """32 random bytes, made on first use and the same for every process on this database."""
        query = select(tables.secrets.c.value).where(tables.secrets.c.name == name)
        with self.database.reading() as connection:
            value: bytes | None = connection.scalar(query)
        if value is not None:
            return value
        with self.database.writing() as connection:
            row = {"name": name, "value": secrets.token_bytes(32)}
            connection.execute(insert_missing(connection, tables.secrets), row)
        return self.secret(name)


def _combining(writer: Writer, *, move: bool = False) -> Combine:
    trunk = projects.trunk(writer.connection, writer.history.project)
    return partial(combined, trunks=[trunk] if trunk else USUAL_TRUNKS, move=move)
