"""Projects, commits, graphs, timings, tokens, jobs and secrets."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

WORDS = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _create_projects()
    _create_graphs()
    _create_commits()
    _create_timings()
    _create_access()
    _create_jobs()


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(("ix", table, *columns)), table, list(columns))


def _create_projects() -> None:
    op.create_table(
        "projects",
        sa.Column("name", WORDS, primary_key=True),
        sa.Column("default_branch", WORDS),
        sa.Column("repository_url", WORDS),
        sa.Column("public", sa.Boolean, nullable=False),
    )
    op.create_table(
        "variants",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("project", WORDS, sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("name", WORDS, nullable=False),
        sa.Column("tick", sa.BigInteger, nullable=False),
        sa.Column("commits", sa.Integer, nullable=False),
        sa.Column("last_received_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("project", "name"),
    )


def _create_graphs() -> None:
    op.create_table(
        "graphs",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column(
            "base_id", sa.BigInteger, sa.ForeignKey("graphs.id", deferrable=True, initially="DEFERRED")
        ),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("allowance", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    _index("graphs", "base_id")


def _create_commits() -> None:
    op.create_table(
        "commits",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("variant_id", SERIAL, sa.ForeignKey("variants.id"), nullable=False),
        sa.Column("name", WORDS, nullable=False),
        sa.Column("parent", WORDS),
        sa.Column("base", WORDS),
        sa.Column("branch", WORDS),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("received_at", sa.BigInteger, nullable=False),
        sa.Column("basis", WORDS, nullable=False),
        sa.Column("complete", sa.Boolean, nullable=False),
        sa.Column("has_timings", sa.Boolean, nullable=False),
        sa.Column("revision", WORDS, nullable=False),
        sa.Column("graph_id", sa.BigInteger, sa.ForeignKey("graphs.id"), nullable=False),
        sa.Column("tick", sa.BigInteger, nullable=False),
        sa.Column("total_pairs", sa.BigInteger),
        sa.Column("pairs_delta", sa.BigInteger),
        sa.Column("rebuild_units", sa.BigInteger),
        sa.Column("rebuild_seconds", sa.Double),
        sa.Column("folded_subject", WORDS),
        sa.Column("ancestor_marks", WORDS),
        sa.Column("details", sa.LargeBinary, nullable=False),
        sa.Column("figures", sa.LargeBinary),
        sa.UniqueConstraint("variant_id", "name"),
    )
    _index("commits", "graph_id")
    _index("commits", "variant_id", "parent")
    _index("commits", "variant_id", "base")
    _index("commits", "variant_id", "time", "id")
    _index("commits", "variant_id", "branch", "time", "id")
    marked = sa.text("ancestor_marks IS NOT NULL")
    op.create_index(
        "ix_commits_with_ancestors", "commits", ["variant_id"], sqlite_where=marked, postgresql_where=marked
    )


def _create_timings() -> None:
    op.create_table(
        "unit_keys",
        sa.Column("variant_id", SERIAL, sa.ForeignKey("variants.id"), primary_key=True),
        sa.Column("digest", WORDS, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "timings",
        sa.Column("commit_id", SERIAL, sa.ForeignKey("commits.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("variant_id", SERIAL, nullable=False),
        sa.Column("digest", WORDS, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["variant_id", "digest"], ["unit_keys.variant_id", "unit_keys.digest"]),
    )
    _index("timings", "variant_id", "digest")


def _create_access() -> None:
    op.create_table(
        "tokens",
        sa.Column("id", WORDS, primary_key=True),
        sa.Column("digest", WORDS, nullable=False, unique=True),
        sa.Column("project", WORDS),
        sa.Column("scope", WORDS, nullable=False),
        sa.Column("label", WORDS),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("revoked_at", sa.BigInteger),
    )
    op.create_table(
        "secrets",
        sa.Column("name", WORDS, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", WORDS, primary_key=True),
        sa.Column("project", WORDS, nullable=False),
        sa.Column("kind", WORDS, nullable=False),
        sa.Column("state", WORDS, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("arguments", sa.LargeBinary, nullable=False),
        sa.Column("error", WORDS),
        sa.Column("result", sa.LargeBinary),
    )
    _index("jobs", "state", "due_at")
    op.create_table(
        "job_parts",
        sa.Column("job_id", WORDS, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
