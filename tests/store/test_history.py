from datetime import UTC, datetime

import pytest

from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.history.commit import Figures
from buildimpact.store.commits import history
from tests.store.stored import line_of, names, put, version


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def test_a_commit_is_found_by_a_unique_prefix_taken_literally(store):
    for name in ("abc1", "abc12", "abd"):
        put(store, name)

    assert [store.find("p", "v", each).commit.id for each in ("abd", "abc1", "abc12")] == [
        "abd",
        "abc1",
        "abc12",
    ]
    with pytest.raises(InputError, match="several commits"):
        store.find("p", "v", "ab")
    for prefix in ("", "%", "ab_", "abd\0", "\udce9"):
        with pytest.raises(NotFoundError):
            store.find("p", "v", prefix)


def test_an_unknown_variant_is_empty(store):
    assert store.commits("p", "v") == (0, [])
    assert (
        store.branches("p", "v").head()
        is store.revision("p\0", "v")
        is store.first_recorded("p", "v", ["a"])
        is None
    )


def test_the_first_recorded_id_follows_the_order_given(store):
    store.put_many("p", "v", line_of(3))
    absent = [f"x{n}" for n in range(1200)]
    assert store.first_recorded("p", "v", [*absent, "c", "c2", "c0"]).commit.id == "c2"


def test_a_chain_takes_the_parent_else_the_nearest_ancestor_that_is_named(store, monkeypatch):
    monkeypatch.setattr(history, "_CHAIN_PAGE", 2)
    put(store, "old")
    put(store, "a", parent="missing", ancestors=("old",))
    put(store, "b", parent="a")
    put(store, "c", parent="missing", base="b")
    newest = put(store, "d", parent="c", base="a")

    assert names(store.chain(newest, 99)) == ["d", "c", "b", "a", "old"]
    assert names(store.chain(newest, 2)) == ["d", "c"]


def test_a_cycle_of_parents_ends_the_chain_and_still_has_a_tip(store):
    put(store, "a", parent="b")
    newest = put(store, "b", parent="a")
    assert names(store.chain(newest, 10**9)) == ["b", "a"]
    assert store.branches("p", "v").head() == "b"


def test_commits_are_paged_by_date_then_arrival(store):
    put(store, "undated")
    for name, date in (("late", 3), ("tie1", 2), ("tie2", 2), ("early", 1)):
        put(store, name, committed_at=day(date))
    put(store, "tie1", version(1), committed_at=day(2))

    total, page = store.commits("p", "v", limit=3, offset=1)

    assert (total, names(page)) == (5, ["late", "tie2", "tie1"])
    assert names(store.commits("p", "v", sort="time", limit=2)[1]) == ["early", "tie1"]
    assert store.commits("p", "v", limit=10**30, offset=10**30) == (5, [])


def test_unknown_figures_sort_last_in_both_directions(store):
    for name, units in (("few", 1), ("unknown", None), ("many", 9)):
        figures = Figures(total_units=9, total_pairs=9, rebuild_units=units)
        store.save_figures(put(store, name), figures, seen=store.revision("p", "v"))

    assert names(store.commits("p", "v", sort="rebuild_units")[1]) == ["few", "many", "unknown"]
    assert names(store.commits("p", "v", sort="-rebuild_units")[1]) == ["many", "few", "unknown"]
    with pytest.raises(InputError, match="total_pairs"):
        store.commits("p", "v", sort="details")


def test_a_search_is_literal_and_ignores_case_on_both_databases(store):
    put(store, "ab12", subject="ÉTÉ: cut 50% of a_b")
    put(store, "cd34", subject="Cut 500 of a-b, in ab12x\\")

    found = {
        text: names(store.commits("p", "v", search=text)[1])
        for text in ("été", "50%", "a_b", "CD", "d3", "\\")
    }

    assert found == {
        "été": ["ab12"],
        "50%": ["ab12"],
        "a_b": ["ab12"],
        "CD": ["cd34"],
        "d3": [],
        "\\": ["cd34"],
    }


def test_the_tip_follows_parents_even_when_dates_do_not(store):
    put(store, "child", parent="parent", branch="main", committed_at=day(1))
    put(store, "parent", branch="main", committed_at=day(5))
    put(store, "topic", parent="child", branch="topic", committed_at=day(2))
    put(store, "loose", committed_at=day(1))

    branches = store.branches("p", "v")

    assert (branches.head(), branches.head("topic"), branches.names()) == (
        "child",
        "topic",
        ["main", "topic"],
    )
    assert store.commits("p", "v", among=branches.commits_of("main"))[0] == 2


def test_a_project_is_private_until_updated_and_uploads_keep_its_settings(store):
    with pytest.raises(NotFoundError):
        store.update_project("p", public=True)
    put(store, "a")
    assert not store.project("p").public

    store.update_project("p", public=True, default_branch="trunk")
    put(store, "b")

    project = store.project("p")
    assert (project.public, project.default_branch, project.variants[0].commits) == (True, "trunk", 2)
    with pytest.raises(InputError, match="no setting 'variants'"):
        store.update_project("p", variants=())
