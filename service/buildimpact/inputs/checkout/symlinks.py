"""Resolve a checkout's symbolic links. A snapshot knows each file by its real path only."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from pyroaring import FrozenBitMap

from buildimpact.model.paths import below, clean, contains, is_system
from buildimpact.model.records import Unit
from buildimpact.model.snapshot import Snapshot


def through_links(snapshot: Snapshot, tree: Path) -> Snapshot | None:
    """A compiler's snapshot with one name for each file of `tree`, and no includes. None if it has that."""
    if snapshot.basis != "compiler":
        return None
    top, real_folder = clean(os.path.realpath(tree)), cache(os.path.realpath)
    moves = {}
    for path in snapshot.units_by_file.keys() - snapshot.generated.keys():
        if not is_system(path) and "\0" not in path:
            folder, _, name = f"{top}/{path}".rpartition("/")
            real = os.path.join(real_folder(folder), name)
            inside = below(top, clean(os.path.realpath(real) if os.path.islink(real) else real))
            if inside and inside != path:
                moves[path] = inside
    if not moves:
        return None

    def move(path: str) -> str:
        return moves.get(path, path)

    recorded: dict[str, FrozenBitMap] = {}
    for path, readers in snapshot.units_by_file.items():
        recorded[move(path)] = recorded.get(move(path), FrozenBitMap()) | readers
    return replace(
        snapshot,
        units=tuple(
            Unit(unit.key, move(unit.source), tuple(map(move, unit.forced))) for unit in snapshot.units
        ),
        recorded=recorded,
        include_kind="none",
        includes={},
        lines={},
        size_bytes={},
    )


def behind_links(changed: Sequence[str], tree: Path | None, snapshot: Snapshot) -> list[str]:
    """The further files that a change touches by pointing a link at them, or at their folder."""
    if tree is None:
        return []
    top = clean(os.path.realpath(tree))
    links = (link for path in changed if "\0" not in path and os.path.islink(link := f"{top}/{path}"))
    targets = [inside for link in links if (inside := below(top, clean(os.path.realpath(link))))]
    files = snapshot.units_by_file.keys() - set(changed) if targets else ()
    return sorted(path for path in files if any(contains(target, path) for target in targets))
