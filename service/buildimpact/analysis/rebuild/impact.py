"""What one change rebuilds, and each changed file's part in it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.unit_seconds import Prices, share
from buildimpact.analysis.path_matching import Matcher, match_changed
from buildimpact.analysis.rebuild.changed_files import follow_changed
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, union
from buildimpact.model.history.commit import Edit
from buildimpact.model.paths import is_build_script
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Causes, ChangedFile, Notice, Rebuild, examples


@dataclass(frozen=True)
class Impact:
    head: Snapshot
    # Both by the path as given. A path that no unit reads has no file.
    files: dict[str, str]
    units: dict[str, FrozenBitMap]
    # None: cannot be known.
    by_command: FrozenBitMap | None
    by_generated: FrozenBitMap | None
    changed_generated: tuple[str, ...]
    warnings: list[Notice]
    # Those that read no changed file themselves, but what a step makes of one.
    only_by_steps: FrozenBitMap = NO_UNITS

    @cached_property
    def _by_file(self) -> dict[str, FrozenBitMap]:
        """Two spellings of one file are one file."""
        return {file: self.units[path] for path, file in self.files.items()}

    @cached_property
    def by_files(self) -> FrozenBitMap:
        return union(list(self._by_file.values()))

    @cached_property
    def rebuilt(self) -> FrozenBitMap:
        return union([self.by_files, self.by_command or NO_UNITS, self.by_generated or NO_UNITS])

    def rebuild(self, prices: Prices | None, jobs: int) -> Rebuild:
        by_generated = self.by_generated
        if self.only_by_steps:
            by_generated = self.only_by_steps | (by_generated or NO_UNITS)
        command, generated = (None if each is None else len(each) for each in (self.by_command, by_generated))
        return Rebuild(
            units=len(self.rebuilt),
            share=share(len(self.rebuilt), len(self.head.units)),
            compile_seconds=prices.total(self.rebuilt) if prices else None,
            wall_seconds=prices.wall(self.rebuilt, jobs) if prices else None,
            causes=Causes(len(self.by_files - self.only_by_steps), command, generated),
            measured_share=prices.measured_share(self.rebuilt) if prices else None,
            changed_generated=self.changed_generated,
        )

    def changed_files(self, prices: Prices | None) -> tuple[ChangedFile, ...]:
        seen = shared = NO_UNITS
        for units in self._by_file.values():
            shared, seen = shared | (seen & units), seen | units
        rows = [
            ChangedFile(
                path,
                len(units),
                len(units - shared),
                prices.total(units) if prices else None,
                self.files.get(path),
            )
            for path, units in self.units.items()
        ]
        return tuple(sorted(rows, key=lambda row: (-(row.compile_seconds or 0), -row.units, row.path)))

    def edits(self, prices: Prices | None) -> tuple[Edit, ...]:
        """Split each rebuilt unit evenly among the changed files that reach it."""
        if not self._by_file:
            return ()
        import numpy

        positions = {file: numpy.asarray(units.to_array()) for file, units in self._by_file.items()}
        sharers = numpy.bincount(numpy.concatenate(list(positions.values())))
        seconds = prices.array if prices else None
        return tuple(
            Edit(
                file,
                len(units),
                float((1 / sharers[units]).sum()),
                None if seconds is None else float((seconds[units] / sharers[units]).sum()),
                any(self.head.units[unit].source != file for unit in self._by_file[file]),
            )
            for file, units in positions.items()
        )


def measure_impact(
    head: Snapshot,
    changed: Sequence[str],
    base: Snapshot | None,
    *,
    adjacent: bool,
    match: Matcher = match_changed,
) -> Impact:
    """`adjacent`: `base` is the commit that `changed` is against, and comparable with `head`."""
    changed = list(dict.fromkeys(changed))
    built_base = base if adjacent and head.basis == "compiler" else None
    unchanged = _left_unchanged(built_base, head) if built_base is not None else None
    found = follow_changed(head, changed, base, match, unchanged)
    by_command = by_generated = None
    generated: tuple[str, ...] = ()
    if built_base is not None:
        by_command = _changed_commands(built_base, head, union(list(found.units.values())))
        generated, by_generated = _changed_generated(built_base, head)
    warnings = found.warnings
    scripts = _blind_spots(head, changed, found.files)
    if scripts and (by_command is None or by_generated is None):
        message = (
            f"Build scripts changed ({examples(scripts)}), and units whose flags or generated headers "
            "changed with them are not counted. To count them, push the builds of this commit and its base."
        )
        warnings = [*warnings, Notice("build_scripts_changed", message)]
    return Impact(
        head, found.files, found.units, by_command, by_generated, generated, warnings, found.only_by_steps
    )


def _blind_spots(head: Snapshot, changed: Sequence[str], followed: Container[str]) -> list[str]:
    """Build scripts, and the templates and other files that they read to no known effect."""
    configuring = (step for step in head.steps.values() if step.kind == "configure" and not step.outputs)
    read = {path for step in configuring for path in step.inputs}
    return [
        path
        for path in changed
        if (path not in followed if path in read or path.endswith(".in") else is_build_script(path))
    ]


def _left_unchanged(base: Snapshot, head: Snapshot) -> frozenset[str]:
    """What configuring wrote as it was before: files with the same content, units with the same command."""
    outputs = (name for step in head.steps.values() if step.kind == "configure" for name in step.outputs)
    return frozenset(
        name
        for name in outputs
        if (before := base.generated.get(name) or base.command_hashes.get(name))
        and before == (head.generated.get(name) or head.command_hashes.get(name))
    )


def _changed_commands(base: Snapshot, head: Snapshot, by_files: FrozenBitMap) -> FrozenBitMap | None:
    """Units whose command differs, and new units of sources that the change did not touch."""
    if not base.command_hashes or not head.command_hashes:
        return None
    found = []
    for position, unit in enumerate(head.units):
        before, after = base.command_hashes.get(unit.key), head.command_hashes.get(unit.key)
        if (before and after and before != after) or (
            unit.key not in base.positions and position not in by_files
        ):
            found.append(position)
    return FrozenBitMap(found)


def _changed_generated(base: Snapshot, head: Snapshot) -> tuple[tuple[str, ...], FrozenBitMap | None]:
    hashes = {
        path: (base.generated[path], after)
        for path, after in head.generated.items()
        if path in base.generated and path in head.units_by_file
    }
    changed = tuple(sorted(path for path, pair in hashes.items() if all(pair) and pair[0] != pair[1]))
    if not changed and not all(all(pair) for pair in hashes.values()):
        return (), None
    return changed, union([head.units_by_file[path] for path in changed])
