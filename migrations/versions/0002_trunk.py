"""Each commit's predecessor, pull request, pushes and scan method, and CI's default branch."""

import msgspec
import sqlalchemy as sa
from alembic import op

from buildimpact.model.codec.framing import DamagedError, unpack

revision = "0002"
down_revision = "0001"

WORDS = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

_ROWS_AT_ONCE = 500
_FIGURES = ("figures", "total_pairs", "pairs_delta", "rebuild_units", "rebuild_seconds")
_COLUMNS = ("id", "variant_id", "name", "parent", "base", "details", "predecessor", "pull_request")
_commits = sa.table("commits", *map(sa.column, (*_COLUMNS, *_FIGURES)))


class _Details(msgspec.Struct):
    ancestors: tuple[str, ...] = ()
    pull_request: str | None = None


def upgrade() -> None:
    op.add_column("projects", sa.Column("ci_default_branch", WORDS))
    op.add_column("commits", sa.Column("predecessor", WORDS))
    op.add_column("commits", sa.Column("pull_request", WORDS))
    op.add_column("commits", sa.Column("pushes", sa.LargeBinary))
    # The first release's scans all have the empty method.
    op.add_column("commits", sa.Column("scan_method", WORDS, nullable=False, server_default=""))
    connection = op.get_bind()
    for variant_id in connection.scalars(sa.select(_commits.c.variant_id).distinct()).all():
        _fill_in(connection, variant_id)
    # These figures are against the gate's base. They are computed again, against the parent, when read.
    op.execute(_commits.update().where(_commits.c.base != _commits.c.parent).values(dict.fromkeys(_FIGURES)))


def _fill_in(connection: sa.Connection, variant_id: int) -> None:
    listing = sa.select(_commits.c.name, _commits.c.id).where(_commits.c.variant_id == variant_id)
    ids_by_name = {row.name: row.id for row in connection.execute(listing)}
    ids = sorted(ids_by_name.values())
    query = sa.select(*(_commits.c[name] for name in ("id", "name", "parent", "base", "details")))
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        values = []
        for row in connection.execute(query.where(_commits.c.id.in_(ids[start : start + _ROWS_AT_ONCE]))):
            details = _details(row.details)
            earlier = (row.parent, row.base, *details.ancestors) if row.parent or row.base else ()
            predecessor = next((each for each in earlier if each in ids_by_name and each != row.name), None)
            values.append({"row": row.id, "predecessor": predecessor, "pull_request": details.pull_request})
        connection.execute(_commits.update().where(_commits.c.id == sa.bindparam("row")), values)


def _details(blob: bytes) -> _Details:
    """One damaged row must not keep the rest of the database from being upgraded."""
    try:
        return msgspec.json.decode(unpack(blob), type=_Details)
    except (DamagedError, msgspec.DecodeError):
        return _Details()
