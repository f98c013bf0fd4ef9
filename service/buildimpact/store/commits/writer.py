"""Writing and deleting one variant's commits, inside the caller's transaction."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, bindparam, select

from buildimpact.errors import ConflictError
from buildimpact.model.codec.difference import UNCHANGED, difference
from buildimpact.model.history.commit import Commit, Figures
from buildimpact.schemas.history import Project
from buildimpact.store import projects
from buildimpact.store.cache import SnapshotCache
from buildimpact.store.commits import figures, graphs, timings
from buildimpact.store.commits.batch import Arrival, Batch, commit_columns
from buildimpact.store.commits.history import History, decode_commit
from buildimpact.store.commits.links import relink
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits, variants

# What may take the place of a different stored snapshot. "alike": the same basis, and no less complete.
Replace = Literal["nothing", "alike", "anything"]
# From a commit's stored fields and its new ones, those to keep.
Combine = Callable[[Commit, Commit], Commit]


class Refused(ConflictError):
    """A commit of a batch may not replace the stored one. The `accepted` before it could be written."""

    def __init__(self, message: str, hint: str, accepted: int) -> None:
        super().__init__(message, hint=hint)
        self.accepted = accepted


class Writer:
    """Holds the project's lock until the transaction ends."""

    def __init__(self, connection: Connection, cache: SnapshotCache, project: str, variant: str) -> None:
        projects.lock(connection, project)
        self.connection = connection
        self.cache = cache
        self.history = History(connection, project, variant)

    @classmethod
    def creating(cls, connection: Connection, cache: SnapshotCache, project: str, variant: str) -> "Writer":
        projects.check_name("variant's name", variant)
        projects.create(connection, Project(name=project))
        return cls(connection, cache, project, variant)

    def write(self, batch: Batch, replace: Replace, combine: Combine | None = None) -> int:
        """Store the batch, and count the commits that are new. Without `combine`, new fields replace all."""
        if not batch.arrivals:
            return 0
        if not self.history.variant_id:
            self._create_variant(batch.arrivals[0])
        restored = graphs.insert(self.connection, batch.anchor, batch.graph_rows)
        query = select(commits).where(
            self.history.mine, commits.c.name.in_([arrival.commit.id for arrival in batch.arrivals])
        )
        existing = {row.name: row for row in self.connection.execute(query)}
        changed, repeated = [], []
        for number, arrival in enumerate(batch.arrivals):
            old = existing.get(arrival.commit.id)
            if old and combine:
                arrival = arrival.described_as(combine(decode_commit(old.details), arrival.commit))
            if old and self._same(old, arrival):
                repeated.append(arrival)
                continue
            if old and (refusal := _refusal(self.history, old, arrival, replace)):
                raise Refused(*refusal, number)
            changed.append(arrival)
        if changed:
            self._store(changed, existing)
        self.fill_in_figures({each.commit.id: figures.decode(each.row["figures"]) for each in repeated})
        doubtful = {row.graph_id for row in existing.values()} | {row["id"] for row in batch.graph_rows}
        if batch.anchor and restored:
            doubtful.add(batch.anchor.id)
        graphs.release(self.connection, self.cache, doubtful)
        return len(batch.arrivals) - len(existing)

    def delete(self, names: Sequence[str]) -> int:
        """Delete those of these commits that are stored, and count them."""
        query = select(commits.c.id, commits.c.name, commits.c.graph_id).where(self.history.mine)
        rows = [
            row
            for batch in batches(names)
            for row in self.connection.execute(query.where(commits.c.name.in_(batch)))
        ]
        if not rows:
            return 0
        variant_id, ids = self.history.variant_id, [row.id for row in rows]
        timed = timings.any_in(self.connection, variant_id)
        timings.delete(self.connection, variant_id, ids)
        for batch in batches(ids):
            self.connection.execute(commits.delete().where(commits.c.id.in_(batch)))
        tick = self._advance(commits=variants.c.commits - len(rows))
        gone = [row.name for row in rows]
        relink(self.history, figures.reset_dependents(self.connection, variant_id, gone, tick, timed=timed))
        graphs.release(self.connection, self.cache, {row.graph_id for row in rows})
        self.connection.execute(variants.delete().where(variants.c.id == variant_id, variants.c.commits == 0))
        return len(rows)

    def _create_variant(self, first: Arrival) -> None:
        project, variant = self.history.project, self.history.variant
        values = {"tick": 0, "commits": 0, "last_received_at": first.row["received_at"]}
        self.connection.execute(variants.insert(), {"project": project, "name": variant, **values})
        self.history = History(self.connection, project, variant)

    def _advance(self, **values: Any) -> int:
        """Move the variant's tick on."""
        mine = variants.c.id == self.history.variant_id
        before = self.connection.execute(
            select(variants.c.tick, variants.c.last_received_at).where(mine)
        ).one()
        tick: int = max(before.tick + 1, time.time_ns())
        values["last_received_at"] = max(
            before.last_received_at, values.get("last_received_at", before.last_received_at)
        )
        self.connection.execute(variants.update().where(mine).values(tick=tick, **values))
        return tick

    def _same(self, old: Row[Any], arrival: Arrival) -> bool:
        if decode_commit(old.details) != decode_commit(arrival.row["details"]):
            return False
        seconds = timings.read(self.connection, old.variant_id, [old.name]) if old.has_timings else {}
        if seconds.get(old.name) != (arrival.timings.seconds() if arrival.timings else None):
            return False
        if old.graph_id == arrival.row["graph_id"]:
            return True
        before = graphs.load_graph(self.connection, self.cache, old.graph_id)
        after = graphs.load_graph(self.connection, self.cache, arrival.row["graph_id"])
        return difference(before, after) == UNCHANGED

    def _store(self, arrivals: list[Arrival], existing: dict[str, Row[Any]]) -> None:
        variant_id, names = self.history.variant_id, [arrival.commit.id for arrival in arrivals]
        new = [arrival.row for arrival in arrivals if arrival.commit.id not in existing]
        received_at = max(arrival.row["received_at"] for arrival in arrivals)
        tick = self._advance(commits=variants.c.commits + len(new), last_received_at=received_at)
        packed = {arrival.commit.id: arrival.timings for arrival in arrivals if arrival.timings}
        timed = bool(packed) or timings.any_in(self.connection, variant_id)
        naming = figures.reset_dependents(self.connection, variant_id, names, tick, timed=timed)
        if new:
            self.connection.execute(
                commits.insert(), [row | {"variant_id": variant_id, "tick": tick} for row in new]
            )
        for arrival in arrivals:
            if old := existing.get(arrival.commit.id):
                # Building an old commit again does not move it in the history.
                times = {
                    "received_at": old.received_at,
                    "time": arrival.commit.committed_at or old.received_at,
                }
                values = arrival.row | times | {"tick": tick}
                self.connection.execute(commits.update().where(commits.c.id == old.id), values)
        timings.delete(self.connection, variant_id, [existing[name].id for name in names if name in existing])
        timings.insert(self.connection, variant_id, packed)
        relink(self.history, naming.union(names))

    def place(self, commit: Commit) -> None:
        """Give a stored commit the branch and the pushes of `commit`. No figure depends on those."""
        columns = commit_columns(commit, self.history.find(commit.id).received_at)
        values = {name: columns[name] for name in ("branch", "pushes", "details")}
        self._advance()
        self.connection.execute(
            commits.update().where(self.history.mine, commits.c.name == commit.id), values
        )

    def fill_in_figures(self, by_name: Mapping[str, Figures | None]) -> None:
        """Give figures to those of these commits that have none."""
        if rows := [figures.columns(each) | {"wanted": name} for name, each in by_name.items() if each]:
            lacking = self.history.mine, commits.c.name == bindparam("wanted"), commits.c.figures.is_(None)
            self.connection.execute(commits.update().where(*lacking), rows)


def _refusal(history: History, old: Row[Any], arrival: Arrival, replace: Replace) -> tuple[str, str] | None:
    """Why `arrival` may not replace `old`, and the way past that."""
    if replace == "anything":
        return None
    start = f"commit {old.name} of project {history.project}, variant {history.variant}, already has"
    if replace == "nothing":
        return f"{start} a different snapshot", "Pass --replace to overwrite it."
    way = "overwrite it with --replace (over HTTP, ?replace=true)."
    if old.basis != arrival.row["basis"]:
        message = f"{start} a {old.basis} snapshot, which this {arrival.row['basis']} one would replace"
        return message, f"Store it under another variant, or {way}"
    if old.complete and not arrival.row["complete"]:
        return f"{start} a complete snapshot, and this one is partial", f"Upload a whole build, or {way}"
    return None
