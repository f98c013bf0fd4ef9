"""A snapshot with other units or under other paths, with every field kept in step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import msgspec
from pyroaring import FrozenBitMap

from buildimpact.model.reach import Reach
from buildimpact.model.records import IncludeLine, Step, Unit
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.snapshot import Snapshot

Key = TypeVar("Key")
Value = TypeVar("Value")


def with_units(snapshot: Snapshot, units: tuple[Unit, ...], renumber: Renumbering) -> Snapshot:
    """`renumber` leads from the snapshot's positions to those in `units`. Units that it lacks are dropped."""
    dropped = snapshot.positions.keys() - {unit.key for unit in units}

    def renumbered(sets: Mapping[Key, FrozenBitMap]) -> dict[Key, FrozenBitMap]:
        return {key: each for key, each in renumber.each(sets).items() if each}

    def kept(by_key: Mapping[str, Value]) -> dict[str, Value]:
        return {key: value for key, value in by_key.items() if key not in dropped}

    return replace(
        snapshot,
        units=units,
        recorded=renumbered(snapshot.units_by_file),
        skipped=renumbered(snapshot.skipped),
        undecided=renumbered(snapshot.undecided),
        seconds=kept(snapshot.seconds),
        command_hashes=kept(snapshot.command_hashes),
        targets=kept(snapshot.targets),
        doubts=kept(snapshot.doubts),
    )


def with_paths(snapshot: Snapshot, moves: Mapping[str, str]) -> Snapshot:
    """`moves` leads from old paths to new ones, and joins no two files.

    Units keep their positions. One that is known by its source gets a new key with it.
    """
    if not moves:
        return snapshot

    def move(path: str) -> str:
        return moves.get(path, path)

    def move_all(paths: tuple[str, ...]) -> tuple[str, ...]:
        return paths if moves.keys().isdisjoint(paths) else tuple(map(move, paths))

    def by_path(field: Mapping[str, Value]) -> dict[str, Value]:
        return {move(path): value for path, value in field.items()}

    def by_key(field: Mapping[str, Value]) -> dict[str, Value]:
        return {keys.get(key, key): value for key, value in field.items()}

    def by_line(field: Mapping[IncludeLine, Value]) -> dict[IncludeLine, Value]:
        return {IncludeLine(move(at.includer), move(at.target), at.line): each for at, each in field.items()}

    keys = {
        unit.key: move(unit.source) + unit.key[len(unit.source) :]
        for unit in snapshot.units
        if unit.key == unit.source or unit.key.startswith(unit.source + "#")
    }
    units = tuple(
        Unit(keys.get(unit.key, unit.key), move(unit.source), move_all(unit.forced))
        for unit in snapshot.units
    )
    includes = {move(path): move_all(targets) for path, targets in snapshot.includes.items()}
    units_by_file = by_path(snapshot.units_by_file)
    return replace(
        snapshot,
        units=units,
        recorded=None if snapshot.recorded is None else units_by_file,
        includes=includes,
        lines=by_path(snapshot.lines),
        skipped=by_line(snapshot.skipped),
        undecided=by_line(snapshot.undecided),
        inactive={move(path): move_all(targets) for path, targets in snapshot.inactive.items()},
        size_bytes=by_path(snapshot.size_bytes),
        parse_density=by_path(snapshot.parse_density),
        system_names=by_path(snapshot.system_names),
        seconds=by_key(snapshot.seconds),
        command_hashes=by_key(snapshot.command_hashes),
        generated=by_path(snapshot.generated),
        steps={
            key: Step(step.kind, move_all(step.inputs), move_all(step.outputs))
            for key, step in snapshot.steps.items()
        },
        targets=by_key(snapshot.targets),
        tests={
            name: msgspec.structs.replace(test, needs=move_all(test.needs))
            for name, test in snapshot.tests.items()
        },
        doubts=by_key(snapshot.doubts),
        probes=by_path(snapshot.probes),
        partial_paths=snapshot.partial_paths.difference(moves),
        known_reach=Reach(units, includes, units_by_file=units_by_file),
    )


def without_unfollowed_includes(snapshot: Snapshot) -> Snapshot:
    """Drop the includes that every unit skips, as those are dropped whose target no unit reads."""
    dropped = {edge for edge in snapshot.reach.not_following if not snapshot.followers(*edge)}
    if not dropped:
        return snapshot
    includes, lines = dict(snapshot.includes), dict(snapshot.lines)
    for path in {path for path, _ in dropped}:
        kept = [
            each
            for each in zip(includes.pop(path), lines.pop(path), strict=True)
            if (path, each[0]) not in dropped
        ]
        if kept:
            includes[path], lines[path] = zip(*kept, strict=True)
    skipped = {at: units for at, units in snapshot.skipped.items() if at[:2] not in dropped}
    return replace(snapshot, includes=includes, lines=lines, skipped=skipped)


def with_every_branch(snapshot: Snapshot) -> Snapshot:
    """A scan as if every condition held for every unit: never too few readers, if one was judged wrongly."""
    if snapshot.basis != "scan":
        return snapshot
    includes = {
        path: snapshot.includes.get(path, ()) + snapshot.inactive.get(path, ())
        for path in snapshot.includes.keys() | snapshot.inactive.keys()
    }
    return replace(
        snapshot, includes=includes, recorded=None, lines={}, skipped={}, undecided={}, inactive={}
    )
