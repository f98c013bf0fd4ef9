import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cost.unit_seconds import price_units, wall_seconds
from tests.support.graphs import recorded_snapshot


def priced(own, *earlier, sources=("a.c",)):
    return price_units(recorded_snapshot(dict.fromkeys(sources, ()), seconds=own), earlier)


@pytest.mark.parametrize(
    ("own", "earlier", "expected"),
    [
        pytest.param(0.023, [3.6], 3.6, id="cache hit"),
        pytest.param(0.023, [0.02, None, 3.6, 9.0], 3.6, id="hits in between"),
        pytest.param(None, [None, 2.0, 3.6], 2.0, id="missing"),
        pytest.param(None, [0.02, 3.6], 3.6, id="missing, then a hit"),
        pytest.param(0.05, [0.06, 0.04], 0.05, id="really quick"),
        pytest.param(0.15, [0.3, 9.0], 0.15, id="was slow long ago"),
        pytest.param(1.0, [30.0], 1.0, id="really faster"),
    ],
)
def test_a_timing_is_repaired_from_the_nearest_ancestor(own, earlier, expected):
    own, *earlier = [{} if each is None else {"a.c": each} for each in (own, *earlier)]

    assert priced(own, *earlier).seconds == [expected]


def test_no_timings_at_all_is_unknown():
    assert priced({}, {"gone.c": 1.0}) is None


def test_an_untimed_unit_is_estimated_and_counted():
    prices = priced({"a.c": 1.0}, {"b.c": 3.0}, sources=("a.c", "b.c", "c.c", "d.c"))
    timing = prices.summary(4)

    assert prices.seconds == [1, 3, 2, 2]
    assert (timing.measured_units, timing.inherited_units, timing.estimated_units) == (1, 1, 2)
    assert (timing.measured_share, [each.code for each in prices.warnings()]) == (0.5, ["timings_estimated"])


def test_a_build_served_whole_from_a_cache_warns():
    sources = [f"{n}.c" for n in range(30)]

    assert [each.code for each in priced(dict.fromkeys(sources, 0.02), sources=sources).warnings()] == [
        "timings_look_cached"
    ]


@given(st.lists(st.integers(0, 1000)), st.integers(1, 9))
def test_wall_time_lies_within_the_bounds_of_any_schedule(durations, jobs):
    longest, mean = max(durations, default=0), sum(durations) / jobs

    assert max(longest, mean) - 0.001 <= wall_seconds(durations, jobs) <= min(sum(durations), longest + mean)
