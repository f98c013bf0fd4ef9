"""Raw timings, kept apart from graphs because they differ in every build."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from buildimpact.model.codec.columns import pack_names, unpack_names
from buildimpact.model.codec.framing import pack, unpack
from buildimpact.model.codec.timings import pack_seconds, unpack_seconds
from buildimpact.model.snapshot import Snapshot
from buildimpact.store.database.connections import batches, insert_missing
from buildimpact.store.database.tables import commits, timings, unit_keys


@dataclass(frozen=True)
class Packed:
    digest: str
    keys: bytes
    data: bytes

    def seconds(self) -> dict[str, float]:
        return unpack_seconds(unpack_names(unpack(self.keys)), unpack(self.data))


def packed(snapshot: Snapshot) -> Packed | None:
    if not snapshot.seconds:
        return None
    # All units are listed, timed or not, so that incremental builds share one list.
    keys = sorted({unit.key for unit in snapshot.units}.union(snapshot.seconds))
    names = pack_names(keys)
    digest = hashlib.sha256(names).hexdigest()[:32]
    return Packed(digest, pack(names), pack(pack_seconds(keys, snapshot.seconds)))


def insert(connection: Connection, variant_id: int, by_name: Mapping[str, Packed]) -> None:
    """Give stored commits that have no timings these."""
    if not by_name:
        return
    lists = {each.digest: each.keys for each in by_name.values()}
    connection.execute(
        insert_missing(connection, unit_keys),
        [{"variant_id": variant_id, "digest": digest, "data": data} for digest, data in lists.items()],
    )
    named = commits.c.variant_id == variant_id, commits.c.name.in_(by_name)
    rows = [
        {
            "commit_id": row,
            "variant_id": variant_id,
            "digest": by_name[name].digest,
            "data": by_name[name].data,
        }
        for row, name in connection.execute(select(commits.c.id, commits.c.name).where(*named))
    ]
    connection.execute(timings.insert(), rows)


def delete(connection: Connection, variant_id: int, commit_rows: Sequence[int]) -> None:
    """Drop these commits' timings, and the lists of keys that only they used."""
    same_list = timings.c.variant_id == unit_keys.c.variant_id, timings.c.digest == unit_keys.c.digest
    unused = unit_keys.c.variant_id == variant_id, ~select(timings.c.commit_id).where(*same_list).exists()
    for rows in batches(commit_rows):
        theirs = timings.c.commit_id.in_(rows)
        if digests := set(connection.scalars(select(timings.c.digest).where(theirs))):
            connection.execute(timings.delete().where(theirs))
            connection.execute(unit_keys.delete().where(unit_keys.c.digest.in_(digests), *unused))


def any_in(connection: Connection, variant_id: int) -> bool:
    query = select(unit_keys.c.digest).where(unit_keys.c.variant_id == variant_id).limit(1)
    return connection.scalar(query) is not None


def read(connection: Connection, variant_id: int, names: Collection[str]) -> dict[str, dict[str, float]]:
    """The seconds of those of these commits that have any."""
    query = select(commits.c.name, timings.c.digest, timings.c.data).join_from(commits, timings)
    rows = connection.execute(
        query.where(commits.c.variant_id == variant_id, commits.c.name.in_(names))
    ).all()
    wanted = unit_keys.c.variant_id == variant_id, unit_keys.c.digest.in_({row.digest for row in rows})
    lists = connection.execute(select(unit_keys.c.digest, unit_keys.c.data).where(*wanted))
    keys = {digest: unpack_names(unpack(data)) for digest, data in lists}
    return {name: unpack_seconds(keys[digest], unpack(data)) for name, digest, data in rows}
