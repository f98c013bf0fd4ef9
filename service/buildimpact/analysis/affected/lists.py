"""Follow a change through units and steps to targets and tests."""

from collections.abc import Collection, Iterable

from pyroaring import FrozenBitMap

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.affected.changed_files import sort_changed
from buildimpact.analysis.affected.gaps import doubtful_units, whole_gaps
from buildimpact.analysis.affected.tests import affected_tests, with_fixtures
from buildimpact.analysis.rebuild.downstream import StepGraph
from buildimpact.model.closure import union
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.affected import Affected, Totals
from buildimpact.schemas.report import Notice, examples


def find_affected(change: ChangeToBuild) -> Affected:
    snapshot = change.snapshot
    graph = StepGraph(snapshot)
    changed = sort_changed(change, graph.inputs)
    warnings = [*change.warnings, *changed.warnings]
    obstacles = [*change.obstacles, *changed.obstacles]
    # A change to ignored files alone affects nothing, however little is known.
    if relevant := bool(obstacles or changed.read or changed.unread):
        obstacles += (*change.gaps, *whole_gaps(snapshot))
    if obstacles:
        every_unit = range(len(snapshot.units))
        return _lists(
            change, every_unit, snapshot.steps, snapshot.tests, obstacles, warnings, everything=True
        )

    starts = changed.read.union(change.unknown_inputs if relevant else ())
    redone = graph.downstream(starts)
    doubtful = list(doubtful_units(snapshot, redone.units)) if relevant else []
    if doubtful:
        redone = graph.downstream(starts, union([units for units, _ in doubtful]))
    tests, test_reasons = affected_tests(snapshot, changed, redone)
    reasons = [*changed.reasons, *(reason for _, reason in doubtful), *test_reasons]
    return _lists(change, redone.units, redone.steps, tests, reasons, warnings, everything=False)


def _lists(
    change: ChangeToBuild,
    positions: FrozenBitMap | range,
    steps: Iterable[str],
    tests: Collection[str],
    reasons: list[Notice],
    warnings: list[Notice],
    *,
    everything: bool,
) -> Affected:
    snapshot = change.snapshot
    units = [snapshot.units[position] for position in positions]
    every_target = set(snapshot.targets.values())
    keys = (*(unit.key for unit in units), *steps)
    targets = {snapshot.targets[key] for key in keys if key in snapshot.targets}
    run = with_fixtures(snapshot.tests, tests)
    to_build = targets.union(*(test.targets for test in run))
    if any(test.exposure in ("outputs", "files") for test in run):
        to_build |= every_target
    unnamed = sorted(name for name in tests if snapshot.tests[name].naming == "pending")
    reasons = [*reasons, *_naming_notices(snapshot, tests, unnamed)]
    # That the last build lacks the change is no news here, and the units that it leaves in doubt are listed.
    said = {"build_outdated", *(reason.code for reason in reasons if everything)}
    return Affected(
        commit=change.commit,
        base=change.base,
        basis=snapshot.basis,
        everything=everything,
        reasons=tuple(dict.fromkeys(reasons)),
        units=_listed(unit.key for unit in units),
        sources=_listed(unit.source for unit in units),
        targets=_listed(targets) if every_target else None,
        tests=_listed(tests) if snapshot.tests and not unnamed else None,
        to_build=_listed(to_build) if every_target else None,
        unaffected_tests=_listed(snapshot.tests.keys() - tests) if snapshot.tests else None,
        totals=Totals(
            units=len(snapshot.units),
            sources=len({unit.source for unit in snapshot.units}),
            targets=len(every_target) or None,
            tests=len(snapshot.tests) or None,
        ),
        warnings=tuple(each for each in (*snapshot.warnings, *warnings) if each.code not in said),
    )


def _naming_notices(snapshot: Snapshot, tests: Collection[str], unnamed: list[str]) -> list[Notice]:
    advice = "Run every test but the unaffected ones, as --ctest-exclude does."
    if unnamed:
        message = f"The tests cannot be listed, since some are named only when they run: {examples(unnamed)}."
        return [Notice("tests_unnamed", f"{message} {advice}")]
    if any(snapshot.tests[name].naming == "discovered" for name in tests):
        message = "Some tests were discovered by the last build, so any added since are not listed."
        return [Notice("tests_discovered", f"{message} {advice}")]
    return []


def _listed(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
