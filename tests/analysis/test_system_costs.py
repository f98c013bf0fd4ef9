from dataclasses import replace

import pytest
from hypothesis import given

from buildimpact.analysis.cost.parse_weights import ParseCosts
from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.cuts.table import all_cuts, cut_report
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.analysis.paging import Page
from buildimpact.ci.github_actions import annotations
from buildimpact.model.banned import banned_matcher
from buildimpact.model.codec.whole_snapshot import decode_snapshot, encode_snapshot
from buildimpact.model.paths import is_system
from buildimpact.model.records import Unit
from buildimpact.model.system_files import without_system_files
from buildimpact.repo_config import Budget, ForbiddenInclude
from buildimpact.schemas.report import Base
from buildimpact.settings import Limits
from buildimpact.workflows.assessment import Assessment, Baseline
from tests.analysis.recount import SIZES, reads, seconds_of, snapshots
from tests.support.graphs import snapshot_of


def built(includes, version=12, regex_bytes=900_000, **fields):
    """Each `<name>` is a header of gcc's `version`. <regex> brings <string>, and from 13 on <format> too."""
    library = {"<regex>": ["<string>", *["<format>"] * (version > 12)]}
    sizes = {"<regex>": regex_bytes, "<string>": 400_000, "<format>": 200_000}

    def path(name):
        return f"/usr/include/c++/{version}/{name[1:-1]}" if name in sizes else name

    graph = {path(name): [path(each) for each in targets] for name, targets in (includes | library).items()}
    scanned = snapshot_of(graph, **fields)
    read = scanned.units_by_file
    return replace(
        scanned,
        basis="compiler",
        recorded=read,
        includes={each: targets for each, targets in scanned.includes.items() if each in read},
        lines={each: lines for each, lines in scanned.lines.items() if each in read and not is_system(each)},
        size_bytes=dict.fromkeys(read, 100) | {path(n): size for n, size in sizes.items() if path(n) in read},
        system_names={path(name): name for name in sizes if path(name) in read},
        system_cost="known",
        system_ranked=False,
    )


def report(base, head, **fields):
    baseline = Baseline(base, Base("1" * 40, "1" * 40, 0))
    return Assessment(
        head=head, prices=price_units(head), baseline=baseline, changed=["a.h"], **fields
    ).report(Page())


def blamed(found):
    return [(each.includer, each.included, each.units, each.parsed_bytes_added) for each in found.regressions]


def codes(found):
    return [each.code for each in found.warnings]


BASE = {"a.cc": ["a.h"], "b.cc": ["a.h", "<regex>"], "a.h": ["<string>"]}
WORSE = BASE | {"a.h": ["<string>", "<regex>"]}


def test_a_project_header_carries_the_system_headers_that_only_it_brings():
    found = report(built(BASE), built(BASE | {"a.h": ["<string>", "new.h"], "new.h": ["<regex>"]}))

    assert blamed(found) == [("a.h", "new.h", 2, 900_200)]
    assert (found.regressions[0].pairs_added, found.regressions[0].bytes_added) == (2, 200)


def test_a_new_toolchain_is_reported_and_blames_no_line():
    found = report(built(BASE), built(BASE, 13, 950_000))

    assert (found.regressions, found.improvements, codes(found)) == ((), (), ["toolchain_changed"])
    assert found.parsed_bytes_delta == 250_000


def test_an_include_that_comes_with_a_new_toolchain_is_priced_on_that():
    assert blamed(report(built(BASE), built(WORSE, 13, 950_000))) == [("a.h", "<regex>", 1, 1_150_000)]


def test_the_same_headers_in_another_folder_are_the_same_toolchain():
    found = report(built(BASE, 11), built(BASE))

    assert (found.regressions, codes(found)) == ((), [])


def test_a_base_without_system_files_makes_none_of_them_new():
    found = report(without_system_files(built(BASE)), built(BASE))

    assert (found.regressions, found.parsed_bytes_delta) == ((), None)
    assert codes(found) == ["system_cost_partial"]


def test_a_build_without_system_files_cannot_pass_a_budget_in_seconds():
    base, head = (without_system_files(built(each, seconds={"a.cc": 1.0})) for each in (BASE, WORSE))

    verdict = report(base, head, budget=Budget(max_seconds_added=0.1)).budget

    assert (verdict.status, verdict.cause) == ("inconclusive", "system_cost_partial")


def test_a_scan_cannot_pass_a_ban_of_a_standard_header_that_is_written_as_a_bare_word():
    scanned = snapshot_of({"a.cc": ["a.h"]})

    verdict = report(scanned, scanned, budget=Budget(forbid=(ForbiddenInclude("*.h", "iostream"),))).budget

    assert (verdict.status, verdict.cause) == ("inconclusive", "system_cost_partial")


def test_a_ban_covers_a_header_under_its_name_from_any_folder_that_is_searched():
    names = {
        "/qt/QtCore/QString": "<QtCore/QString>",
        "/qt/QtCore/QList": "<QList>",
        "/qt/sys/time.h": "<sys/time.h>",
    }
    snapshot = replace(built(BASE), system_names=names)

    assert banned_matcher("<QString>", snapshot)("/qt/QtCore/QString")
    assert not banned_matcher("<time.h>", snapshot)("/qt/sys/time.h")


def test_an_annotation_gives_a_system_includes_bytes_and_seconds():
    found = report(built(BASE), built(WORSE, seconds={"a.cc": 1.0, "b.cc": 1.0}))

    (line,) = annotations(found, "")

    assert "<regex> adds 900.0 kB of headers to 1 unit. A clean build takes about 0.6" in line


def test_a_service_of_the_first_release_is_sent_no_system_file_that_it_would_rank():
    sent = decode_snapshot(encode_snapshot(built(WORSE), version=1), Limits(), "sent")

    assert (sent.headers, sent.total_pairs, sent.includes["b.cc"]) == (["a.h"], 4, ("a.h",))


@given(snapshots(recorded=True))
def test_parsed_bytes_and_seconds_agree_with_removing_each_include_and_recounting(snapshot):
    snapshot, seconds = replace(snapshot, system_cost="known"), seconds_of(snapshot)
    rates = ParseCosts.fitted(snapshot, seconds).rates

    for cut in cut_report(snapshot, all_cuts(snapshot, seconds=seconds, recent=None), limit=0, offset=0).cuts:
        edge = cut.includer, cut.included
        lost = reads(snapshot) - reads(snapshot, [edge])
        effect = what_if(snapshot, remove=[edge], add=[], seconds=seconds, recent=None, limit=0)
        assert cut.parsed_bytes_saved == -effect.parsed_bytes_delta == sum(SIZES[path] for _, path in lost)
        expected = pytest.approx(sum(SIZES[path] * rates[unit] for unit, path in lost), abs=0.001)
        assert (cut.seconds_saved, -effect.clean_seconds_delta) == (expected, expected)


def test_a_source_that_is_slow_to_optimise_does_not_make_its_headers_dear():
    sources = {f"{n}.cc": ["<regex>"] for n in range(9)}
    snapshot = built(sources)
    own = {f"{n}.cc": 100 + 2000 * n for n in range(9)}
    snapshot = replace(snapshot, size_bytes=snapshot.size_bytes | own)
    regex = "/usr/include/c++/12/regex"

    costs = ParseCosts.fitted(snapshot, [1.3 + size / 2000 for size in own.values()])

    assert costs.total({regex: snapshot.units_by_file[regex]}) == pytest.approx(9 * 0.9, rel=0.25)


def test_a_precompiled_header_costs_only_the_unit_that_compiles_it():
    units = (Unit("pch.gch", "pch.cc"), Unit("a.o", "a.cc", ("pch.cc",)), Unit("b.o", "b.cc"))
    snapshot = built({"pch.cc": ["<regex>"], "a.cc": ["<regex>"], "b.cc": ["<regex>"]}, units=units)

    table = all_cuts(snapshot, seconds=[1.0, 0.1, 1.0], recent=None)

    cuts = cut_report(snapshot, table, limit=0, offset=0).cuts
    assert {cut.includer: round(cut.seconds_saved) for cut in cuts} == {"pch.cc": 1, "b.cc": 1}
    assert table.savings.costs.total({"/usr/include/c++/12/regex": snapshot.units_by_file["a.cc"]}) == 0


def test_without_system_files_a_sources_own_header_is_marked():
    snapshot = snapshot_of({"src/Mesh.cpp": ["include/mesh.hpp", "gpu.h"]})

    cuts = cut_report(snapshot, all_cuts(snapshot, seconds=None, recent=None), limit=0, offset=0).cuts

    assert {cut.included: cut.own_header for cut in cuts} == {"include/mesh.hpp": True, "gpu.h": False}


@pytest.mark.parametrize(
    ("banned", "expected"),
    [
        ("<regex>", ["<regex>"]),
        (" < regex > ", ["<regex>"]),
        ("regex", ["<regex>"]),
        ("<*g*>", ["<regex>", "<string>"]),
        ("/usr/include/**/regex", ["<regex>"]),
        ("<fmt/*>", ["vendor/fmt/core.h"]),
        ("string", ["string/join.h"]),
        ("c++", []),
    ],
)
def test_a_ban_by_name_covers_libraries_and_a_glob_only_the_project(banned, expected):
    snapshot = built({"a.cc": ["<regex>", "string/join.h", "vendor/fmt/core.h"]}, third_party=("vendor",))

    found = filter(banned_matcher(banned, snapshot), snapshot.units_by_file)

    assert sorted(map(snapshot.name_of, found)) == expected
