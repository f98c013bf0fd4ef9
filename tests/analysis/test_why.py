from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.why import explain_header, neighbourhood
from buildimpact.errors import NotFoundError
from buildimpact.model.records import Unit
from buildimpact.schemas.explanation import Chain, EditCost, IncludeCost, Includer
from buildimpact.schemas.report import Include
from tests.analysis.recount import HEADERS, count_bytes, count_pairs, edges_of, reads, snapshots
from tests.support.graphs import recorded_snapshot, snapshot_of

GRAPH = {
    "a.c": ["app.h"],
    "b.c": ["log.h", "core.h"],
    "c.c": ["app.h", "gpu.h"],
    "d.c": [],
    "app.h": ["core.h"],
    "core.h": ["log.h", "gpu.h"],
}


def why(snapshot, path, unit=None, seconds=None, limit=0, offset=0):
    return explain_header(snapshot, path, unit=unit, seconds=seconds, jobs=2, limit=limit, offset=offset)


def test_the_chain_from_a_unit_names_each_file_and_line():
    steps = (
        Include("a.c", "app.h", 1, (1,)),
        Include("app.h", "core.h", 1, (1,)),
        Include("core.h", "gpu.h", 2, (2,)),
    )

    assert why(snapshot_of(GRAPH), "gpu.h", "a.c").chain == Chain("a.c", "direct", steps)


def test_without_a_unit_the_chain_is_the_shortest_from_any():
    assert why(snapshot_of(GRAPH), "gpu.h").chain.steps == (Include("c.c", "gpu.h", 2, (2,)),)


def test_includers_are_ranked_by_the_units_that_they_bring():
    assert why(snapshot_of(GRAPH), "gpu.h").includers == (
        Includer("core.h", 2, 3, 2, (2,)),
        Includer("c.c", 2, 1, 0, (2,)),
    )


def test_editing_and_including_are_two_costs():
    sizes = dict.fromkeys([*GRAPH, "log.h", "gpu.h"], 100)

    found = why(snapshot_of(GRAPH, size_bytes=sizes), "app.h", seconds=[5.0, 1.0, 10.0, 1.0])

    assert found.edit_cost == EditCost(units=2, share=0.5, compile_seconds=15.0, wall_seconds=10.0)
    assert found.include_cost == IncludeCost(pairs=7, size_bytes=700, compile_seconds=10.0)


def test_units_are_paged_slowest_first():
    found = why(snapshot_of(GRAPH), "gpu.h", seconds=[5.0, 1.0, 10.0, 1.0], limit=1, offset=1)

    assert [row.source for row in found.units] == ["a.c"]


def test_an_implied_chain_is_labelled_and_has_no_lines():
    found = why(snapshot_of(GRAPH, include_kind="implied"), "app.h", "a.c")

    assert (found.chain, found.include_cost) == (Chain("a.c", "implied", (Include("a.c", "app.h"),)), None)


def test_a_chain_from_a_forced_include_is_labelled():
    snapshot = snapshot_of(GRAPH, units=(Unit("d.o", "d.c", ("core.h",)),))

    assert why(snapshot, "gpu.h", "d.o").chain == Chain(
        "d.o", "forced", (Include("core.h", "gpu.h", 2, (2,)),)
    )


def test_compiler_records_alone_give_the_units_and_no_includers():
    found = why(recorded_snapshot({"a.c": ["x.h"], "b.c": []}), "x.h")

    assert (found.edit_cost.units, found.chain.kind, found.includers) == (1, "unknown", None)


def test_of_a_source_compiled_twice_the_unit_that_reads_the_header_is_explained():
    snapshot = snapshot_of(GRAPH, units=(Unit("d.c", "d.c"), Unit("d.c#2", "d.c", ("log.h",))))

    assert why(snapshot, "log.h", "d.c").chain.unit == "d.c#2"


@pytest.mark.parametrize(
    ("path", "unit", "message"),
    [("no.h", None, "no unit reads"), ("gpu.h", "d.c", "does not read"), ("gpu.h", "no.c", "no unit is")],
)
def test_a_header_or_unit_that_does_not_fit_is_refused(path, unit, message):
    with pytest.raises(NotFoundError, match=message):
        why(snapshot_of(GRAPH), path, unit)


@given(snapshots(), st.sampled_from(HEADERS))
def test_costs_and_includers_agree_with_recounting(snapshot, path):
    if path not in snapshot.units_by_file:
        return
    found = why(snapshot, path)

    hollow = replace(snapshot, includes={**snapshot.includes, path: ()})
    brought = reads(snapshot) - {pair for pair in reads(hollow) if pair[1] != path}
    assert found.include_cost == IncludeCost(count_pairs(brought), count_bytes(brought), None)
    for row in found.includers:
        lost = reads(snapshot) - reads(snapshot, [(row.path, path)])
        assert row.only_units == sum(file == path for _, file in lost)


@given(snapshots(), st.sampled_from(HEADERS))
def test_a_chain_is_unbroken_and_passes_only_files_that_its_unit_reads(snapshot, path):
    for position in snapshot.units_by_file.get(path, ()):
        chain = why(snapshot, path, snapshot.units[position].key).chain
        files = [*(step.includer for step in chain.steps), path]

        assert [step.included for step in chain.steps] == files[1:]
        assert all((step.includer, step.included) in edges_of(snapshot) for step in chain.steps)
        assert all(snapshot.positions[chain.unit] in snapshot.units_by_file[file] for file in files)
        assert (files[0] == snapshot.units[position].source) == (chain.kind == "direct")


def test_a_neighbourhood_keeps_the_heaviest_files_on_both_sides():
    found = neighbourhood(snapshot_of(GRAPH), "core.h", 3)

    assert [(file.path, file.distance) for file in found.files] == [
        ("core.h", 0),
        ("app.h", -1),
        ("gpu.h", 1),
    ]
    assert (found.includes, found.omitted) == (
        (Include("core.h", "gpu.h", 2, (2,)), Include("app.h", "core.h", 1, (1,))),
        4,
    )
