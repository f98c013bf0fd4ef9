"""Everything that a change to some files makes the build do again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass

from pyroaring import BitMap, FrozenBitMap

from buildimpact.model.closure import NO_UNITS, reached_from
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

    def __init__(self, snapshot: Snapshot, keys: Iterable[str] | None = None) -> None:
        """With `keys`, only those steps are followed."""
        self._snapshot = snapshot
        self._steps_by_file: dict[str, list[str]] = defaultdict(list)
        self._units_by_step: dict[str, FrozenBitMap] = {}
        self._positions = positions = snapshot.positions if snapshot.steps else {}
        for key in snapshot.steps if keys is None else keys:
            inputs = snapshot.steps[key].inputs
            if units := [positions[name] for name in inputs if name in positions]:
                self._units_by_step[key] = FrozenBitMap(units)
            for name in inputs:
                if name not in positions:
                    self._steps_by_file[name].append(key)

    @classmethod
    def feeding_units(cls, snapshot: Snapshot) -> "StepGraph":
        """Only the steps that some unit lies downstream of, which are few: most links lead nowhere."""
        steps, makers = snapshot.steps, defaultdict(list)
        for key, step in steps.items():
            for path in step.outputs if step.kind != "symbols" else ():
                makers[path].append(key)
        read = (path for path in makers if path in snapshot.units_by_file or path in snapshot.positions)
        files = reached_from(
            read, lambda path: (n for key in makers.get(path, ()) for n in steps[key].inputs)
        )
        return cls(snapshot, sorted({key for path in files for key in makers.get(path, ())}))

    @property
    def has_steps(self) -> bool:
        return bool(self._steps_by_file or self._units_by_step)

    @property
    def inputs(self) -> Collection[str]:
        """The files that some step reads."""
        return self._steps_by_file.keys()

    def downstream(
        self,
        files: Iterable[str],
        units: FrozenBitMap = NO_UNITS,
        *,
        stop_at: Collection[StepKind] = (),
        unchanged: Set[str] = frozenset(),
    ) -> Downstream:
        """`units` rebuild for another reason, such as a changed command.

        A step of a kind in `stop_at` runs, but is taken to leave its outputs as they were. So is any step
        with the outputs in `unchanged`.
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
            written = {name for step in writing if step.kind not in stop_at for name in step.outputs}
            written -= unchanged
            new_units = BitMap(self._positions[name] for name in written if name in self._positions)
            new_files = {name for name in written if name not in self._positions} - changed
            steps |= running
        return Downstream(FrozenBitMap(rebuilt), frozenset(steps), frozenset(changed))


def downstream(snapshot: Snapshot, files: Iterable[str], units: FrozenBitMap = NO_UNITS) -> Downstream:
    """The units and steps that run again when `files`, spelled as the snapshot spells them, change."""
    return StepGraph(snapshot).downstream(files, units)
