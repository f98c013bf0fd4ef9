from dataclasses import replace

import pytest

from buildimpact.analysis.paging import Page
from buildimpact.model.history.commit import Commit
from buildimpact.render.report import context
from buildimpact.workflows.stored.catalog import Catalog
from tests.support.graphs import snapshot_of

SOURCES = [f"{n}.c" for n in range(8)]
QUIET = {source: 1.0 + n / 4 for n, source in enumerate(SOURCES)}
BUILD = snapshot_of(
    {source: ["a.h"] for source in SOURCES},
    "compiler",
    size_bytes={"a.h": 1000},
    command_hashes=dict.fromkeys(SOURCES, "O0"),
    system_ranked=False,
)


def times(factor, among=SOURCES, **others):
    return {key: each * factor if key in among else each for key, each in QUIET.items()} | others


@pytest.fixture
def last_report(store):
    def last_report(*builds):
        """Each build is its timings, or a snapshot."""
        for number, build in enumerate(builds, 1):
            commit = Commit(
                id=f"{number:040}",
                parent=f"{number - 1:040}",
                changed=("a.h",),
                config="[budget]\nmax_rebuild_seconds = 20\n",
            )
            store.put(
                "p", "default", commit, replace(BUILD, seconds=build) if isinstance(build, dict) else build
            )
        return Catalog(store).view("p", "default", commit.id).assessment.report(Page())

    return last_report


def test_a_busy_build_is_priced_as_the_quietest_recent_one_and_says_so(last_report):
    report = last_report(QUIET, times(2.5), times(3.5))

    assert (report.rebuild.compile_seconds, report.budget.status) == (15, "pass")
    assert (report.timing.kind, report.timing.load_factor, report.timing.steadied_units) == (
        "steadied",
        3.5,
        8,
    )
    assert "3.5 times slower" in context(report)


def test_a_unit_that_really_became_slower_stays_slower(last_report):
    assert last_report(QUIET, times(3, **{"0.c": 30.0})).rebuild.compile_seconds == 24


def test_times_that_an_incremental_build_kept_from_a_busy_one_are_steadied_too(last_report):
    busy = times(3, SOURCES[:4])

    report = last_report(QUIET, busy, busy | {"7.c": 2.8})

    assert (report.rebuild.compile_seconds, report.timing.steadied_units) == (15.05, 4)


@pytest.mark.parametrize(
    "builds",
    [
        pytest.param([QUIET, times(1.2)], id="usual noise"),
        pytest.param([times(3), QUIET], id="quieter"),
        pytest.param([QUIET, times(3, SOURCES[:2])], id="too few units"),
        pytest.param([dict.fromkeys(SOURCES, 0.25), QUIET], id="after cache hits"),
        pytest.param(
            [QUIET, replace(BUILD, seconds=times(1.8), size_bytes={"a.h": 1800})], id="more to read"
        ),
        pytest.param([QUIET, replace(BUILD, seconds=times(4), size_bytes={"a.h": 2500})], id="far more"),
        pytest.param(
            [QUIET, replace(BUILD, seconds=times(3), command_hashes=dict.fromkeys(SOURCES, "O2"))],
            id="other flags",
        ),
    ],
)
def test_what_load_does_not_explain_is_left_as_logged(last_report, builds):
    report = last_report(*builds)

    logged = builds[-1] if isinstance(builds[-1], dict) else builds[-1].seconds
    assert (report.timing.kind, report.rebuild.compile_seconds) == (
        "wall",
        pytest.approx(sum(logged.values())),
    )
