from pyroaring import FrozenBitMap

from buildimpact.analysis.rebuild.downstream import StepGraph, downstream
from buildimpact.model.records import Step, Unit
from buildimpact.model.snapshot import Snapshot

READS = {"tool.o": ["tool.c", "tool.h"], "a.o": ["a.c", "build/gen.h"], "b.o": ["b.c"]}
STEPS = {
    "tool": Step("link", ("tool.o",), ("build/tool",)),
    "gen.h": Step("generate", ("build/tool", "table.txt"), ("build/gen.h",)),
    "lib.so": Step("link", ("a.o",), ("build/lib.so",)),
    "lib.symbols": Step("symbols", ("build/lib.so",), ("build/lib.symbols",)),
    "app": Step("link", ("b.o", "build/lib.symbols"), ("build/app",)),
}


def snapshot(steps=STEPS):
    units = tuple(Unit(key, files[0]) for key, files in READS.items())
    recorded = {path: FrozenBitMap([at]) for at, files in enumerate(READS.values()) for path in files}
    return Snapshot("compiler", units, recorded, steps=steps)


def test_change_passes_through_a_built_generator_to_the_last_link():
    found = downstream(snapshot(), ["tool.h"])

    assert (list(found.units), found.steps) == ([0, 1], set(STEPS))


def test_change_reaches_nothing_upstream():
    found = downstream(snapshot(), ["b.c", "README"])

    assert (list(found.units), found.steps, found.files) == ([2], {"app"}, {"b.c", "README", "build/app"})


def test_unit_that_rebuilds_for_another_reason_is_linked_again():
    assert downstream(snapshot(), [], FrozenBitMap([2])).steps == {"app"}


def test_step_that_keeps_its_outputs_runs_but_passes_nothing_on():
    found = StepGraph(snapshot()).downstream(["a.c"], stop_at=["symbols"])

    assert found.steps == {"lib.so", "lib.symbols"}


def test_steps_in_a_cycle_end():
    steps = {"x": Step("copy", ("y",), ("x",)), "y": Step("copy", ("x",), ("y", "b.c"))}

    assert list(downstream(snapshot(steps), ["x"]).units) == [2]
