"""Small histories, and a look at the rows behind them."""

from sqlalchemy import func, select

from buildimpact.model.history.commit import Commit, Figures
from buildimpact.store.commits.graphs import FULL_COPY_EVERY
from buildimpact.store.database import tables
from tests.support.graphs import recorded_snapshot

FIGURES = Figures(total_units=2, total_pairs=5)


def version(number, **fields):
    """A compiler's snapshot that differs for each number, in a unit that shifts the others."""
    reads = {"a.c": ["common.h"], f"new{number}.c": ["common.h", f"h{number}.h"], "z.c": ["z.h"]}
    if number % 2:
        reads = {"first.c": ["z.h"]} | reads
    return recorded_snapshot(reads, **fields)


def put(store, name, snapshot=None, *, replace=False, **fields):
    return store.put("p", "v", Commit(id=name, **fields), snapshot or version(0), replace=replace)[0]


def line_of(count, start=0):
    """Entries for put_many: c0, c1, ..., each the parent of the next."""
    for number in range(start, start + count):
        yield Commit(id=f"c{number}", parent=f"c{number - 1}" if number else None), version(number), FIGURES


def loaded(store, name):
    return store.load(store.find("p", "v", name))


def names(commits):
    return [stored.commit.id for stored in commits]


def rows(store, table):
    with store.database.reading() as connection:
        return connection.execute(select(table)).all()


def execute(store, statement):
    with store.database.writing() as connection:
        connection.exec_driver_sql(statement)


def assert_tidy(store):
    """No row is orphaned, the counts are true, and no chain is longer than its rows say."""
    commits, timings = rows(store, tables.commits), rows(store, tables.timings)
    graphs = {row.id: row for row in rows(store, tables.graphs)}
    assert graphs.keys() == {row.graph_id for row in commits}
    assert {row.commit_id for row in timings} == {row.id for row in commits if row.has_timings}
    assert {row[:2] for row in rows(store, tables.unit_keys)} == {row[1:3] for row in timings}
    with store.database.reading() as connection:
        counts = select(tables.commits.c.variant_id, func.count()).group_by(tables.commits.c.variant_id)
        counted = set(map(tuple, connection.execute(counts)))
    assert {(row.id, row.commits) for row in rows(store, tables.variants)} == counted
    for start in graphs.values():
        row, steps = start, 0
        while row.base_id is not None and steps <= start.depth:
            row, steps = graphs[row.base_id], steps + 1
        assert steps <= start.depth < FULL_COPY_EVERY
