from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from buildimpact.analysis.paging import Page
from buildimpact.model.commit import Commit
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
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
