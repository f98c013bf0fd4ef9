from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.errors import InputError, NotFoundError
from buildimpact.schemas.explanation import HeaderShift
from tests.analysis import recount
from tests.analysis.recount import HEADERS, edges_of, histories, reads, seconds_of, snapshots, some
from tests.support.graphs import recorded_snapshot, snapshot_of

GRAPH = {"a.c": ["x.h", "y.h"], "b.c": ["x.h"], "x.h": ["big.h"], "y.h": ["big.h"]}


def effect(snapshot, remove=(), add=(), seconds=None, recent=None):
    return what_if(snapshot, remove=remove, add=add, seconds=seconds, recent=recent, limit=0)


@given(snapshots().filter(edges_of), histories, st.data())
def test_removing_several_includes_agrees_with_recounting(snapshot, recent, data):
    remove = data.draw(some(edges_of(snapshot), 4))

    found = effect(snapshot, remove, seconds=seconds_of(snapshot), recent=recent)

    deltas = (found.pairs_delta, found.bytes_delta, found.rebuilds_delta, found.seconds_delta)
    assert tuple(-delta for delta in deltas) == recount.savings(snapshot, remove, recent)


@given(snapshots(recorded=False).filter(edges_of), histories, st.data())
def test_removing_and_adding_at_once_agrees_with_the_edited_graph(snapshot, recent, data):
    old = edges_of(snapshot)
    absent = [
        (path, to) for path in snapshot.includes for to in HEADERS if (path, to) not in old and path != to
    ]
    remove, add = data.draw(some(old, 3)), data.draw(some(absent, 3))
    edges = [edge for edge in old + add if edge not in remove]
    edited = {path: tuple(to for each, to in edges if each == path) for path in snapshot.includes}
    before, after = reads(snapshot), reads(replace(snapshot, includes=edited))

    found = effect(snapshot, remove, add, recent=recent)

    assert found.pairs_delta == recount.count_pairs(after) - recount.count_pairs(before)
    assert found.rebuilds_delta == len(recount.rebuilt(after, recent)) - len(recount.rebuilt(before, recent))
    assert found.units == len({unit for unit, _ in before ^ after})


def test_two_removals_save_what_neither_does_alone():
    found = effect(snapshot_of(GRAPH), remove=[("x.h", "big.h"), ("y.h", "big.h"), ("x.h", "big.h")])

    assert (len(found.removed), found.headers) == (2, (HeaderShift("big.h", 2, 0),))


def test_a_unit_new_to_a_recorded_header_follows_what_other_units_follow():
    includes = {"a.c": ("x.h",), "b.c": ("y.h",), "x.h": ("used.h", "win32.h", "y.h"), "y.h": ("opt.h",)}
    units = {"a.c": ["x.h", "used.h", "y.h", "opt.h"], "b.c": ["y.h"]}

    found = effect(recorded_snapshot(units, includes=includes, include_kind="direct"), add=[("b.c", "x.h")])

    assert [shift.path for shift in found.headers] == ["used.h", "x.h"]
    assert [warning.code for warning in found.warnings] == ["added_includes_estimated", "system_cost_partial"]


@pytest.mark.parametrize(
    ("edits", "error", "message"),
    [
        ({"remove": [("b.c", "big.h")]}, NotFoundError, "by way of x.h > big.h"),
        ({"remove": [("big.h", "x.h")]}, NotFoundError, "includer first"),
        ({"add": [("a.c", "nowhere.h")]}, NotFoundError, "no file nowhere.h"),
        ({"add": [("a.c", "x.h")]}, InputError, "already includes"),
        ({"add": [("x.h", "x.h")]}, InputError, "itself"),
    ],
)
def test_an_impossible_edit_is_refused_with_its_cause(edits, error, message):
    with pytest.raises(error, match=message):
        effect(snapshot_of(GRAPH), **edits)
