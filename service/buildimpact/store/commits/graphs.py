"""Graphs as chains of differences: planning rows, loading them, and folding away those no longer needed."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, literal, select

from buildimpact.model.codec.difference import EMPTY, UNCHANGED, Difference, difference
from buildimpact.model.codec.framing import DamagedError, pack, unpack
from buildimpact.model.codec.patching import patched
from buildimpact.model.snapshot import Snapshot
from buildimpact.store.cache import SnapshotCache
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits, graphs

# A load reads at most this many rows, whose differences unpack to at most a few times the full copy.
FULL_COPY_EVERY = 200
_ALLOWANCE_FACTOR = 4
_LEAST_ALLOWANCE = 1 << 20

_DECODER = msgspec.msgpack.Decoder(Difference)

Row = dict[str, Any]


@dataclass(frozen=True)
class Node:
    """A graph that is stored or planned, and that others can be planned against."""

    id: int
    depth: int
    allowance: int
    snapshot: Snapshot


def plan(base: Node | None, snapshot: Snapshot) -> tuple[Node, Row | None]:
    """The node for `snapshot`, and the row to insert, unless it shares that of `base`."""
    graph_id = secrets.randbits(63)
    if base:
        changes = difference(base.snapshot, snapshot)
        if changes == UNCHANGED:
            return Node(base.id, base.depth, base.allowance, snapshot), None
        data = msgspec.msgpack.encode(changes)
        if base.depth + 1 < FULL_COPY_EVERY and len(data) <= base.allowance:
            node = Node(graph_id, base.depth + 1, base.allowance - len(data), snapshot)
            return node, _row(node, base.id, data)
    row = full_copy(graph_id, snapshot)
    return Node(graph_id, 0, row["allowance"], snapshot), row


def full_copy(graph_id: int, snapshot: Snapshot) -> Row:
    data = msgspec.msgpack.encode(difference(EMPTY, snapshot))
    return _row(Node(graph_id, 0, max(_LEAST_ALLOWANCE, _ALLOWANCE_FACTOR * len(data)), snapshot), None, data)


def _row(node: Node, base_id: int | None, data: bytes) -> Row:
    return {
        "id": node.id,
        "base_id": base_id,
        "depth": node.depth,
        "allowance": node.allowance,
        "data": pack(data),
    }


def _chain_query() -> Any:
    start = select(graphs.c.id, graphs.c.base_id, literal(0).label("step"))
    chain = start.where(graphs.c.id == bindparam("graph_id")).cte("chain", recursive=True)
    further = select(graphs.c.id, graphs.c.base_id, chain.c.step + 1)
    chain = chain.union_all(further.where(graphs.c.id == chain.c.base_id, chain.c.step < FULL_COPY_EVERY))
    return select(chain.c.id, chain.c.base_id).order_by(chain.c.step)


_CHAIN = _chain_query()
_DATA = select(graphs.c.id, graphs.c.data).where(graphs.c.id.in_(bindparam("ids", expanding=True)))
_ROW = select(graphs.c.base_id, graphs.c.data).where(graphs.c.id == bindparam("graph_id"))


def load_graph(connection: Connection, cache: SnapshotCache, graph_id: int) -> Snapshot:
    """Start from the nearest cached graph of the chain. The caller's transaction keeps the chain still."""
    if found := cache.get(graph_id):
        return found
    base_id, data = connection.execute(_ROW, {"graph_id": graph_id}).one()
    start, blobs = _way_to(connection, cache, base_id)
    return cache.add(graph_id, patched(start, (_DECODER.decode(unpack(blob)) for blob in (*blobs, data))))


def _way_to(
    connection: Connection, cache: SnapshotCache, graph_id: int | None
) -> tuple[Snapshot, list[bytes]]:
    """A graph at hand, and the differences that lead from it to this one."""

    def at_hand(wanted: int | None) -> Snapshot | None:
        return EMPTY if wanted is None else cache.get(wanted)

    if start := at_hand(graph_id):
        return start, []
    needed = []
    for row_id, base_id in connection.execute(_CHAIN, {"graph_id": graph_id}).all():
        needed.append(row_id)
        if start := at_hand(base_id):
            data = {row.id: row.data for row in connection.execute(_DATA, {"ids": needed})}
            return start, [data[each] for each in reversed(needed)]
    raise DamagedError("a chain of differences does not end in a full copy")


def load_node(connection: Connection, cache: SnapshotCache, graph_id: int) -> Node:
    row = connection.execute(select(graphs.c.depth, graphs.c.allowance).where(graphs.c.id == graph_id)).one()
    return Node(graph_id, row.depth, row.allowance, load_graph(connection, cache, graph_id))


def insert(connection: Connection, anchor: Node | None, rows: Sequence[Row]) -> bool:
    """Insert rows planned against `anchor`. True if that was deleted meanwhile and had to be put back."""
    lost = False
    if anchor and connection.scalar(select(graphs.c.id).where(graphs.c.id == anchor.id)) is None:
        rows, lost = [full_copy(anchor.id, anchor.snapshot), *rows], True
    if rows:
        connection.execute(graphs.insert(), rows)
    return lost


def release(connection: Connection, cache: SnapshotCache, candidates: Collection[int]) -> None:
    """Delete those of these graphs that no commit uses, folding them into the graphs built on them."""
    unused = ~select(commits.c.id).where(commits.c.graph_id == graphs.c.id).exists()
    dead: dict[int, int | None] = {}
    for ids in batches(list(candidates)):
        query = select(graphs.c.id, graphs.c.base_id).where(graphs.c.id.in_(ids), unused)
        dead |= {row.id: row.base_id for row in connection.execute(query)}
    heirs = [
        row
        for ids in batches(list(dead))
        for row in connection.execute(
            select(graphs.c.depth, graphs.c.id, graphs.c.base_id).where(graphs.c.base_id.in_(ids))
        )
        if row.id not in dead
    ]
    # Where a full copy goes, its first heir takes its place, and the others are built on that one.
    successors: dict[int, int] = {}
    for _, heir, oldest in sorted(heirs):
        while (base_id := dead[oldest]) in dead:
            oldest = base_id
        if base_id is None:
            base_id = successors.setdefault(oldest, heir)
        _rebase(connection, cache, heir, None if base_id == heir else base_id)
    for ids in batches(list(dead)):
        connection.execute(graphs.delete().where(graphs.c.id.in_(ids)))


def _rebase(connection: Connection, cache: SnapshotCache, graph_id: int, base_id: int | None) -> None:
    """Chains only get shorter by this, so the depths noted further down remain upper bounds."""
    base = None if base_id is None else load_graph(connection, cache, base_id)
    snapshot = load_graph(connection, cache, graph_id)
    if base is None:
        values = full_copy(graph_id, snapshot)
        del values["id"]
    else:
        values = {"base_id": base_id, "data": pack(msgspec.msgpack.encode(difference(base, snapshot)))}
    connection.execute(graphs.update().where(graphs.c.id == graph_id).values(values))
