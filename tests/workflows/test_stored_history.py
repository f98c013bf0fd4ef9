from datetime import UTC, datetime, timedelta
from itertools import pairwise, permutations

import pytest

from buildimpact.analysis.paging import Page
from buildimpact.model.history.commit import Commit
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.lineage import accepted_override
from tests.support.graphs import snapshot_of

SMALL = {"a.c": ["x.h"], "b.c": ["y.h"]}
LARGE = SMALL | {"y.h": ["x.h"]}


def sha(number):
    return f"{number:02}" * 20


@pytest.fixture
def catalog(store):
    return Catalog(store)


@pytest.fixture
def put(store):
    def put(number, includes=SMALL, *, seconds=None, variant="default", **fields):
        fields.setdefault("parent", sha(number - 1) if number > 1 else None)
        fields.setdefault("changed", ("x.h",))
        fields.setdefault("branch", "main")
        at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=number)
        commit = Commit(id=sha(number), committed_at=at, **fields)
        store.put("p", variant, commit, snapshot_of(includes, "compiler", seconds=seconds or {}))

    return put


def report(catalog, number, base=None, variant="default"):
    return catalog.view("p", variant, sha(number)).against(base and sha(base)).report(Page())


def test_cache_hits_and_gaps_are_repaired_whatever_the_order_of_arrival(catalog, put):
    timings = {1: {"a.c": 3.6, "b.c": 2.0}, 2: {"a.c": 0.021}, 3: {"a.c": 0.023}}
    for number, order in enumerate(permutations(timings)):
        variant = f"v{number}"
        for each in order:
            put(each, LARGE, seconds=timings[each], variant=variant)
            history.list_commits(catalog, "p", variant, None, Page())

        assert report(catalog, 3, variant=variant).rebuild.compile_seconds == 5.6
        assert history.hotspots(catalog, "p", variant, None, 10).total_seconds == 16.8


def test_timings_are_found_far_back_and_across_a_gap(catalog, put):
    put(1, seconds={"a.c": 4.0, "b.c": 1.0})
    put(3, ancestors=(sha(1),))
    for number in range(4, 40):
        put(number)

    assert report(catalog, 39).rebuild.compile_seconds == 4.0


def test_a_base_without_a_snapshot_gives_way_to_its_nearest_ancestor_until_it_arrives(catalog, put):
    put(1)
    put(4, LARGE, ancestors=(sha(2), sha(1)))
    before = report(catalog, 4).base
    put(3)

    assert (before.commit, before.requested, before.distance) == (sha(1), sha(3), 2)
    assert report(catalog, 4).base.distance == 0


def test_another_base_takes_the_changes_between_only_if_all_are_recorded(catalog, put):
    put(1)
    put(2, changed=("y.h",))
    put(3)
    put(5, LARGE)

    assert report(catalog, 3, base=1).rebuild.units == 2
    across_gap = report(catalog, 5, base=1)
    assert (across_gap.rebuild, across_gap.headers[0].units_delta) == (None, 1)


def test_hotspots_follow_the_default_branch_and_report_its_gaps(catalog, put):
    for number in (1, 2, 4):
        put(number)
    put(9, parent=sha(2), branch="topic", changed=("y.h",))

    hotspots = history.hotspots(catalog, "p", "default", None, 10)

    assert [(row.path, row.edits) for row in hotspots.headers] == [("x.h", 3)]
    assert [(gap.after, gap.missing) for gap in hotspots.gaps] == [(sha(4), sha(3))]


def test_a_list_of_changes_that_spans_several_commits_counts_their_edits_once(catalog, put):
    put(1, changed=())
    put(2)
    put(3, base=sha(1), changed=("x.h", "y.h"))

    hotspots = history.hotspots(catalog, "p", "default", None, 10)

    assert (hotspots.total_rebuilds, hotspots.gaps) == (2, ())


def test_a_headers_history_follows_its_rename_and_crosses_a_gap(catalog, put):
    old = {"a.c": ["old.h"], "b.c": ["y.h"]}
    put(1, old)
    put(3, old)
    put(4, renames={"old.h": "x.h"})
    put(5, LARGE)

    points = history.header_history(catalog, catalog.view("p", "default", sha(5)), "x.h", 10)

    assert [(point.units, point.units_delta) for point in points] == [(2, 1), (1, 0), (1, None), (1, None)]


def test_a_trend_shows_growth_once_while_each_gate_judges_it(catalog, put):
    put(1)
    for number in (2, 3):
        put(number, LARGE, base=sha(1), config="[budget]\nmax_pairs_added = 0", parent_changed=())

    rows = history.list_commits(catalog, "p", "default", "main", Page()).commits

    assert [(row.pairs_delta, row.budget_status) for row in rows[:2]] == [(0, "fail"), (1, "fail")]


def test_commits_are_sorted_by_a_figure_before_any_was_read(catalog, put):
    for number, includes in enumerate((SMALL, LARGE, SMALL, SMALL), 1):
        put(number, includes)

    page = history.list_commits(catalog, "p", "default", None, Page(limit=1, sort="-pairs_delta"))

    assert [(row.commit, row.pairs_delta) for row in page.commits] == [(sha(2), 1)]


def test_commits_far_apart_are_compared_without_a_verdict(catalog, put):
    put(1)
    put(2, LARGE)
    put(3, LARGE, config="[budget]\nmax_pairs_added = 0")

    compared = report(catalog, 3, base=1)

    assert (compared.growth.pairs_delta, compared.budget.status) == (1, "not_configured")
    assert "budget_not_applied" in {each.code for each in compared.warnings}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_long_history_is_compared_from_end_to_end_and_says_what_a_window_leaves_out(catalog, store):
    ids, snapshot = [f"{number:040}" for number in range(1100)], snapshot_of(SMALL, "compiler")
    commits = [Commit(id=ids[0]), Commit(id=ids[1], parent=ids[0], changed=("x.h",))]
    commits += [Commit(id=child, parent=parent, changed=()) for parent, child in pairwise(ids[1:])]
    store.put_many("p", "default", ((commit, snapshot, None) for commit in commits))

    assert catalog.view("p", "default", ids[-1]).against(ids[0]).report(Page()).rebuild.units == 1
    assert history.hotspots(catalog, "p", "default", None, 10).older_commits == 1090


def test_a_push_has_the_override_of_a_pull_request_in_it_but_not_of_one_merged_long_ago(store, put):
    put(1)
    put(2, pull_request="7", override="needed")
    put(3)
    put(4, parent=sha(2), branch="topic")

    def accepted(**fields):
        return accepted_override(store, "p", "default", Commit(id=sha(5), **fields))

    assert accepted(parent=sha(3), parent_ancestors=(sha(2),), base=sha(1)) == "needed"
    # Main was merged into the topic, and then fast-forwarded to it.
    merged_back = {"parent": sha(4), "parent_ancestors": (sha(2), sha(1)), "base": sha(3)}
    assert accepted(**merged_back) is accepted(**merged_back, ancestors=(sha(2), sha(1))) is None
