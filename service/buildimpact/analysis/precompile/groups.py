"""The sets of units that could share a precompiled header, and the header that they share now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pyroaring import FrozenBitMap

from buildimpact.model.closure import UnitSets, iter_readers
from buildimpact.model.paths import base_name, is_source, is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.precompile import Excluded, Language

_LANGUAGES: dict[str, Language] = {
    "c": "C",
    "m": "OBJC",
    "mm": "OBJCXX",
    **dict.fromkeys(("C", "cc", "cp", "cpp", "cxx", "c++", "CPP", "cppm", "ixx"), "CXX"),
}
_MODULE_ENDINGS = (".cppm", ".ixx")
# The compiler reads these by itself, or only through a public header.
_INTERNAL = ("<stdc-predef.h>", "<bits/", "<__", "<gnu/")


@dataclass(frozen=True)
class Hazards:
    """What only the files' text, or another configuration, can tell. A stored commit knows none of it."""

    # Project files that define a macro which libraries test, with that macro. A precompiled header
    # comes before them, and would change their meaning.
    configuring: Mapping[str, str] = field(default_factory=dict)
    # Project headers without an include guard.
    unguarded: frozenset[str] = frozenset()
    # Project headers that test a macro which some source sets before including them.
    configured: frozenset[str] = frozenset()
    # Headers that get C linkage only from an `extern "C"` around their include.
    wrapped: frozenset[str] = frozenset()
    # For each further configuration, by target, the names of the headers that the target reads there.
    elsewhere: tuple[Mapping[str | None, frozenset[str]], ...] = ()


@dataclass(frozen=True)
class Group:
    """One target's units in one language."""

    target: str | None
    language: Language
    # The hash of the command that most of them share.
    command: str | None
    # Those that can use a precompiled header, and all of them.
    units: FrozenBitMap
    everyone: FrozenBitMap
    skipped: tuple[Excluded, ...]
    # The unit that compiles the header that they use now.
    maker: int | None


def find_groups(snapshot: Snapshot, hazards: Hazards) -> Iterator[Group]:
    makers = _makers(snapshot)
    members: dict[tuple[str | None, Language, str | None], list[int]] = defaultdict(list)
    making = set(makers.values())
    for position, unit in enumerate(snapshot.units):
        if (language := _LANGUAGES.get(unit.source.rpartition(".")[2])) and position not in making:
            target = snapshot.targets.get(unit.key)
            members[target, language, None if target else snapshot.command_hashes.get(unit.key)].append(
                position
            )
    configured = {unit: path for path in hazards.configuring for unit in snapshot.units_by_file[path]}
    for (target, language, _), positions in members.items():
        commands = {each: snapshot.command_hashes.get(snapshot.units[each].key) for each in positions}
        users = [each for each in positions if each in makers]
        [(command, _)] = Counter(commands[each] for each in users or positions).most_common(1)
        reasons = {}
        for position in positions:
            if commands[position] != command:
                reasons[position] = "It has flags of its own."
            elif snapshot.units[position].source.endswith(_MODULE_ENDINGS):
                reasons[position] = "It is a module."
            elif (path := configured.get(position)) and not users:
                reasons[position] = (
                    f"{path} defines {hazards.configuring[path]}, which a library's headers test."
                )
        skipped = (Excluded(snapshot.units[each].source, reason) for each, reason in reasons.items())
        yield Group(
            target,
            language,
            command,
            FrozenBitMap(each for each in positions if each not in reasons),
            FrozenBitMap(positions),
            tuple(dict.fromkeys(skipped)),
            makers[users[0]] if users else None,
        )


def _makers(snapshot: Snapshot) -> dict[int, int]:
    """For each unit that uses a precompiled header, the unit that compiles it."""
    compiling = defaultdict(list)
    for position, unit in enumerate(snapshot.units):
        compiling[unit.source].append(position)
    makers = {}
    for position, unit in enumerate(snapshot.units):
        found = [each for path in unit.forced if path != unit.source for each in compiling.get(path, ())]
        # Meson compiles one header once for each target.
        own = [
            each
            for each in found
            if snapshot.targets.get(snapshot.units[each].key) == snapshot.targets.get(unit.key)
        ]
        if found:
            makers[position] = (own or found)[0]
    return makers


def files_needed(snapshot: Snapshot, units: FrozenBitMap, maker: int | None) -> UnitSets:
    """For each file, those of `units` that would read it if they had no precompiled header."""
    readers = snapshot.units_by_file
    if maker is None:
        return {path: some for path, every in readers.items() if (some := every & units)}
    sources: dict[str, list[int]] = defaultdict(list)
    for position in units:
        sources[snapshot.units[position].source].append(position)
    reached = iter_readers(snapshot.includes, {path: FrozenBitMap(each) for path, each in sources.items()})
    return {path: some for path, every in reached if path in readers and (some := every & readers[path])}


def current_headers(snapshot: Snapshot, maker: int) -> list[str]:
    """The outermost files in a precompiled header. A file that only lists them is looked through."""
    unit = snapshot.units[maker]
    held = {path for path, readers in snapshot.units_by_file.items() if maker in readers}
    lists = {path for path in held if path == unit.source or path in unit.forced or _is_list(path)}
    listed = {target for path in lists for target in snapshot.includes.get(path, ())}
    inner = {target for path in held - lists for target in snapshot.includes.get(path, ()) if target != path}
    outermost = (held - lists - inner) | (listed & held - lists)
    return sorted(path for path in outermost if not snapshot.name_of(path).startswith(_INTERNAL))


def _is_list(path: str) -> bool:
    name = base_name(path).lower()
    return not is_system(path) and (
        is_source(path) or any(each in name for each in ("pch", "stdafx", "precomp"))
    )
