from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.paging import Page
from buildimpact.model.records import Step, Unit
from buildimpact.render.comment import render_comment
from buildimpact.schemas.report import Base
from buildimpact.workflows.assessment import Assessment, Baseline
from tests.support.builds import CMakeBuild, touch
from tests.support.graphs import recorded_snapshot
from tests.support.tools import answer, write_files

READS = {"a.c": ["core.h"], "b.c": ["core.h", "gen.h"], "main.c": [], "tool.c": []}
STEPS = {
    "tool": Step("link", ("tool.c",), ("tool",)),
    "gen.h": Step("generate", ("tool", "table.txt"), ("gen.h",)),
    "lib.a": Step("link", ("a.c", "b.c"), ("lib.a",)),
    "app": Step("link", ("app.map", "lib.a", "main.c"), ("app",)),
}
SECONDS = {"a.c": 4, "b.c": 2, "main.c": 1, "tool.c": 1, "tool": 0.5, "gen.h": 0.25, "lib.a": 1, "app": 3}
BUILD = recorded_snapshot(READS, steps=STEPS, seconds=SECONDS, targets={"app": "app"})


def report(changed, jobs=8, head=BUILD, base=None):
    baseline = base and Baseline(base, Base("1" * 40, "1" * 40, 0))
    return Assessment(head=head, prices=price_units(head), changed=changed, baseline=baseline).report(
        Page(), jobs
    )


def path_of(rebuild):
    return [each.name for each in rebuild.critical_path]


@pytest.mark.parametrize(("jobs", "seconds"), [(1, 10), (2, 8), (64, 8)])
def test_links_wait_for_their_objects(jobs, seconds):
    rebuild = report(["core.h"], jobs).rebuild

    assert (rebuild.links, rebuild.link_seconds, rebuild.build_seconds) == (2, 4, seconds)
    assert (path_of(rebuild), rebuild.critical_path_seconds) == (["a.c", "lib.a", "app"], 8)


def test_a_generators_source_starts_a_chain_through_its_users():
    rebuild = report(["tool.c"]).rebuild

    assert path_of(rebuild) == ["tool.c", "tool", "gen.h", "b.c", "lib.a", "app"]
    assert (rebuild.generate_seconds, rebuild.build_seconds) == (0.25, 7.75)


def test_a_change_may_link_without_compiling():
    changed = report(["app.map"])

    assert (changed.rebuild.units, changed.rebuild.build_seconds) == (0, 3)
    assert "3.00 s of linking, or 3.00 s on 8 jobs" in render_comment(changed, None, 9999)


def test_a_change_that_nothing_reads_takes_no_time():
    rebuild = report(["README"]).rebuild

    assert (rebuild.link_seconds, rebuild.build_seconds, rebuild.critical_path) == (0, 0, ())


def test_a_library_that_lost_an_object_is_linked_again():
    head = replace(BUILD, steps=STEPS | {"lib.a": Step("link", ("a.c",), ("lib.a",))})

    assert path_of(report(["README"], head=head, base=BUILD).rebuild) == ["lib.a", "app"]


def test_users_of_a_precompiled_header_wait_for_it():
    build = recorded_snapshot(
        {"pch.h": ["x.h"], "a.c": ["pch.h", "x.h"]}, steps={"app": Step("link", ("a.c",), ("app",))}
    )
    units = (Unit("pch.h", "pch.h"), Unit("a.c", "a.c", ("pch.h",)))
    build = replace(build, units=units, seconds={"pch.h": 5, "a.c": 1, "app": 1})

    assert report(["x.h"], head=build).rebuild.build_seconds == 7


def test_meson_does_not_link_a_shared_librarys_users_again():
    steps = {
        "l.so": Step("link", ("a.c",), ("l.so",)),
        "l.symbols": Step("symbols", ("l.so",), ("l.symbols",)),
        "app": Step("link", ("l.symbols", "main.c"), ("app",)),
    }
    head = replace(BUILD, steps=steps, seconds=SECONDS | {"l.so": 1, "l.symbols": 0.5})

    assert path_of(report(["a.c"], head=head).rebuild) == ["a.c", "l.so", "l.symbols"]


def test_an_untimed_link_is_estimated_and_counted():
    head = replace(BUILD, seconds={key: each for key, each in SECONDS.items() if key != "app"})

    rebuild = report(["main.c"], head=head).rebuild

    assert (rebuild.link_seconds, rebuild.untimed_steps) == (0.75, 1)


def test_without_steps_the_wait_is_unknown_and_not_zero():
    rebuild = report(["core.h"], head=replace(BUILD, steps={})).rebuild

    assert (rebuild.wall_seconds, rebuild.link_seconds, rebuild.build_seconds) == (4, None, None)


def test_steps_in_a_cycle_still_give_an_answer():
    head = replace(BUILD, steps=STEPS | {"lib.a": Step("link", ("a.c", "app"), ("lib.a",))})

    assert report(["a.c"], head=head).rebuild.build_seconds == 8


@given(st.fixed_dictionaries(dict.fromkeys(SECONDS, st.integers(1, 20))), st.integers(1, 4))
def test_the_wait_lies_within_the_bounds_of_any_greedy_schedule(seconds, jobs):
    rebuild = report(["core.h", "tool.c", "main.c"], jobs, replace(BUILD, seconds=seconds)).rebuild

    shared, chain = sum(seconds.values()) / jobs, rebuild.critical_path_seconds
    assert max(shared, chain) <= rebuild.build_seconds <= shared + chain * (1 - 1 / jobs)


def test_the_wait_on_one_job_is_what_ninja_logged_for_the_steps_that_it_reruns(tmp_path):
    lists = """cmake_minimum_required(VERSION 3.16)
project(p C)
add_library(core a.c)
add_executable(app main.c)
add_executable(other main.c)
target_link_libraries(app core)
"""
    write_files(tmp_path, {"CMakeLists.txt": lists, "a.c": "", "main.c": "int main(void) { return 0; }"})
    build = CMakeBuild(tmp_path)
    build.build()
    log = build.folder / ".ninja_log"
    first = log.read_text().splitlines()[1:]

    rebuild = answer("report", build.folder, "--changed", "a.c", "--jobs", "1")["rebuild"]

    touch(tmp_path / "a.c")
    build.build()
    reran = {line.split("\t")[3] for line in log.read_text().splitlines()[1 + len(first) :]}
    logged = [int(end) - int(start) for start, end, _, output, _ in map(str.split, first) if output in reran]
    assert rebuild["build_seconds"] == pytest.approx(sum(logged) / 1000)
    assert [each["target"] for each in rebuild["critical_path"]] == ["core", "core", "app"]
