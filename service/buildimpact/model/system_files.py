"""A snapshot's files outside the source root: which one a name means, and the snapshot without them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from pyroaring import FrozenBitMap

from buildimpact.model.paths import is_system
from buildimpact.model.records import IncludeLine, Unit
from buildimpact.model.snapshot import Snapshot

Value = TypeVar("Value")


def bare_name(written: str) -> str:
    """`regex`, for `<regex>` or `"regex"`."""
    return written.strip().strip('<>"').strip()


def system_folders(snapshot: Snapshot) -> set[str]:
    """The folders in which compilers found system files by name."""
    return {path[: 1 - len(name)] for path, name in snapshot.system_names.items()}


def included_by_project(snapshot: Snapshot) -> Counter[str]:
    """The system files that the project's own lines name, each with the number of files that do."""
    return Counter(
        target
        for path, targets in snapshot.includes.items()
        if not is_system(path)
        for target in targets
        if is_system(target)
    )


def system_files_named(snapshot: Snapshot, written: str) -> list[str]:
    """The files that `<math.h>` may mean. C and C++ have one each; the one named most comes first."""
    wanted = bare_name(written)
    found = [path for path, name in snapshot.system_names.items() if name[1:-1] == wanted]
    named = included_by_project(snapshot) if len(found) > 1 else Counter()
    return sorted(found, key=lambda path: (-named[path], -len(path), path))


def without_system_files(snapshot: Snapshot) -> Snapshot:
    """Every unit and every pair stays."""
    if snapshot.recorded is None or not (dropped := set(filter(is_system, snapshot.recorded))):
        return snapshot

    def by_path(field: Mapping[str, Value]) -> dict[str, Value]:
        return {path: value for path, value in field.items() if path not in dropped}

    def by_line(field: Mapping[IncludeLine, FrozenBitMap]) -> dict[IncludeLine, FrozenBitMap]:
        return {at: units for at, units in field.items() if dropped.isdisjoint((at.includer, at.target))}

    def kept(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(path for path in paths if path not in dropped)

    includes = {path: left for path, targets in by_path(snapshot.includes).items() if (left := kept(targets))}
    return replace(
        snapshot,
        units=tuple(Unit(unit.key, unit.source, kept(unit.forced)) for unit in snapshot.units),
        recorded=by_path(snapshot.recorded),
        includes=includes,
        lines={
            path: tuple(snapshot.lines_of(path, target) for target in targets)
            for path, targets in includes.items()
            if path in snapshot.lines
        },
        skipped=by_line(snapshot.skipped),
        undecided=by_line(snapshot.undecided),
        size_bytes=by_path(snapshot.size_bytes),
        parse_density={},
        header_share=None,
        system_names={},
        system_cost="unrecorded",
    )
