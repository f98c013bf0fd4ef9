"""Commits made ready for writing. The costly part, comparing snapshots, is done here with no lock held."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from buildimpact.errors import InputError
from buildimpact.model.codec.framing import pack
from buildimpact.model.history.commit import Commit, Figures
from buildimpact.model.snapshot import Snapshot
from buildimpact.store.commits import figures, graphs, timings
from buildimpact.store.projects import check_name

_FULL_COMMITS = 250
_FULL_BYTES = 16 << 20


@dataclass(frozen=True)
class Arrival:
    commit: Commit
    # Its row in `commits`, but for the variant and the tick.
    row: dict[str, Any]
    timings: timings.Packed | None

    def described_as(self, commit: Commit) -> "Arrival":
        """The same snapshot with other fields, for which any figures that came with it do not hold."""
        if commit == self.commit:
            return self
        row = self.row | commit_columns(commit, self.row["received_at"]) | figures.columns(None)
        return replace(self, commit=commit, row=row)


class Batch:
    """Each snapshot is planned against the one before, the first against `anchor`. Only the last is kept."""

    def __init__(self, anchor: graphs.Node | None) -> None:
        self.anchor = self.last = anchor
        self.arrivals: list[Arrival] = []
        self.graph_rows: list[graphs.Row] = []
        self._named: set[str] = set()
        self._bytes = 0

    def has_room_for(self, commit: Commit) -> bool:
        """A commit that an earlier one names must be written after it, to make its figures stale."""
        full = len(self.arrivals) >= _FULL_COMMITS or self._bytes >= _FULL_BYTES
        return not full and commit.id not in self._named

    def add(
        self, commit: Commit, snapshot: Snapshot, known: Figures | None, received_at: datetime | None = None
    ) -> None:
        row = commit_columns(commit, received_at or datetime.now(UTC)) | figures.columns(known)
        packed = timings.packed(snapshot)
        node, graph_row = graphs.plan(self.last, snapshot)
        row.update(
            basis=snapshot.basis,
            scan_method=snapshot.scan_method,
            complete=snapshot.complete,
            has_timings=bool(packed),
            graph_id=node.id,
        )
        self.last = node
        if graph_row:
            self.graph_rows.append(graph_row)
            self._bytes += len(graph_row["data"])
        self._bytes += len(row["details"]) + (len(packed.keys) + len(packed.data) if packed else 0)
        self._named.update([commit.id], commit.earlier)
        self.arrivals.append(Arrival(commit, row, packed))


def commit_columns(commit: Commit, received_at: datetime) -> dict[str, Any]:
    check_name("commit's id", commit.id)
    for what in ("parent", "base", "branch"):
        check_name(f"commit's {what}", getattr(commit, what) or None)
    try:
        # JSON, because MessagePack would lose the time's zone.
        details = msgspec.json.encode(commit)
    except UnicodeEncodeError as error:
        raise InputError(
            f"commit {commit.id}: {error.object[:200]!r} is not valid Unicode", hint="Send text as UTF-8."
        ) from error
    return {
        "name": commit.id,
        "parent": commit.parent,
        "base": commit.base,
        # Until the writer finds that the parent is not stored.
        "predecessor": commit.parent,
        "branch": commit.branch,
        "pull_request": commit.pull_request,
        "pushes": msgspec.json.encode(commit.pushes) if commit.pushes else None,
        "time": commit.committed_at or received_at,
        "received_at": received_at,
        "revision": secrets.token_hex(12),
        "folded_subject": commit.subject and commit.subject.casefold(),
        "ancestor_marks": " ".join(figures.marks((*commit.parent_ancestors, *commit.ancestors))) or None,
        "details": pack(details, level=3),
    }
