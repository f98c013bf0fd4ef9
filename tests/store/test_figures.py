from buildimpact.store.commits import figures
from tests.store.stored import FIGURES, execute, line_of, put, version


def save_all(store):
    for stored in store.commits("p", "v")[1]:
        store.save_figures(stored, FIGURES, seen=store.revision("p", "v"))


def stale(store):
    return {each.commit.id for each in store.commits("p", "v")[1] if each.figures is None}


def test_saving_figures_leaves_the_revision_alone(store):
    put(store, "a")
    revision = store.revision("p", "v")
    save_all(store)
    assert (store.find("p", "v", "a").figures, store.revision("p", "v")) == (FIGURES, revision)


def test_writing_or_deleting_a_commit_drops_the_figures_of_those_that_name_it(store):
    put(store, "child", parent="x")
    put(store, "based", parent="other", base="x")
    put(store, "far", parent="gone", ancestors=("older", "x"))
    put(store, "grandchild", parent="child")
    save_all(store)

    put(store, "x")
    assert stale(store) == {"x", "child", "based", "far"}
    save_all(store)
    store.delete("p", "v", "x")
    assert stale(store) == {"child", "based", "far"}


def test_late_timings_drop_the_figures_of_a_bounded_number_of_generations(store, monkeypatch):
    monkeypatch.setattr(figures, "GENERATIONS", 3)
    store.put_many("p", "v", line_of(7))
    put(store, "c1", version(1, seconds={"a.c": 1.0}), parent="c0")
    assert stale(store) == {"c1", "c2", "c3", "c4"}


def test_a_commit_that_closes_a_gap_hands_older_timings_down_across_further_gaps(store):
    put(store, "timed", version(0, seconds={"a.c": 1.0}))
    put(store, "a", parent="gap")
    put(store, "b", parent="a")
    put(store, "c", parent="never", ancestors=("b",))
    save_all(store)

    put(store, "gap", parent="timed")

    assert stale(store) == {"gap", "a", "b", "c"}


def test_figures_computed_before_the_parent_arrived_are_not_kept(store):
    child, seen = put(store, "child", parent="x"), store.revision("p", "v")
    put(store, "x")
    store.save_figures(child, FIGURES, seen=seen)
    assert "child" in stale(store)


def test_figures_of_a_replaced_snapshot_are_not_kept(store):
    old = put(store, "a")
    put(store, "a", version(1))
    store.save_figures(old, FIGURES, seen=store.revision("p", "v"))
    assert stale(store) == {"a"}


def test_an_unrelated_upload_does_not_waste_computed_figures(store):
    stored, seen = put(store, "a"), store.revision("p", "v")
    put(store, "b", parent="a")
    store.save_figures(stored, FIGURES, seen=seen)
    assert stale(store) == {"b"}


def test_figures_that_cannot_be_read_count_as_not_computed(store):
    store.put_many("p", "v", line_of(1))
    execute(store, "UPDATE commits SET figures = details")
    assert stale(store) == {"c0"}
