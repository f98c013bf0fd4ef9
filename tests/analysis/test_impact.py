import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.rebuild.impact import measure_impact
from buildimpact.model.records import Step
from tests.support.graphs import include_graphs, reached, recorded_snapshot, snapshot_of


def impact_of(head, changed, base=None):
    return measure_impact(head, changed, base, adjacent=base is not None)


def codes(impact):
    return [warning.code for warning in impact.warnings]


@given(include_graphs(), st.data())
def test_union_own_shares_and_even_split_agree_with_brute_force(includes, data):
    changed = data.draw(st.lists(st.sampled_from([*includes, "README.md"]), unique=True))
    snapshot = snapshot_of(includes)
    hits = [reached(includes, unit.source) & set(changed) for unit in snapshot.units]

    impact = impact_of(snapshot, changed)

    assert len(impact.rebuilt) == sum(map(bool, hits))
    assert {row.path: (row.units, row.only_units) for row in impact.changed_files(None)} == {
        path: (sum(path in hit for hit in hits), hits.count({path})) for path in changed
    }
    assert {edit.path: edit.share_units for edit in impact.edits(None)} == pytest.approx(
        {path: sum(1 / len(hit) for hit in hits if path in hit) for path in set().union(*hits)}
    )


def test_a_deleted_header_rebuilds_only_its_readers_that_still_exist():
    base = snapshot_of({"a.c": ["old.h"], "b.c": ["old.h"], "c.c": []})
    head = snapshot_of({"a.c": [], "c.c": []})

    rows = impact_of(head, ["old.h", "b.c"], base).changed_files(None)

    assert [(row.path, row.units) for row in rows] == [("old.h", 1), ("b.c", 0)]


def test_two_spellings_of_one_file_do_not_share_its_units():
    rows = impact_of(snapshot_of({"a.c": ["inc/a.h"]}), ["./inc/a.h", "inc\\a.h"]).changed_files(None)

    assert [(row.units, row.only_units) for row in rows] == [(1, 1), (1, 1)]


def test_changed_files_rank_by_seconds_before_units():
    head = recorded_snapshot(
        {"slow.c": ["few.h"], "a.c": ["many.h"], "b.c": ["many.h"]}, seconds={"slow.c": 9, "a.c": 1, "b.c": 1}
    )

    rows = impact_of(head, ["many.h", "few.h"]).changed_files(price_units(head))

    assert [(row.path, row.compile_seconds) for row in rows] == [("few.h", 9), ("many.h", 2)]


def test_changed_commands_and_generated_headers_rebuild_with_no_diff():
    reads = {"a.c": ["x.h"], "b.c": ["build/version.h"], "c.c": [], "d.c": []}
    commands = dict.fromkeys(reads, "1")
    base = recorded_snapshot(reads, command_hashes=commands, generated={"build/version.h": "v1"})
    head = recorded_snapshot(
        reads, command_hashes=commands | {"a.c": "2", "c.c": "2"}, generated={"build/version.h": "v2"}
    )

    impact = impact_of(head, ["x.h", "CMakeLists.txt"], base)
    rebuild = impact.rebuild(None, 1)

    assert (rebuild.units, rebuild.causes.files, rebuild.causes.command, rebuild.causes.generated) == (
        3,
        1,
        2,
        1,
    )
    assert (rebuild.changed_generated, codes(impact)) == (("build/version.h",), [])


def test_a_source_newly_added_to_the_build_is_compiled():
    base = recorded_snapshot({"a.c": []}, command_hashes={"a.c": "1"})
    head = recorded_snapshot({"a.c": [], "b.c": []}, command_hashes={"a.c": "1", "b.c": "1"})

    assert len(impact_of(head, ["CMakeLists.txt"], base).rebuilt) == 1


def test_a_changed_build_script_warns_when_commands_are_unknown():
    impact = impact_of(snapshot_of({"a.c": []}), ["src/CMakeLists.txt"])

    assert (impact.rebuild(None, 1).causes.command, codes(impact)) == (None, ["build_scripts_changed"])


def test_a_share_of_no_units_is_unknown():
    assert impact_of(snapshot_of({"a.h": []}), ["a.h"]).rebuild(None, 1).share is None


READS = {"a.c": ["build/config.h"], "b.c": ["build/api.h"], "c.c": ["vendor/z.h"]}
STEPS = {
    "config.h": Step("configure", ("config.h.in", "VERSION"), ("build/config.h",)),
    "api.h": Step("copy", ("src/api.h",), ("build/api.h",)),
}


@pytest.mark.parametrize(
    ("path", "units", "warned"),
    [
        ("src/api.h", [1], []),
        ("config.h.in", [0], ["rebuild_upper_bound"]),
        ("./VERSION", [0], ["rebuild_upper_bound"]),
        ("vendor", [2], ["changed_not_a_file"]),
        ("src", [1], ["changed_not_a_file"]),
        ("api.txt", [], []),
    ],
)
def test_a_change_reaches_what_steps_make_of_it(path, units, warned):
    head = recorded_snapshot(READS | {"d.c": ["src/other.h"]}, steps=STEPS)

    impact = impact_of(head, [path])

    assert ([each for each in impact.rebuilt if each < 3], codes(impact)) == (units, warned)


def test_a_steps_input_is_matched_from_above_a_guessed_root():
    impact = impact_of(recorded_snapshot(READS, steps=STEPS, root_guessed=True), ["engine/src/api.h"])

    assert (list(impact.rebuilt), codes(impact)) == ([1], ["changed_by_suffix"])


@pytest.mark.parametrize(("content", "units"), [("v1", 0), ("v2", 1)])
def test_the_bases_build_tells_whether_a_template_changed_its_output(content, units):
    base, head = (
        recorded_snapshot(
            READS, steps=STEPS, command_hashes=dict.fromkeys(READS, "1"), generated={"build/config.h": each}
        )
        for each in ("v1", content)
    )

    impact = impact_of(head, ["config.h.in"], base)

    assert (len(impact.rebuilt), impact.rebuild(None, 1).causes.generated, codes(impact)) == (
        units,
        units,
        [],
    )


def test_a_file_that_configuring_reads_to_no_known_effect_is_no_silent_zero():
    impact = impact_of(
        recorded_snapshot(READS, steps={"x": Step("configure", ("VERSION",), ())}), ["VERSION"]
    )

    assert (len(impact.rebuilt), codes(impact)) == (0, ["build_scripts_changed"])
