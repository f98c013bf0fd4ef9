import dataclasses
from datetime import datetime, timedelta, timezone

import pytest

from buildimpact.errors import ConflictError, InputError, NotFoundError
from buildimpact.model.history.commit import Commit
from buildimpact.store.commits import graphs
from buildimpact.store.commits.batch import Batch
from buildimpact.store.database import tables
from buildimpact.store.store import Store
from tests.store.stored import FIGURES, assert_tidy, line_of, loaded, put, rows, version
from tests.support.graphs import snapshot_of
from tests.support.snapshots import EVERY_FIELD


def full_copies(store):
    return sum(row.base_id is None for row in rows(store, tables.graphs))


def test_every_field_of_a_commit_and_its_snapshot_comes_back(store):
    commit = Commit(
        id="abc",
        parent="p",
        base="b",
        ancestors=("x", "y"),
        changed=(),
        renames={"a.h": "b.h"},
        branch="fix/é",
        pull_request="7",
        subject="Fix\0'; -- 100%",
        committed_at=datetime(2024, 5, 1, 12, 0, 0, 123, timezone(timedelta(hours=2))),
        config="[budget]",
        override="agreed",
    )

    stored, new = store.put("p", "v", commit, EVERY_FIELD)

    assert (new, stored.commit, stored.basis, stored.complete) == (True, commit, "compiler", False)
    assert stored.commit.committed_at.utcoffset() == timedelta(hours=2)
    assert store.load(stored) == EVERY_FIELD


def test_repeating_an_upload_changes_nothing(store):
    first = put(store, "a", EVERY_FIELD)
    revision = store.revision("p", "v")

    assert store.put("p", "v", first.commit, EVERY_FIELD) == (first, False)
    assert store.revision("p", "v") == revision


def test_revisions_never_repeat_even_when_content_does(store):
    seen = []
    for number in (0, 1, 0):
        seen += put(store, "a", version(number)).revision, store.revision("p", "v")
    store.delete("p", "v", "a")
    assert store.revision("p", "v") is None
    seen += put(store, "a", version(0)).revision, store.revision("p", "v")

    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize(
    ("worse", "cause"),
    [(snapshot_of({"a.c": []}), "compiler snapshot"), (version(1, complete=False), "partial")],
)
def test_another_basis_or_a_partial_snapshot_replaces_only_when_asked(store, worse, cause):
    put(store, "a", version(0))

    with pytest.raises(ConflictError, match=f"{cause}.*replace=true"):
        put(store, "a", worse)
    assert loaded(store, "a") == version(0)
    assert store.load(put(store, "a", worse, replace=True)) == worse
    assert_tidy(store)


def test_variants_and_projects_keep_apart(store):
    for number, place in enumerate([("p", "v"), ("p", "w"), ("q", "v")]):
        store.put(*place, Commit(id="a"), version(number, seconds={"a.c": number}))
    revision = store.revision("q", "v")

    store.delete("p", "v", "a")

    assert store.load(store.find("p", "w", "a")) == version(1, seconds={"a.c": 1})
    assert store.revision("q", "v") == revision
    assert [[variant.name for variant in each.variants] for each in store.projects()] == [["w"], ["v"]]


def test_commits_that_differ_only_in_timings_share_a_graph_and_a_list_of_keys(store):
    put(store, "a", version(0, seconds={"a.c": 1.5, "z.c": 2.0}))
    put(store, "b", version(0, seconds={"a.c": 0.023}), parent="a")
    put(store, "c", version(0), parent="b")

    assert len(rows(store, tables.graphs)) == len(rows(store, tables.unit_keys)) == 1
    chain = store.chain(store.find("p", "v", "c"), 9)
    assert list(store.timings(chain)) == [{}, {"a.c": 0.023}, {"a.c": 1.5, "z.c": 2.0}]


def test_a_long_history_has_a_full_copy_every_200(store, database_url):
    assert store.put_many("p", "v", line_of(450)) == 450

    assert full_copies(store) == 3
    with Store(database_url) as cold:
        assert all(loaded(cold, f"c{n}") == version(n) for n in (449, 199, 200, 0, 333))
    assert store.find("p", "v", "c250").figures == FIGURES


def test_large_differences_bring_the_next_full_copy_forward(store, monkeypatch):
    monkeypatch.setattr(graphs, "_LEAST_ALLOWANCE", 0)
    store.put_many("p", "v", line_of(60))
    assert 60 // 12 <= full_copies(store) <= 60 // 4


def test_children_that_arrive_before_their_parents_are_still_differences(store):
    for commit, snapshot, _ in reversed(list(line_of(5))):
        store.put("p", "v", commit, snapshot)
    assert full_copies(store) == 1


def test_deleting_a_full_copy_with_many_children_leaves_one_full_copy(store, database_url):
    put(store, "root", version(0))
    for number in (1, 2, 3):
        put(store, f"c{number}", version(number), parent="root")

    store.delete("p", "v", "root")

    assert full_copies(store) == 1
    with Store(database_url) as cold:
        assert all(loaded(cold, f"c{n}") == version(n) for n in (1, 2, 3))


def test_an_upload_survives_the_deletion_of_the_graph_that_it_was_planned_against(store, monkeypatch):
    put(store, "a", version(0))
    add = Batch.add
    monkeypatch.setattr(Batch, "add", lambda *arguments: (add(*arguments), store.delete("p", "v", "a")))

    assert store.load(put(store, "b", version(1), parent="a")) == version(1)
    assert_tidy(store)


def test_an_interrupted_backfill_keeps_its_progress_and_resumes(store):
    def interrupted():
        yield from line_of(7)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.put_many("p", "v", interrupted())

    assert store.recorded_ids("p", "v") == {f"c{n}" for n in range(7)}
    assert store.put_many("p", "v", line_of(10)) == 3
    assert_tidy(store)


def test_a_replacement_by_another_process_is_noticed(store, database_url):
    store.load(put(store, "a", version(0)))
    with Store(database_url) as other:
        put(other, "a", version(1))
    assert loaded(store, "a") == version(1)


def test_the_cache_drops_the_least_recently_used_snapshot(store, database_url):
    store.put_many("p", "v", line_of(30))
    with Store(database_url, cache_bytes=100_000) as small:
        first, second = loaded(small, "c0"), loaded(small, "c1")
        for number in range(2, 30):
            loaded(small, f"c{number}")
            assert loaded(small, "c0") is first
        assert loaded(small, "c1") is not second


def test_loading_a_deleted_commit_says_that_it_is_gone(store):
    stored = put(store, "a")
    store.delete("p", "v", "a")
    with pytest.raises(NotFoundError):
        store.load(stored)


def test_text_that_no_database_can_hold_is_refused_and_stores_nothing(store):
    for commit in (
        Commit(id="a\0"),
        Commit(id=""),
        Commit(id="a", branch="b" * 3000),
        Commit(id="a", subject="\udce9"),
    ):
        with pytest.raises(InputError):
            store.put("p", "v", commit, version(0))
    with pytest.raises(InputError):
        put(store, "a", dataclasses.replace(version(0), size_bytes={"a\0.h": 1}))
    assert store.projects() == []
