"""The tables. Only migrations create them, and a test holds the two together."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def storable(value: str) -> str:
    """PostgreSQL takes no NUL, and neither driver a lone surrogate. No stored name holds either."""
    return value.encode(errors="backslashreplace").decode().replace("\0", "\ufffd")


def moment(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


class Words(TypeDecorator[str]):
    """Text that compares and sorts by its bytes on both databases."""

    impl = Text().with_variant(Text(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)


class Moment(TypeDecorator[datetime]):
    """Microseconds since 1970. A time without a zone is taken as UTC."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        if value is None:
            return None
        return (value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else moment(value)


# SQLite numbers rows itself only under the name INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")

# Named constraints are what lets a later migration alter them on SQLite.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

projects = Table(
    "projects",
    metadata,
    Column("name", Words, primary_key=True),
    Column("default_branch", Words),
    Column("repository_url", Words),
    Column("public", Boolean, nullable=False),
    Column("ci_default_branch", Words),
)

# A variant's row lives only while it has commits.
variants = Table(
    "variants",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("project", Words, ForeignKey("projects.name"), nullable=False),
    Column("name", Words, nullable=False),
    # Rises with every write. It follows the clock, so a restored backup does not count the same steps again.
    Column("tick", BigInteger, nullable=False),
    Column("commits", Integer, nullable=False),
    Column("last_received_at", Moment, nullable=False),
    UniqueConstraint("project", "name"),
)

# An id is random and stands for one content for ever, though its row may be written against another base.
# Every row belongs to at least one commit.
graphs = Table(
    "graphs",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    # Null for a full copy.
    Column("base_id", BigInteger, ForeignKey("graphs.id", deferrable=True, initially="DEFERRED"), index=True),
    # At most this many differences lie between the row and a full copy.
    Column("depth", Integer, nullable=False),
    # The unpacked bytes of differences that may still be stacked on this row.
    Column("allowance", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

commits = Table(
    "commits",
    metadata,
    # In order of arrival.
    Column("id", Serial, primary_key=True),
    Column("variant_id", Serial, ForeignKey("variants.id"), nullable=False),
    Column("name", Words, nullable=False),
    Column("parent", Words),
    Column("base", Words),
    Column("branch", Words),
    Column("time", Moment, nullable=False),
    Column("received_at", Moment, nullable=False),
    Column("basis", Words, nullable=False),
    Column("scan_method", Words, nullable=False, server_default=""),
    Column("complete", Boolean, nullable=False),
    Column("has_timings", Boolean, nullable=False),
    Column("revision", Words, nullable=False),
    Column("graph_id", BigInteger, ForeignKey("graphs.id"), nullable=False, index=True),
    # The variant's tick when this commit, or one that its figures depend on, was last written or deleted.
    Column("tick", BigInteger, nullable=False),
    Column("total_pairs", BigInteger),
    Column("pairs_delta", BigInteger),
    Column("rebuild_units", BigInteger),
    Column("rebuild_seconds", Double),
    # Case-folded here, because the two databases fold differently.
    Column("folded_subject", Words),
    # A checksum of each ancestor's id: a tenth of the size of a row for each.
    Column("ancestor_marks", Words),
    Column("details", LargeBinary, nullable=False),
    Column("figures", LargeBinary),
    # The name of the nearest first-parent ancestor that is stored. Every write and deletion keeps it true.
    Column("predecessor", Words),
    # Both are in `details` too. They stand here so that a search or a branch's head unpacks nothing.
    Column("pull_request", Words),
    Column("pushes", LargeBinary),
    UniqueConstraint("variant_id", "name"),
    Index(None, "variant_id", "parent"),
    Index(None, "variant_id", "base"),
    Index(None, "variant_id", "time", "id"),
    Index(None, "variant_id", "branch", "time", "id"),
    Index(
        "ix_commits_with_ancestors",
        "variant_id",
        sqlite_where=text("ancestor_marks IS NOT NULL"),
        postgresql_where=text("ancestor_marks IS NOT NULL"),
    ),
)

# Lists of unit keys, shared by all the timings of a variant that have the same units.
unit_keys = Table(
    "unit_keys",
    metadata,
    Column("variant_id", Serial, ForeignKey("variants.id"), primary_key=True),
    Column("digest", Words, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

timings = Table(
    "timings",
    metadata,
    Column("commit_id", Serial, ForeignKey("commits.id", ondelete="CASCADE"), primary_key=True),
    Column("variant_id", Serial, nullable=False),
    Column("digest", Words, nullable=False),
    Column("data", LargeBinary, nullable=False),
    ForeignKeyConstraint(["variant_id", "digest"], ["unit_keys.variant_id", "unit_keys.digest"]),
    Index(None, "variant_id", "digest"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Words, primary_key=True),
    Column("digest", Words, nullable=False, unique=True),
    # No foreign key: a token comes before the first upload. Null covers all projects.
    Column("project", Words),
    Column("scope", Words, nullable=False),
    Column("label", Words),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Words, primary_key=True),
    Column("project", Words, nullable=False),
    Column("kind", Words, nullable=False),
    Column("state", Words, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    # Queued: since when. Running: when the lease ends. Finished: when it did.
    Column("due_at", Moment, nullable=False),
    Column("arguments", LargeBinary, nullable=False),
    Column("error", Words),
    Column("result", LargeBinary),
    Index(None, "state", "due_at"),
)

# A payload comes in parts, because neither database can hand back a value as large as an upload may be.
job_parts = Table(
    "job_parts",
    metadata,
    Column("job_id", Words, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Words, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
