from dataclasses import replace

import pytest

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError
from buildimpact.repo_config import parse_config
from buildimpact.schemas.report import Base, Notice
from buildimpact.workflows.assessment import Assessment, Baseline
from tests.support.graphs import snapshot_of

BASE = {"a.c": ["mesh.h"], "b.c": ["mesh.h"], "c.c": ["gpu.h"], "mesh.h": ["types.h"], "gpu.h": ["driver.h"]}
WORSE = BASE | {"mesh.h": ["types.h", "gpu.h"]}
REACH = '[[budget.reach]]\npath = "driver.h"\n'
LAGGING = Notice("records_lag", "The lists are one build behind. Run make once more.")


def verdict(rules, head=WORSE, base=BASE, *, changed=("mesh.h",), distance=0, **fields):
    head, base = (snapshot_of(each) if isinstance(each, dict) else each for each in (head, base))
    assessment = Assessment(
        head=head,
        prices=price_units(head),
        baseline=base and Baseline(base, Base("1" * 40, "2" * 40, distance)),
        changed=changed,
        budget=parse_config(f"[budget]\n{rules}").budget,
        **fields,
    )
    return assessment.report(Page()).budget


@pytest.mark.parametrize(
    "rules",
    [
        "max_pairs_added = 3",
        REACH + "max_units = 2",
        REACH + "max_share = 0.5",
        '[[budget.forbid]]\nfrom = "mesh.*"\nto = "gpu.h"',
    ],
)
@pytest.mark.parametrize("distance", [0, 3])
def test_a_violation_names_the_include(rules, distance):
    result = verdict(rules, distance=distance)

    assert result.blocks
    assert [(each.path, each.line) for each in result.violations] == [("mesh.h", 2)]


@pytest.mark.parametrize("rules", ["max_pairs_added = 4", REACH + "max_units = 3", "max_rebuild_units = 2"])
def test_reaching_a_limit_exactly_passes(rules):
    assert verdict(rules).status == "pass"


STRICT = f"""max_pairs_added = 0
max_new_cycles = 0
forbid = [{{ from = "*", to = "gpu.h" }}]
{REACH}max_units = 1"""


def test_what_was_already_bad_passes():
    assert verdict(STRICT, WORSE, WORSE, changed=["gpu.h"]).status == "pass"


def test_another_commits_include_cannot_fail_a_change_with_a_stand_in_base():
    assert verdict(STRICT, changed=["c.c"], distance=2).status == "pass"


def test_a_stand_in_base_without_the_changed_files_is_inconclusive():
    assert verdict(STRICT, changed=None, distance=2).status == "inconclusive"


def test_a_new_unit_is_not_charged():
    assert verdict("max_pairs_added = 0", BASE | {"new.c": ["mesh.h", "gpu.h"]}).status == "pass"


def test_a_new_cycle_fails_at_the_include_that_closes_it():
    [violation] = verdict("max_new_cycles = 0", BASE | {"types.h": ["mesh.h"]}).violations

    assert (violation.path, violation.line) == ("types.h", 1)


PRIVATE = 'max_new_cycles = 0\nforbid = [{ from = "include/**", to = "src/**" }]'
UNREAD = {"include/x.h": ["src/own.h", "include/y.h"], "include/y.h": ["include/x.h"]}


@pytest.mark.parametrize("distance", [0, 3])
def test_the_first_reader_of_a_header_is_not_failed_for_its_old_includes(distance):
    head = BASE | UNREAD | {"a.c": ["mesh.h", "include/x.h"]}

    assert verdict(PRIVATE, head, changed=["a.c"], distance=distance).status == "pass"


def test_a_cycle_through_a_newly_read_header_is_blamed_on_the_file_that_was_changed():
    head = BASE | UNREAD | {"a.c": ["mesh.h", "include/x.h"]}

    [violation] = verdict(PRIVATE, head, changed=["a.c", "include/y.h"]).violations

    assert (violation.rule, violation.path, violation.line) == ("max_new_cycles", "include/y.h", 1)


@pytest.mark.parametrize(
    ("before", "blamed"),
    [
        (("src/m.h", "src/own.h"), [("include/m.h", 1)]),
        (("include/m.h", "include/own.h"), [("include/m.h", 1)]),
        (("include/old.h", "src/own.h"), []),
    ],
)
@pytest.mark.parametrize("distance", [0, 3])
def test_a_move_fails_if_it_makes_an_allowed_include_a_forbidden_one(before, blamed, distance):
    after = ("include/m.h", "src/own.h")
    head, base = ({"a.c": [includer], includer: [included]} for includer, included in (after, before))
    moves = {old: new for old, new in zip(before, after, strict=True) if old != new}

    result = verdict(
        PRIVATE, head, base, changed=[*moves, *moves.values()], known_renames=moves, distance=distance
    )

    assert [(each.path, each.line) for each in result.violations] == blamed


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ("max_seconds_added = 5", "inconclusive"),
        ("max_rebuild_seconds = 5", "inconclusive"),
        ("max_rebuild_seconds = 0.1", "fail"),
        ("max_rebuild_units = 30", "pass"),
    ],
)
def test_a_compiler_caches_timings_cannot_pass_a_budget_in_seconds(rules, status):
    units = {f"{number}.c": ["mesh.h"] for number in range(30)}
    sizes = dict.fromkeys([*units, "mesh.h", "gpu.h"], 100)
    head = snapshot_of(units | {"mesh.h": ["gpu.h"]}, size_bytes=sizes, seconds=dict.fromkeys(units, 0.02))

    assert verdict(rules, head, snapshot_of(units, size_bytes=sizes)).status == status


def test_editing_a_wide_header_fails_only_when_a_budget_asks():
    assert verdict("max_rebuild_units = 1", BASE).status == "fail"


def test_seconds_are_judged_with_the_heads_timings_on_both_sides():
    sizes = dict.fromkeys([*BASE, "types.h", "driver.h"], 100)
    base = snapshot_of(BASE, size_bytes=sizes, seconds=dict.fromkeys(["a.c", "b.c", "c.c"], 1.0))
    slow_runner = replace(base, seconds=dict.fromkeys(["a.c", "b.c", "c.c"], 50.0))
    worse = snapshot_of(WORSE, size_bytes=sizes, seconds=slow_runner.seconds)

    assert [verdict("max_seconds_added = 1", head, base).status for head in (slow_runner, worse)] == [
        "pass",
        "fail",
    ]


@pytest.mark.parametrize(
    ("rules", "arguments", "status"),
    [
        ("max_pairs_added = 0", {"base": None}, "no_baseline"),
        ("max_pairs_added = 0", {"base": snapshot_of(BASE, complete=False)}, "inconclusive"),
        ("max_pairs_added = 0", {"head": snapshot_of(WORSE, complete=False)}, "inconclusive"),
        ("max_pairs_added = 0", {"base": snapshot_of(BASE, basis="doxygen")}, "inconclusive"),
        ("max_rebuild_units = 9", {"head": snapshot_of(WORSE, complete=False)}, "inconclusive"),
        ("max_rebuild_units = 9", {"base": snapshot_of(BASE, complete=False)}, "pass"),
        ("max_rebuild_units = 9", {"changed": None}, "inconclusive"),
        ("max_seconds_added = 0", {}, "inconclusive"),
    ],
)
def test_what_cannot_be_judged_neither_passes_nor_fails(rules, arguments, status):
    assert verdict(rules, **arguments).status == status


@pytest.mark.parametrize(("rules", "override"), [("informational = true", None), ("", "needed for now")])
def test_informational_mode_and_an_override_keep_the_violation_but_do_not_block(rules, override):
    result = verdict(f"max_pairs_added = 0\n{rules}", override=override)

    assert (result.status, result.blocks, result.override) == ("fail", False, override)


@pytest.mark.parametrize(
    "text",
    [
        "[budget]\nmax_pair_added = 1",
        "[budgets]",
        "[budget]\nmax_pairs_added = -1",
        REACH,
        '[[budget.forbid]]\nfrom = "*"\nto = "<iostream"',
    ],
)
def test_a_budget_that_would_do_nothing_is_refused(text):
    with pytest.raises(InputError, match=r"buildimpact\.toml"):
        parse_config(text)


@pytest.mark.parametrize(
    ("rules", "arguments", "cause"),
    [
        ('reach = [{ path = "drivers/**", max_units = 1 }]', {}, "budget_glob_unmatched"),
        ("max_rebuild_units = 9", {"changed": ["CMakeLists.txt"]}, "build_scripts_changed"),
        ("max_rebuild_units = 9", {"changed": ["*.h"]}, "changed_not_a_file"),
        ("max_pairs_added = 0", {"base": snapshot_of(BASE, warnings=(LAGGING,))}, "base_stale"),
        ("max_pairs_added = 0", {"base": snapshot_of(BASE, scan_method="any")}, "scan_method_differs"),
        ("max_pairs_added = 9", {"head": snapshot_of(WORSE, warnings=(LAGGING,))}, "records_lag"),
    ],
)
def test_a_missing_verdict_has_a_cause_and_a_next_step(rules, arguments, cause):
    result = verdict(rules, **arguments)

    assert (result.status, result.cause, result.blocks_unjudged) == ("inconclusive", cause, False)
    assert result.next_step
    assert verdict(f"{rules}\nrequire_verdict = true", **arguments).blocks_unjudged


@pytest.mark.parametrize(("changed", "cause"), [(["mesh.h"], "units_vanished"), (["c.c"], None)])
def test_records_that_lose_a_unit_pass_only_if_the_change_explains_it(changed, cause):
    fewer = {path: targets for path, targets in BASE.items() if path != "c.c"}
    head, base = (snapshot_of(each, basis="compiler") for each in (fewer, BASE))

    assert verdict("max_pairs_added = 0", head, base, changed=changed).cause == cause


def test_a_budget_without_rules_passes_nothing():
    assert verdict("informational = true").status == "not_configured"
