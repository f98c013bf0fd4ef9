"""Add the sizes and includes of the system files that a compiler's records name. No count changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from buildimpact.inputs.checkout.file_paths import lexed_on_disk
from buildimpact.inputs.checkout.system.inner_includes import inner_includes
from buildimpact.inputs.checkout.system.search import SystemSearch
from buildimpact.inputs.scan.conditions.directives import ANGLED, QUOTED
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.model.closure import UnitSets
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot, SystemCost

# A temporary header may be gone since the build. More than this share is another machine's toolchain.
_MOST_MISSING = 0.01


def with_system_includes(snapshot: Snapshot, project: Mapping[str, Lexed], folder: Path) -> Snapshot:
    """`project` holds the checkout's files, whose includes of each other the snapshot already has."""
    readers = snapshot.units_by_file
    recorded = [path for path in readers if is_system(path)]
    system = lexed_on_disk(recorded, folder)
    search = SystemSearch(system, project.values(), ignore_case=snapshot.ignore_case)
    names = {path: f"<{name}>" for path, name in search.names.items()}
    includes, lines = dict(snapshot.includes), dict(snapshot.lines)
    names_any = False
    for path, lexed in project.items():
        known = {each: snapshot.lines_of(path, each) for each in includes.get(path, ()) if each not in system}
        found: dict[str, tuple[int, ...]] = defaultdict(tuple)
        for spelling, line in _unresolved(lexed, set(chain.from_iterable(known.values()))):
            names_any |= spelling[0] == ANGLED
            for target in _targets(path, spelling, search, readers):
                found[target] += (line,)
                if spelling[0] == QUOTED and search.names.get(target) == spelling[1:]:
                    names[target] = f'"{spelling[1:]}"'
        if found:
            in_order = sorted((known | found).items(), key=lambda each: (not each[1], each[1]))
            includes[path], lines[path] = zip(*in_order, strict=True)
    named = {
        path: [target for each in lexed.spellings for target in _targets(path, each, search, readers)]
        for path, lexed in system.items()
    }
    snapshot = replace(snapshot, includes=includes, lines=lines)
    return replace(
        snapshot,
        includes=includes | inner_includes(snapshot, named, system),
        size_bytes={**snapshot.size_bytes, **{path: lexed.size_bytes for path, lexed in system.items()}},
        system_names=names,
        system_cost=_cost_known(snapshot, recorded, system) if names_any else "known",
    )


def _unresolved(lexed: Lexed, resolved_lines: set[int]) -> list[tuple[str, int]]:
    return [each for each in zip(lexed.spellings, lexed.lines, strict=True) if each[1] not in resolved_lines]


def _targets(includer: str, spelling: str, search: SystemSearch, readers: UnitSets) -> Iterator[str]:
    """There are several where units search different folders, as those of C and C++ do."""
    unserved = readers[includer]
    for path in search.candidates(includer, spelling):
        if unserved.intersect(readers[path]):
            unserved -= readers[path]
            yield path


def _cost_known(snapshot: Snapshot, recorded: list[str], system: Mapping[str, Lexed]) -> SystemCost:
    if snapshot.system_cost == "unrecorded":
        return "unrecorded"
    missing = len(recorded) - len(system)
    return "known" if missing <= _MOST_MISSING * len(recorded) else "unread"
