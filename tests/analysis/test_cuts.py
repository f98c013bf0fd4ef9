import random

import pytest
from hypothesis import given, settings

from buildimpact.analysis.cuts import dominators
from buildimpact.analysis.cuts.files_to_check import MAX_HEADERS, MAX_LOSERS
from buildimpact.analysis.cuts.table import all_cuts, cut_report
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.errors import InputError
from buildimpact.model.records import Unit
from buildimpact.schemas.explanation import Loser
from tests.analysis.recount import edges_of, histories, measures, reads, savings, seconds_of, snapshots
from tests.support.graphs import include_graphs, reached, recorded_snapshot, snapshot_of

GRAPH = {"a.c": ["core.h", "log.h"], "b.c": ["core.h"], "core.h": ["gpu.h", "log.h"], "gpu.h": ["cl.h"]}
SIZES = {"core.h": 1, "gpu.h": 1, "cl.h": 1, "log.h": 500}


def cuts(snapshot, seconds=None, recent=None, limit=0, offset=0, **options):
    table = all_cuts(snapshot, seconds=seconds, recent=recent)
    return cut_report(snapshot, table, limit=limit, offset=offset, **options)


def saved(report):
    return {(cut.includer, cut.included): cut.pairs_saved for cut in report.cuts}


@settings(max_examples=200)
@given(snapshots(), histories)
def test_every_measure_agrees_with_removing_each_include_and_recounting(snapshot, recent):
    report = cuts(snapshot, seconds_of(snapshot), recent, third_party=True)

    expected = {
        edge: (*savings(snapshot, [edge], recent), len({unit for unit, _ in lost}))
        for edge in edges_of(snapshot)
        if (lost := reads(snapshot) - reads(snapshot, [edge])) and any(savings(snapshot, [edge], recent))
    }
    assert {(cut.includer, cut.included): (*measures(cut), cut.units) for cut in report.cuts} == expected


@pytest.mark.parametrize("seed", range(24))
def test_larger_tangles_in_many_batches_agree_with_recounting(seed, monkeypatch):
    monkeypatch.setattr(dominators, "_NODES_PER_BATCH", 150)
    draw = random.Random(seed)
    headers = [f"{n}.h" for n in range(60)]
    includes = {f"{n}.c": draw.sample(headers[:20], 2) for n in range(9)}
    for number, path in enumerate(headers):
        near = headers[max(0, number - seed % 4) : number + 9]
        includes[path] = draw.sample(near, min(len(near), draw.randint(1, 3)))
    units = tuple(Unit(f"{n}.o", f"{n}.c", tuple(draw.sample(headers, seed % 3))) for n in range(9))
    snapshot = snapshot_of(includes, units=units)

    everything = len(reads(snapshot))
    recounted = {edge: everything - len(reads(snapshot, [edge])) for edge in edges_of(snapshot)}
    assert saved(cuts(snapshot)) == {edge: pairs for edge, pairs in recounted.items() if pairs}


@settings(max_examples=200)
@given(include_graphs())
def test_losers_agree_with_a_search_from_every_file(includes):
    snapshot = snapshot_of(includes)

    for cut in cuts(snapshot).cuts:
        without = includes | {cut.includer: [each for each in includes[cut.includer] if each != cut.included]}
        lost = {path: reached(includes, path) - reached(without, path) for path in snapshot.units_by_file}
        assert cut.total_losers == sum(map(bool, lost.values()))
        assert (len(cut.losers), cut.losers[0].path) == (min(cut.total_losers, MAX_LOSERS), cut.includer)
        for loser in cut.losers:
            assert loser.total_headers == len(lost[loser.path])
            assert len(lost[loser.path].intersection(loser.headers)) == min(loser.total_headers, MAX_HEADERS)


def test_the_losers_named_on_a_cycle_are_the_nearest():
    ring = {f"h{n}.h": [f"h{(n + 1) % 20}.h"] for n in range(20)} | {"a.c": ["h0.h"]}

    (cut,) = (cut for cut in cuts(snapshot_of(ring)).cuts if cut.includer == "h9.h")

    assert [loser.path for loser in cut.losers] == ["h9.h", "h8.h", "h7.h", "h6.h", "h5.h"]


def test_a_file_with_its_own_include_of_the_header_is_no_loser():
    (cut,) = (cut for cut in cuts(snapshot_of(GRAPH), search="LOG").cuts)

    assert cut.losers == (Loser("core.h", ("log.h",), 1), Loser("b.c", ("log.h",), 1))


@pytest.mark.parametrize(
    ("sizes", "recent", "seconds", "measure", "first"),
    [
        ({}, None, [1.0, 1.0], "pairs_saved", ("b.c", "core.h")),
        (SIZES, None, [1.0, 1.0], "bytes_saved", ("b.c", "core.h")),
        (SIZES, [["README"]], None, "bytes_saved", ("b.c", "core.h")),
        (SIZES, [["cl.h"]], None, "rebuilds_spared", ("core.h", "gpu.h")),
        (SIZES, [["cl.h"], ["core.h"]], [9.0, 1.0], "seconds_spared", ("a.c", "core.h")),
    ],
)
def test_cuts_are_ranked_by_the_most_informative_known_measure(sizes, recent, seconds, measure, first):
    report = cuts(snapshot_of(GRAPH, size_bytes=sizes), seconds, recent)

    assert (report.ranked_by, next(iter(saved(report)))) == (measure, first)


def test_unknown_measures_are_none():
    assert measures(cuts(snapshot_of(GRAPH), seconds=[1.0, 1.0]).cuts[0]) == (4, None, None, None)


def test_sorting_by_an_unknown_measure_names_those_known():
    with pytest.raises(InputError, match="Sort by pairs_saved"):
        cuts(snapshot_of(GRAPH), sort="seconds_spared")


def test_a_page_is_a_slice_of_the_ranking():
    snapshot = snapshot_of(GRAPH)

    page = cuts(snapshot, limit=2, offset=1)

    assert (page.cuts, page.total_cuts) == (cuts(snapshot).cuts[1:3], 5)


def test_includes_in_third_party_and_system_files_are_hidden_unless_asked_for():
    includes = {"a.c": ["lib/x.h", "/usr/y.h"], "lib/x.h": ["lib/z.h"], "/usr/y.h": ["hook.h"]}
    snapshot = snapshot_of(includes, third_party=("lib",))

    assert saved(cuts(snapshot)) == {("a.c", "lib/x.h"): 2, ("a.c", "/usr/y.h"): 1}
    assert len(cuts(snapshot, third_party=True).cuts) == 4


def test_an_include_under_an_inactive_condition_is_no_second_way_in():
    includes = {"a.c": ("debug.h", "core.h"), "debug.h": ("log.h",), "core.h": ("log.h",)}
    snapshot = recorded_snapshot({"a.c": ["core.h", "log.h"]}, includes=includes, include_kind="direct")

    assert saved(cuts(snapshot)) == {("a.c", "core.h"): 2, ("core.h", "log.h"): 1}


@pytest.mark.parametrize("last", [[], ["0.h"]], ids=["chain", "cycle"])
def test_ten_thousand_levels(last):
    includes = {f"{n}.h": [f"{n + 1}.h"] for n in range(10_000)} | {"10000.h": last, "main.c": ["0.h"]}

    report = cuts(snapshot_of(includes), limit=2)

    assert (report.total_cuts, list(saved(report).values())) == (10_001, [10_001, 10_000])


@pytest.mark.parametrize("includes", [{}, {"a.c": []}], ids=["no units", "no includes"])
def test_nothing_to_cut(includes):
    assert cuts(snapshot_of(includes), seconds=[1.0] * len(includes), recent=[["a.c"]]).cuts == ()


@pytest.mark.parametrize(
    ("snapshot", "advice"),
    [
        (recorded_snapshot({"a.c": ["x.h"]}), "checkout"),
        (snapshot_of(GRAPH, "doxygen", include_kind="implied"), "GENERATE_XML"),
    ],
)
def test_input_without_direct_includes_is_told_what_to_supply(snapshot, advice):
    with pytest.raises(InputError, match=advice):
        cuts(snapshot)
    with pytest.raises(InputError, match=advice):
        what_if(snapshot, remove=[], add=[], seconds=None, recent=None, limit=0)
