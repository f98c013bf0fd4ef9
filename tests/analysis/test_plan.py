import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cuts import plan as planning
from buildimpact.analysis.cuts.table import all_cuts
from buildimpact.errors import InputError
from tests.analysis.recount import edges_of, histories, measures, savings, seconds_of, snapshots
from tests.support.graphs import snapshot_of


def plan(snapshot, count, seconds=None, recent=None, third_party=False):
    table = all_cuts(snapshot, seconds=seconds, recent=recent)
    return planning.plan_cuts(snapshot, table, count, seconds=seconds, recent=recent, third_party=third_party)


def edges(found):
    return [(step.includer, step.included) for step in found.steps]


def two_ways_in(**fields):
    includes = {f"{n}.c": ["x.h", "y.h"] for n in range(6)}
    return snapshot_of(includes | {"x.h": ["big.h"], "y.h": ["big.h"], "big.h": ["1.h", "2.h"]}, **fields)


@given(snapshots(), histories, st.integers(1, 4))
def test_each_step_saves_what_recounting_finds_on_top_of_those_before(snapshot, recent, count):
    found = plan(snapshot, count, seconds_of(snapshot), recent)

    assert len(found.steps) <= count
    total = (0, 0, 0, 0)
    for number, step in enumerate(found.steps, 1):
        total = tuple(map(sum, zip(total, measures(step), strict=True)))
        assert total == savings(snapshot, edges(found)[:number], recent)
    assert found.effect.pairs_delta == -total[0]


@given(snapshots())
def test_no_other_include_would_make_a_better_single_step(snapshot):
    found = plan(snapshot, 3, third_party=True)

    for number, step in enumerate(found.steps):
        if not (step.needs_next or (number and found.steps[number - 1].needs_next)):
            best = max(
                savings(snapshot, [*edges(found)[:number], each], [])[1] for each in edges_of(snapshot)
            )
            assert savings(snapshot, edges(found)[: number + 1], [])[1] == best


def test_a_cut_that_an_earlier_one_empties_is_passed_over():
    includes = {"a.c": ["1.h"], "1.h": ["2.h"], "2.h": ["3.h"], "b.c": ["other.h"]}

    assert edges(plan(snapshot_of(includes), 5)) == [("a.c", "1.h"), ("b.c", "other.h")]


def test_two_includes_that_save_only_together_are_found():
    steps = plan(two_ways_in(), 2).steps

    assert [(step.included, step.pairs_saved, step.needs_next) for step in steps] == [
        ("big.h", 0, True),
        ("big.h", 18, False),
    ]


def test_includes_in_third_party_files_are_not_planned():
    assert all(path != "y.h" for path, _ in edges(plan(two_ways_in(third_party=("y.h",)), 4)))


def test_savings_stay_exact_when_a_sample_of_units_nominates(monkeypatch):
    monkeypatch.setattr(planning, "_NOMINATING_PAIRS", 10)

    assert plan(two_ways_in(), 2).effect.pairs_delta == -18


@pytest.mark.parametrize("includes", [{}, {"a.c": []}])
def test_nothing_to_cut_gives_an_empty_plan(includes):
    assert plan(snapshot_of(includes), 3).steps == ()


@pytest.mark.parametrize("count", [0, planning.MAX_PLAN_STEPS + 1])
def test_a_plan_of_no_cuts_or_too_many_is_refused(count):
    with pytest.raises(InputError):
        plan(two_ways_in(), count)
