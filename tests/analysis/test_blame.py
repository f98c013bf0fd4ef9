from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.compare.blame import blame
from buildimpact.model.records import Unit
from buildimpact.schemas.report import Cycle, Include
from tests.analysis.recount import HEADERS, SOURCES, count_pairs, edges_of, reads, snapshots, some
from tests.support.graphs import recorded_snapshot, snapshot_of


def compare(base, head, renames=None, seconds=None, only_in=None):
    base, head = (snapshot_of(side) if isinstance(side, dict) else side for side in (base, head))
    return blame(base, head, renames=renames or {}, seconds=seconds, only_in=only_in)


def charged(found):
    return {(each.includer, each.included): each.pairs_added for each in found.regressions}


def keyed_reads(snapshot, without=()):
    return {(snapshot.units[position].key, path) for position, path in reads(snapshot, without)}


def gained(base, head):
    return {pair for pair in keyed_reads(head) - keyed_reads(base) if pair[0] in base.positions}


BASE = {"a.c": ["core.h"], "b.c": ["core.h"], "c.c": ["gpu.h"], "core.h": ["log.h"], "gpu.h": ["cl.h"]}


def test_a_new_include_is_named_with_its_line_pairs_bytes_and_seconds():
    sizes = {"a.c": 100, "b.c": 100, "c.c": 100, "core.h": 50, "log.h": 50, "gpu.h": 200, "cl.h": 600}
    head = snapshot_of(BASE | {"core.h": ["log.h", "gpu.h"]}, size_bytes=sizes)

    (found,) = compare(BASE, head, seconds=[10.0, 5.0, 99.0]).regressions

    assert (found.includer, found.line, found.included) == ("core.h", 2, "gpu.h")
    assert (found.pairs_added, found.units, found.bytes_added, found.seconds_added) == (4, 2, 1600, 12.0)


def test_an_include_that_adds_nothing_is_new_but_not_blamed():
    found = compare(BASE, BASE | {"a.c": ["core.h", "log.h"]})

    assert (found.regressions, found.new_includes) == ((), (Include("a.c", "log.h", 2, (2,)),))


def test_includes_that_reach_the_same_header_share_it():
    head = BASE | {"core.h": ["log.h", "gpu.h"], "log.h": ["cl.h"]}

    assert charged(compare(BASE, head)) == {("core.h", "gpu.h"): 3, ("log.h", "cl.h"): 1}


def test_what_a_new_header_brings_is_charged_to_the_line_that_includes_it():
    head = BASE | {"core.h": ["log.h", "new.h"], "new.h": ["gpu.h"]}

    assert charged(compare(BASE, head)) == {("core.h", "new.h"): 6}


def test_a_new_unit_is_growth():
    found = compare(BASE, BASE | {"0.c": ["core.h", "gpu.h"]})

    assert (found.regressions, found.growth.units_added, found.growth.pairs_in_new_units) == ((), 1, 5)


def test_moved_files_are_no_regression():
    head = {"src/a.c": ["x/core.h"], "b.c": ["x/core.h"], "x/core.h": ["log.h"]}
    head |= {"c.c": ["gpu.h"], "gpu.h": ["cl.h"]}

    found = compare(BASE, head, renames={"a.c": "src/a.c", "core.h": "x/core.h"})

    assert found == compare(BASE, BASE)


def test_sources_that_swap_names_are_followed():
    head = BASE | {"a.c": BASE["c.c"], "c.c": BASE["a.c"]}

    assert compare(BASE, head, renames={"a.c": "c.c", "c.c": "a.c"}) == compare(BASE, BASE)


def test_a_rename_onto_a_file_that_stays_is_ignored():
    head = BASE | {"core.h": ["gpu.h"]}

    assert compare(BASE, head, renames={"log.h": "gpu.h"}) == compare(BASE, head)


def test_a_unit_whose_output_moved_is_matched_by_its_source():
    base = snapshot_of({"a.c": []}, units=(Unit("old/a.o", "a.c"),))
    head = snapshot_of({"a.c": ["x.h"]}, units=(Unit("new/a.o", "a.c"),))

    assert charged(compare(base, head)) == {("a.c", "x.h"): 1}


def test_a_removed_include_is_an_improvement_at_its_line_in_the_base():
    (found,) = compare(BASE, BASE | {"core.h": []}, seconds=[2.0, 4.0, 9.0]).improvements

    assert (found.includer, found.line, found.pairs_removed, found.seconds_removed) == ("core.h", 1, 2, 3.0)


def test_a_new_cycle_is_reported_once_and_an_old_one_never():
    base = BASE | {"cl.h": ["gpu.h"]}
    head = base | {"log.h": ["fmt.h"], "fmt.h": ["core.h"]}

    assert compare(base, head).new_cycles == (
        Cycle(("fmt.h", "core.h", "log.h"), Include("fmt.h", "core.h", 1, (1,))),
    )


def test_against_a_distant_base_other_peoples_includes_are_taken_as_given():
    head = BASE | {"core.h": ["log.h", "gpu.h"], "gpu.h": ["cl.h", "vk.h"], "a.c": ["core.h", "cl.h"]}

    assert charged(compare(BASE, head, only_in={"gpu.h", "a.c"})) == {("gpu.h", "vk.h"): 3}


def test_a_header_switched_on_by_a_flag_is_gained_but_blames_no_include():
    graph = {"includes": {"a.c": ("debug.h",)}, "include_kind": "direct"}

    found = compare(recorded_snapshot({"a.c": []}, **graph), recorded_snapshot({"a.c": ["debug.h"]}, **graph))

    assert (found.growth.pairs_gained, found.regressions) == (1, ())


def test_an_implied_include_is_new_only_if_it_reaches_something_new():
    head = BASE | {"a.c": ["log.h", "cl.h"]}

    found = compare(*(snapshot_of(side, include_kind="implied") for side in (BASE, head)))

    assert found.new_includes == (Include("a.c", "cl.h", None),)


@pytest.mark.parametrize("kind", ["none", "implied"])
def test_without_comparable_includes_only_growth_is_known(kind):
    found = compare(recorded_snapshot({"a.c": []}, include_kind=kind), {"a.c": ["x.h"]})

    assert (found.growth.pairs_gained, found.regressions, found.new_includes) == (1, None, None)


def test_many_units_are_renumbered_around_a_new_one():
    base = {f"{n:03}.c": ["core.h"] for n in range(200)}

    found = compare(base, base | {"100a.c": ["core.h"], "core.h": ["x.h"], "150.c": []})

    assert (charged(found), found.growth.pairs_lost) == ({("core.h", "x.h"): 199}, 1)


@given(snapshots(), snapshots())
def test_growth_agrees_with_recounting_both_sides(base, head):
    growth = compare(base, head).growth

    assert growth.pairs_gained == count_pairs(gained(base, head))
    assert growth.pairs_lost == count_pairs(gained(head, base))
    assert growth.pairs_delta == count_pairs(reads(head)) - count_pairs(reads(base))


@given(snapshots(recorded=False), snapshots(recorded=False))
def test_shares_add_up_to_all_that_includes_gained_and_lost(base, other):
    head = replace(base, includes=other.includes, lines=other.lines)

    found = compare(base, head)

    assert sum(each.pairs_added for each in found.regressions) == count_pairs(gained(base, head))
    assert sum(each.pairs_removed for each in found.improvements) == count_pairs(gained(head, base))


@given(snapshots(recorded=False), st.data())
def test_shares_add_up_to_what_undoing_the_blamed_files_would_save(head, data):
    new = data.draw(some(edges_of(head), 6)) if edges_of(head) else []
    old = {path: tuple(t for t in each if (path, t) not in new) for path, each in head.includes.items()}
    only_in = set(data.draw(some(HEADERS + SOURCES, 8)))

    found = compare(replace(head, includes=old), head, only_in=only_in)

    undone = reads(head, without=[edge for edge in new if edge[0] in only_in])
    assert sum(charged(found).values()) == count_pairs(reads(head) - undone)


@given(snapshots(recorded=True), snapshots(recorded=True))
def test_in_compiler_records_only_new_includes_are_blamed_and_for_no_more_than_was_gained(base, head):
    found = compare(base, head)

    assert set(charged(found)) <= set(edges_of(head)) - set(edges_of(base))
    assert sum(charged(found).values()) <= found.growth.pairs_gained
