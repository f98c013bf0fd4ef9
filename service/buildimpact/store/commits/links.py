"""Each commit's predecessor: the nearest of its first-parent ancestors that is stored."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from buildimpact.store.commits.history import History, decode_commit
from buildimpact.store.database.connections import batches
from buildimpact.store.database.tables import commits


def relink(history: History, names: Collection[str]) -> None:
    """Find the predecessors of these commits, after they or their ancestors were written or deleted."""
    parents = commits.alias()
    follows_parent = select(parents.c.id).where(
        parents.c.variant_id == commits.c.variant_id,
        parents.c.name == commits.c.parent,
        parents.c.name == commits.c.predecessor,
        parents.c.name != commits.c.name,
    )
    doubtful = select(commits.c.id, commits.c.predecessor, commits.c.details).where(
        history.mine, ~follows_parent.exists()
    )
    moved = []
    for batch in batches(list(names)):
        for row in history.connection.execute(doubtful.where(commits.c.name.in_(batch))).all():
            predecessor = history.first_name(decode_commit(row.details).earlier)
            if predecessor != row.predecessor:
                moved.append({"row": row.id, "predecessor": predecessor})
    if moved:
        history.connection.execute(commits.update().where(commits.c.id == bindparam("row")), moved)
