"""Two snapshots on one toolchain, so that a new compiler or library is not blamed on a commit's lines."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from pyroaring import FrozenBitMap

from buildimpact.analysis.compare.alignment import match_units, usable_renames
from buildimpact.analysis.cost.partial_cost import partial_cost
from buildimpact.model.closure import NO_UNITS, readers_through
from buildimpact.model.paths import is_system
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.rewriting import with_paths
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import without_system_files
from buildimpact.schemas.report import Notice, examples

TOOLCHAIN_CHANGED = "toolchain_changed"


class Sides(NamedTuple):
    base: Snapshot
    head: Snapshot
    toolchain_changed: bool = False
    warnings: tuple[Notice, ...] = ()


def on_one_toolchain(base: Snapshot, head: Snapshot) -> Sides:
    """The base as the head's toolchain would have built it. If one side lacks system files, both do."""
    if base.system_cost != head.system_cost:
        lacking = partial_cost(head) or partial_cost(base, "The base's costs")
        return Sides(without_system_files(base), without_system_files(head), warnings=tuple(lacking))
    if head.system_cost != "known":
        return Sides(base, head, warnings=tuple(partial_cost(head)))
    moves = usable_renames(base, _moved_files(base, head))
    resized = sorted(
        (path, size, now)
        for path, size in base.size_bytes.items()
        if is_system(path) and (now := head.size_bytes.get(moves.get(path, path), size)) != size
    )
    if not moves and not resized:
        return Sides(base, head)
    rebased = _with_system_files_of(with_paths(base, moves), head)
    if not resized:
        return Sides(rebased, head)
    resized.sort(key=lambda each: -abs(each[2] - each[1]))
    names = examples([base.name_of(path) for path, *_ in resized])
    message = (
        f"The compiler or an installed library is not the base's: system headers differ ({len(resized):,}), "
        f"such as {names}. No include is blamed for that, and new includes are priced with the new headers."
    )
    return Sides(rebased, head, True, (Notice(TOOLCHAIN_CHANGED, message),))


def _moved_files(base: Snapshot, head: Snapshot) -> dict[str, str]:
    """The system files that have another path under the same name, as from c++/12 to c++/13."""
    gone, new = _by_name(base, head), _by_name(head, base)
    return {
        old: path
        for name in gone.keys() & new.keys()
        for old, path in zip(gone[name], new[name], strict=False)
    }


def _by_name(snapshot: Snapshot, other: Snapshot) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in sorted(
        snapshot.system_names.keys() - other.units_by_file.keys(), key=lambda each: (len(each), each)
    ):
        found[snapshot.system_names[path][1:-1]].append(path)
    return found


def _with_system_files_of(base: Snapshot, head: Snapshot) -> Snapshot:
    """The base's own includes, leading into the head's system files."""
    now = head.units_by_file
    shared = set(filter(is_system, now))
    includes = {**base.includes, **{path: head.includes.get(path, ()) for path in shared}}
    to_base = Renumbering({new: old for old, new in match_units(base, head).items()})

    def followers(includer: str, target: str) -> FrozenBitMap | None:
        if includer not in shared:
            return base.reach.let_through(includer, target)
        return None if now[includer] <= now.get(target, NO_UNITS) else to_base(now.get(target, NO_UNITS))

    reached = readers_through(includes, base.entries, followers)
    recorded = {path: units for path, units in base.units_by_file.items() if not is_system(path)}
    recorded |= {path: units for path, units in reached.items() if units and is_system(path)}
    return replace(
        base,
        recorded=recorded,
        includes=includes,
        size_bytes={**base.size_bytes, **{path: head.size_bytes.get(path, 0) for path in shared}},
        parse_density={**base.parse_density, **head.parse_density},
        system_names={**base.system_names, **head.system_names},
    )
