"""The choice of headers, on snapshots that fit in view."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from buildimpact.analysis.precompile.advice import Advised, Adviser
from buildimpact.analysis.precompile.groups import Hazards
from buildimpact.model.records import Step
from tests.support.graphs import snapshot_of

SYSTEM = {"/i/string": ["/i/bits"], "/i/map": ["/i/bits"], "/i/regex": ["/i/string"], "/i/termios.h": []}
SIZES = {
    "/i/string": 300_000,
    "/i/map": 200_000,
    "/i/regex": 900_000,
    "/i/bits": 200_000,
    "/i/termios.h": 900_000,
}
QUIET = [frozenset({"README"})] * 20


def build(sources, headers=None, targets=None, **fields):
    """Each unit takes a microsecond for each byte. `targets` lists those that are not in `lib`."""
    graph = snapshot_of({**SYSTEM, **(headers or {}), **sources})
    readers = graph.units_by_file
    keys = [unit.key for unit in graph.units]
    sizes = {path: SIZES.get(path, 100 if path in sources else 300_000) for path in readers}
    fields.setdefault("command_hashes", dict.fromkeys(keys, "same"))
    return replace(
        graph,
        basis="compiler",
        recorded=readers,
        size_bytes=sizes,
        system_cost="known",
        system_names={path: f"<{path[3:]}>" for path in SIZES},
        seconds={
            key: sum(sizes[path] for path in readers if n in readers[path]) / 1e6
            for n, key in enumerate(keys)
        },
        targets=dict.fromkeys(keys, "lib") | (targets or {}),
        **fields,
    )


def advise(snapshot, recent=QUIET, hazards=None, timed=True):
    seconds = [snapshot.seconds[unit.key] for unit in snapshot.units] if timed else None
    found = Adviser(snapshot, seconds, recent, hazards or Hazards(), may_reuse=True).advise()
    return {
        each.target: each for each in (each.advice if isinstance(each, Advised) else each for each in found)
    }


def units(count, *includes, name="u"):
    return {f"{name}{number}.cc": list(includes) for number in range(count)}


def test_what_many_units_read_is_chosen_and_what_few_read_is_not():
    advice = advise(build(units(20, "/i/string", "/i/map") | units(2, "/i/regex", name="r")))["lib"]

    assert (advice.language, advice.headers, advice.units) == ("CXX", ("<map>", "<string>"), 22)
    assert 0 < advice.seconds_saved < 20 * 0.7 + 2 * 0.5


def test_a_header_that_another_brings_is_not_listed_too():
    assert advise(build(units(9, "/i/string", "/i/regex")))["lib"].headers == ("<regex>",)


def test_a_header_full_of_macros_is_not_forced_on_units_that_never_asked_for_it():
    snapshot = build(units(20, "/i/string") | units(12, "/i/termios.h", name="t"))

    assert advise(snapshot)["lib"].headers == ("<string>",)


def test_a_small_target_gains_nothing():
    assert "too few units" in advise(build(units(2, "/i/string")))["lib"].reason


def test_each_language_has_its_own_advice():
    sources = units(9, "/i/string") | {f"c{n}.c": ["/i/termios.h"] for n in range(9)}
    found = Adviser(build(sources), None, QUIET, Hazards(), may_reuse=True).advise()

    assert {each.advice.language: each.advice.headers for each in found} == {
        "C": ("<termios.h>",),
        "CXX": ("<string>",),
    }


def test_without_timings_the_saving_is_a_share_and_no_seconds():
    advice = advise(build(units(20, "/i/string")), timed=False)["lib"]

    assert (advice.seconds_saved, advice.share_saved > 0.3) == (None, True)


PROJECT = build(
    units(12, "/i/string", "core.h") | units(8, "/i/string", "/i/termios.h", name="o"),
    {"core.h": ["inner.h"]},
)


def test_a_stable_project_header_is_chosen_after_the_systems():
    assert advise(PROJECT)["lib"].headers == ("<string>", "core.h")


def test_a_project_header_whose_edits_would_cost_more_is_left_out():
    advice = advise(PROJECT, recent=[frozenset({"inner.h"})] * 20)["lib"]

    assert advice.headers == ("<string>",)
    [left_out] = advice.left_out
    assert (left_out.path, "20 of the last 20 commits" in left_out.reason) == ("core.h", True)


def test_a_project_header_needs_history_a_guard_and_no_generator():
    generated = replace(PROJECT, steps={"inner.h": Step("generate", (), ("inner.h",))})

    for advice in (
        advise(PROJECT, recent=None),
        advise(PROJECT, hazards=Hazards(unguarded=frozenset({"core.h"}))),
        advise(generated),
    ):
        assert advice["lib"].headers == ("<string>",)


def test_a_header_that_another_configuration_lacks_is_not_chosen():
    hazards = Hazards(elsewhere=({"lib": frozenset({"<map>"})},))

    assert advise(build(units(20, "/i/string", "/i/map")), hazards=hazards)["lib"].headers == ("<map>",)


def test_units_with_other_flags_or_with_settings_of_their_own_are_skipped():
    snapshot = build(units(20, "/i/string"))
    snapshot = replace(snapshot, command_hashes={**snapshot.command_hashes, "u1.cc": "other"})

    advice = advise(snapshot, hazards=Hazards(configuring={"u2.cc": "_GNU_SOURCE"}))["lib"]

    assert ([each.path for each in advice.skipped_sources], advice.units) == (["u1.cc", "u2.cc"], 18)


def test_only_a_program_with_the_same_flags_reuses_a_librarys_header():
    sources = units(9, "/i/string") | {name: ["/i/string"] for name in ("app.cc", "odd.cc", "static.cc")}
    outputs = {"lib": "lib.a", "app": "app", "odd": "odd", "static": "static.a"}
    targets = {f"{name}.cc": name for name in outputs} | {output: name for name, output in outputs.items()}
    snapshot = build(
        sources, targets=targets, steps={each: Step("link", (), (each,)) for each in outputs.values()}
    )

    found = advise(replace(snapshot, command_hashes={**snapshot.command_hashes, "odd.cc": "other"}))

    assert {name: getattr(each, "reuse_from", "nothing") for name, each in found.items()} == {
        "lib": None,
        "app": "lib",
        "odd": "nothing",
        "static": "nothing",
    }


@given(st.lists(st.lists(st.sampled_from([*SYSTEM, "core.h"]), unique=True), min_size=1, max_size=12))
def test_advice_always_gains_and_never_more_than_the_target_takes(includes):
    snapshot = build({f"u{n}.cc": each for n, each in enumerate(includes)}, {"core.h": ["/i/map"]})

    advice = advise(snapshot)["lib"]

    assert hasattr(advice, "reason") or 0.05 <= advice.share_saved < 1
