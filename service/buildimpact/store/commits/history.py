"""Queries over one variant's stored commits."""

import dataclasses
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, literal, or_, select

from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.codec.framing import unpack
from buildimpact.model.history.branches import Branches, Link
from buildimpact.model.history.commit import BranchPush, Commit, Stored
from buildimpact.model.snapshot import Snapshot
from buildimpact.store import projects
from buildimpact.store.cache import SnapshotCache
from buildimpact.store.commits import figures, timings
from buildimpact.store.commits.graphs import load_graph
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits

SORTS = ("time", *figures.SORTABLE)

_COMMIT = msgspec.json.Decoder(Commit)
_PUSHES = msgspec.json.Decoder(tuple[BranchPush, ...])
_FIELDS = (
    "basis",
    "scan_method",
    "complete",
    "received_at",
    "revision",
    "has_timings",
    "predecessor",
    "details",
    "figures",
)
_STORED = select(*(commits.c[name] for name in _FIELDS))
_LINKS = select(commits.c.name, *(commits.c[name] for name in Link._fields[1:]))
_CONTENT = select(commits.c.graph_id, commits.c.revision, commits.c.has_timings).where(
    commits.c.variant_id == bindparam("variant_id"), commits.c.name == bindparam("name")
)
_NEWEST_FIRST = commits.c.time.desc(), commits.c.id.desc()
# A cycle of parents is walked for no more than this many steps before it is noticed.
_CHAIN_PAGE = 2000
_MAX_SEARCH = 1000
_MAX_ROWS = 1 << 62


def decode_commit(details: bytes) -> Commit:
    return _COMMIT.decode(unpack(details))


def _starts_with(prefix: str) -> ColumnElement[bool]:
    """As a range, which both databases answer from the index, and in which no character is special."""
    return and_(commits.c.name >= prefix, commits.c.name < prefix + "\U0010ffff")


def _chain_query() -> Any:
    mine = commits.c.variant_id == bindparam("variant_id")
    first = select(commits.c.id, commits.c.predecessor, literal(1).label("step"))
    chain = first.where(mine, commits.c.name == bindparam("first")).cte("chain", recursive=True)
    further = select(commits.c.id, commits.c.predecessor, chain.c.step + 1)
    chain = chain.union_all(
        further.where(mine, commits.c.name == chain.c.predecessor, chain.c.step < bindparam("steps"))
    )
    return _STORED.join_from(chain, commits, commits.c.id == chain.c.id).order_by(chain.c.step)


_CHAIN = _chain_query()


class History:
    """Valid for one transaction. A variant that does not exist has no commits."""

    def __init__(self, connection: Connection, project: str, variant: str) -> None:
        self.connection = connection
        self.project = project
        self.variant = variant
        # No row has the id 0.
        self.variant_id = projects.variant_id(connection, project, variant) or 0
        self.mine = commits.c.variant_id == self.variant_id

    def _stored(self, row: Sequence[Any]) -> Stored:
        (
            basis,
            scan_method,
            complete,
            received_at,
            revision,
            has_timings,
            predecessor,
            details,
            figures_blob,
        ) = row
        return Stored(
            project=self.project,
            variant=self.variant,
            commit=decode_commit(details),
            basis=basis,
            scan_method=scan_method,
            complete=complete,
            received_at=received_at,
            revision=revision,
            has_timings=has_timings,
            predecessor=predecessor,
            figures=figures.decode(figures_blob),
        )

    def _select(self, query: Any) -> list[Stored]:
        return [self._stored(row) for row in self.connection.execute(query.where(self.mine))]

    def not_found(self, name: str) -> NotFoundError:
        return NotFoundError(
            f"project {self.project!r} has no snapshot of commit {name!r} in variant {self.variant!r}",
            hint="Upload one, or check the commit and the variant.",
        )

    def find(self, prefix: str) -> Stored:
        found = self._select(_STORED.where(_starts_with(prefix)).order_by(commits.c.name).limit(2))
        if not found or not prefix:
            raise self.not_found(prefix)
        if len(found) > 1 and found[0].commit.id != prefix:
            raise InputError(
                f"{prefix!r} is the start of several commits, such as {found[0].commit.id} and "
                f"{found[1].commit.id}",
                hint="Give more of the id.",
            )
        return found[0]

    def first_name(self, names: Iterable[str]) -> str | None:
        for batch in batches(list(names)):
            query = select(commits.c.name).where(self.mine, commits.c.name.in_(batch))
            if stored := set(self.connection.scalars(query)):
                return next((name for name in batch if name in stored), None)
        return None

    def named(self, names: Sequence[str]) -> list[Stored]:
        """In the order given, less those that are not stored."""
        found = {
            stored.commit.id: stored
            for batch in batches(names)
            for stored in self._select(_STORED.where(commits.c.name.in_(batch)))
        }
        return [found[name] for name in names if name in found]

    def names(self) -> set[str]:
        return set(self.connection.scalars(select(commits.c.name).where(self.mine)))

    def scan_methods(self) -> dict[str, str]:
        query = select(commits.c.name, commits.c.scan_method).where(self.mine, commits.c.basis == "scan")
        return {row.name: row.scan_method for row in self.connection.execute(query)}

    def in_order_of_arrival(self) -> Iterator[Stored]:
        ids = self.connection.scalars(select(commits.c.id).where(self.mine).order_by(commits.c.id)).all()
        for batch in batches(ids):
            yield from self._select(_STORED.where(commits.c.id.in_(batch)).order_by(commits.c.id))

    def load(self, cache: SnapshotCache, name: str) -> Snapshot:
        row = self.connection.execute(_CONTENT, {"variant_id": self.variant_id, "name": name}).first()
        if row is None:
            raise self.not_found(name)
        snapshot = load_graph(self.connection, cache, row.graph_id)
        if row.has_timings:
            seconds = timings.read(self.connection, self.variant_id, [name])[name]
            snapshot = dataclasses.replace(snapshot, seconds=seconds)
        return cache.add(row.revision, snapshot)

    def chain(self, stored: Stored, limit: int) -> list[Stored]:
        chain = {stored.commit.id: stored}
        while (steps := min(_CHAIN_PAGE, limit - len(chain))) > 0:
            start = {"variant_id": self.variant_id, "steps": steps, "first": stored.predecessor}
            rows = self.connection.execute(_CHAIN, start)
            expected = len(chain) + steps
            for stored in map(self._stored, rows.all()):
                if chain.setdefault(stored.commit.id, stored) is not stored:
                    break
            if len(chain) < expected:
                break
        return list(chain.values())[:limit]

    def page(
        self, among: Container[str] | None, search: str | None, sort: str, limit: int, offset: int
    ) -> tuple[int, list[Stored]]:
        wanted = [self.mine, *_matching(search)]
        listing = select(commits.c.name).where(*wanted).order_by(*_order(sort))
        offset, most = min(max(offset, 0), _MAX_ROWS), min(limit, _MAX_ROWS) if limit > 0 else None
        if among is None:
            total = self.connection.execute(select(func.count()).where(*wanted)).scalar_one()
            return total, self.named(self.connection.scalars(listing.offset(offset).limit(most)).all())
        names = [name for name in self.connection.scalars(listing) if name in among]
        return len(names), self.named(names[offset:][:most])

    def lacking_figures(self, search: str | None) -> list[str]:
        """The commits that match `search` and have no figures yet, newest first."""
        query = select(commits.c.name).where(self.mine, commits.c.figures.is_(None), *_matching(search))
        return list(self.connection.scalars(query.order_by(*_NEWEST_FIRST)))

    def branches(self) -> Branches:
        rows = self.connection.execute(_LINKS.where(self.mine).order_by(commits.c.time, commits.c.id))
        links = [Link._make((*fields, _PUSHES.decode(pushes) if pushes else ())) for *fields, pushes in rows]
        return Branches(links, projects.trunk(self.connection, self.project))

    def nearest_graph(self, commit: Commit) -> int | None:
        """The stored graph most likely to resemble this commit's."""
        relatives = [name for name in (commit.id, commit.parent, commit.base) if name]
        name = self.first_name(relatives) or self.first_name(commit.ancestors)
        query = select(commits.c.graph_id).where(self.mine).limit(1)
        choices = [query.where(commits.c.name == name)] if name else []
        choices.append(query.where(commits.c.parent == commit.id))
        if commit.committed_at:
            choices.append(query.where(commits.c.time >= commit.committed_at).order_by(commits.c.time))
        choices.append(query.order_by(*_NEWEST_FIRST))
        return next((found for each in choices if (found := self.connection.scalar(each)) is not None), None)


def _matching(search: str | None) -> list[ColumnElement[bool]]:
    """By subject, by the start of the id, or by pull request: `7`, `#7` or, as GitLab writes it, `!7`."""
    if not (search := (search or "").strip()[:_MAX_SEARCH]):
        return []
    in_subject = commits.c.folded_subject.contains(search.casefold(), autoescape=True)
    in_pull_request = commits.c.pull_request.in_([search, search.lstrip("#!")])
    return [or_(in_subject, in_pull_request, _starts_with(search), _starts_with(search.lower()))]


def _order(sort: str) -> Sequence[Any]:
    name, descending = sort.removeprefix("-"), sort.startswith("-")
    if name not in SORTS:
        raise InputError(
            f"commits cannot be sorted by {sort!r}",
            hint=f"Use {', '.join(SORTS)}, with a leading - for the largest first.",
        )
    if name == "time":
        return _NEWEST_FIRST if descending else (commits.c.time, commits.c.id)
    column = commits.c[name]
    return ((column.desc() if descending else column.asc()).nulls_last(), *_NEWEST_FIRST)
