"""Everything that a change to some files makes the build do again."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pyroaring import BitMap, FrozenBitMap

from buildimpact.model.closure import NO_UNITS
from buildimpact.model.records import StepKind
from buildimpact.model.snapshot import Snapshot


@dataclass(frozen=True)
class Downstream:
    """An upper bound: a step that runs is taken to change all of its outputs."""

    units: FrozenBitMap
    # By their keys.
    steps: frozenset[str]
    # The changed files, and the outputs of `steps`.
    files: frozenset[str]


class StepGraph:
    """A snapshot's units and steps, indexed by what they read. Build one to ask about many changes."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._steps_by_file: dict[str, list[str]] = defaultdict(list)
        self._units_by_step: dict[str, FrozenBitMap] = {}
        positions = snapshot.positions if snapshot.steps else {}
        for key, step in snapshot.steps.items():
            if units := [positions[name] for name in step.inputs if name in positions]:
                self._units_by_step[key] = FrozenBitMap(units)
            for name in step.inputs:
                if name not in positions:
                    self._steps_by_file[name].append(key)

    @property
    def inputs(self) -> Collection[str]:
        """The files that some step reads."""
        return self._steps_by_file.keys()

    def downstream(
        self, files: Iterable[str], units: FrozenBitMap = NO_UNITS, *, stop_at: Collection[StepKind] = ()
    ) -> Downstream:
        """`units` rebuild for another reason, such as a changed command.

        A step of a kind in `stop_at` runs, but is taken to leave its outputs as they were.
        """
        snapshot = self._snapshot
        changed, steps, rebuilt = set[str](), set[str](), BitMap()
        new_files, new_units = set(files), BitMap(units)
        while new_files or new_units:
            changed |= new_files
            for path in new_files:
                new_units |= snapshot.units_by_file.get(path, NO_UNITS)
            new_units -= rebuilt
            rebuilt |= new_units
            running = {key for path in new_files for key in self._steps_by_file.get(path, ())}
            if new_units:
                running.update(key for key, read in self._units_by_step.items() if read.intersect(new_units))
            writing = (snapshot.steps[key] for key in running - steps)
            new_files = {
                path for step in writing if step.kind not in stop_at for path in step.outputs
            } - changed
            new_units = BitMap()
            steps |= running
        return Downstream(FrozenBitMap(rebuilt), frozenset(steps), frozenset(changed))


def downstream(snapshot: Snapshot, files: Iterable[str], units: FrozenBitMap = NO_UNITS) -> Downstream:
    """The units and steps that run again when `files`, spelled as the snapshot spells them, change."""
    return StepGraph(snapshot).downstream(files, units)
