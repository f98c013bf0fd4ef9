"""The units that each changed path rebuilds: its readers, and whatever lies downstream of it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace

from pyroaring import FrozenBitMap

from buildimpact.analysis.compare.alignment import successors
from buildimpact.analysis.path_matching import Matcher, knows
from buildimpact.analysis.rebuild.downstream import StepGraph
from buildimpact.model.closure import NO_UNITS, union
from buildimpact.model.paths import clean
from buildimpact.model.records import StepKind
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples


@dataclass
class ChangedFiles:
    # Both by the path as given. A path that rebuilds nothing has no file.
    files: dict[str, str] = field(default_factory=dict)
    units: dict[str, FrozenBitMap] = field(default_factory=dict)
    # The units that are not recorded to read a changed file, and that only a step leads to.
    only_by_steps: FrozenBitMap = NO_UNITS
    warnings: list[Notice] = field(default_factory=list)


def follow_changed(
    head: Snapshot, changed: Sequence[str], base: Snapshot | None, match: Matcher, compared: Set[str] | None
) -> ChangedFiles:
    """`compared` holds what configuring left as it was in the base. None: the builds were not compared."""
    unchanged = compared or frozenset()
    now = _Lookup(head, changed, match)
    found = ChangedFiles(warnings=list(now.warnings))
    gone = [path for path in changed if path not in now.named]
    before = _Lookup(base, gone, match) if base is not None and gone else None
    deleted = {
        path: files
        for path, files in (before.named.items() if before else ())
        if not any(knows(head, file) for file in files)
    }
    survivors = successors(base, head) if base is not None and deleted else []
    direct = []
    for path in changed:
        files, units = now.named.get(path, []), NO_UNITS
        if files:
            units = now.rebuilt_by(files, unchanged)
            direct += [head.units_by_file.get(file, NO_UNITS) for file in files]
        elif before and (files := deleted.get(path, [])):
            units = FrozenBitMap(
                each for unit in before.rebuilt_by(files, unchanged) for each in survivors[unit]
            )
            direct.append(units)
        found.units[path] = units
        if units:
            found.files[path] = files[0] if len(files) == 1 else clean(path)
    found.only_by_steps = union(list(found.units.values())) - union(direct)
    found.warnings += _upper_bound(head, now, compared)
    return found


class _Lookup:
    """The files of one snapshot that each changed path stands for."""

    def __init__(self, snapshot: Snapshot, changed: Sequence[str], match: Matcher) -> None:
        self._snapshot = snapshot
        self.graph = StepGraph.feeding_units(snapshot)
        inputs = self.graph.inputs
        self.named = {path: [clean(path)] for path in changed if clean(path) in inputs}
        matches = match(snapshot, [path for path in changed if path not in self.named])
        self.warnings = matches.warnings
        self.named.update((path, [file]) for path, file in matches.files.items())
        if inputs and (rest := [path for path in changed if path not in self.named]):
            # Steps' inputs may be spelled from another root too, or in another letter case.
            of_steps = match(replace(snapshot, recorded=dict.fromkeys(inputs, NO_UNITS), includes={}), rest)
            self.named.update((path, [file]) for path, file in of_steps.files.items())
            self.warnings = [*self.warnings, *(of_steps.warnings if of_steps.files else ())]
        for path in matches.folders:
            known = (*snapshot.units_by_file, *self.graph.inputs)
            self.named[path] = sorted({file for file in known if file.startswith(clean(path) + "/")})

    def rebuilt_by(self, files: Sequence[str], unchanged: Set[str]) -> FrozenBitMap:
        if not self.graph.has_steps:
            return union([self._snapshot.units_by_file.get(file, NO_UNITS) for file in files])
        return self.graph.downstream(files, unchanged=unchanged).units


def _upper_bound(head: Snapshot, lookup: _Lookup, compared: Set[str] | None) -> Iterable[Notice]:
    """A copy changes whenever its original does. Any other step may write the same output as before."""
    graph, unchanged = lookup.graph, compared or frozenset()
    reached = graph.downstream(
        (file for files in lookup.named.values() for file in files), unchanged=unchanged
    )

    def is_doubtful(kind: StepKind, name: str) -> bool:
        is_compared = compared is not None and (head.generated.get(name) or head.command_hashes.get(name))
        return kind == "generate" or (kind == "configure" and not is_compared)

    steps = (head.steps[key] for key in reached.steps)
    outputs = {name for step in steps for name in step.outputs if is_doubtful(step.kind, name)}
    commands = FrozenBitMap(head.positions[name] for name in outputs if name in head.positions)
    if units := graph.downstream(outputs, commands).units:
        names = sorted(name for name in outputs if name in head.units_by_file)
        what = " or ".join(filter(None, [examples(names), "compiler flags" if commands else ""]))
        message = (
            f"The count is an upper bound: the change may alter {what or 'what a generator writes'}, which "
            f"would rebuild {len(units):,} of the counted units. If the build leaves that untouched, fewer "
            "may rebuild."
        )
        yield Notice("rebuild_upper_bound", message)
