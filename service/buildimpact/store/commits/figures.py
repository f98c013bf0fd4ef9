"""Cached figures, and which commits' figures a write makes stale."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from buildimpact.model.codec.framing import pack, unpack
from buildimpact.model.history.commit import Figures
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits

SORTABLE = ("total_pairs", "pairs_delta", "rebuild_units", "rebuild_seconds")
# How far a commit's timings are handed down.
GENERATIONS = 1000

_DECODER = msgspec.msgpack.Decoder(Figures)


def columns(figures: Figures | None) -> dict[str, Any]:
    if figures is None:
        return dict.fromkeys((*SORTABLE, "figures"))
    blob = pack(msgspec.msgpack.encode(figures), level=3)
    return {name: getattr(figures, name) for name in SORTABLE} | {"figures": blob}


def decode(blob: bytes | None) -> Figures | None:
    """Figures in a shape that this release cannot read are computed again."""
    try:
        return None if blob is None else _DECODER.decode(unpack(blob))
    except (ValueError, msgspec.DecodeError):
        return None


def marks(names: Iterable[str]) -> list[str]:
    """A checksum collision is harmless: it only causes a recomputation."""
    return [f"{zlib.crc32(name.encode()):08x}" for name in names]


def reset_dependents(
    connection: Connection, variant_id: int, names: Collection[str], tick: int, *, timed: bool
) -> set[str]:
    """Drop the figures that depend on the commits `names`, which are being written or deleted.

    Returns the commits that name one of them.
    Where the variant is `timed`, any commit may hand timings down, if only by closing a gap in the chain.
    """
    naming = _naming(connection, variant_id, names)
    stale = _descendants(connection, variant_id, naming) if naming and timed else naming
    for batch in batches(sorted(stale)):
        update = commits.update().where(commits.c.variant_id == variant_id, commits.c.name.in_(batch))
        connection.execute(update.values(tick=tick, **columns(None)))
    return naming


def _naming(connection: Connection, variant_id: int, names: Collection[str]) -> set[str]:
    """The commits that have one of `names` as parent, base or ancestor."""
    in_variant = select(commits.c.name).where(commits.c.variant_id == variant_id)
    found: set[str] = set()
    for batch in batches(list(names)):
        for column in (commits.c.parent, commits.c.base):
            found.update(connection.scalars(in_variant.where(column.in_(batch))))
    wanted = set(marks(names))
    query = in_variant.add_columns(commits.c.ancestor_marks).where(commits.c.ancestor_marks.is_not(None))
    if len(wanted) == 1:
        query = query.where(commits.c.ancestor_marks.contains(*wanted))
    return found | {
        name for name, theirs in connection.execute(query) if not wanted.isdisjoint(theirs.split())
    }


def _descendants(connection: Connection, variant_id: int, starts: set[str]) -> set[str]:
    links = select(commits.c.name, commits.c.predecessor).where(commits.c.variant_id == variant_id)
    children = defaultdict(list)
    for name, predecessor in connection.execute(links):
        children[predecessor].append(name)
    reached, generation = set(starts), starts
    for _ in range(GENERATIONS - 1):
        generation = {child for name in generation for child in children.get(name, ())} - reached
        reached |= generation
    return reached
