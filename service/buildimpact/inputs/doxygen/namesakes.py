"""Doxygen binds `<string.h>` to any `string.h` that it read. The compiler's search folders tell better."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from buildimpact.inputs.compile_database import Compilation
from buildimpact.model.paths import base_name, is_system, joined, parent, suffixes
from buildimpact.model.records import Edge
from buildimpact.toolchain.command_line import Flags
from buildimpact.toolchain.standard_headers import is_standard


def settle_namesakes(
    spellings: Mapping[Edge, str], listed: Sequence[Compilation]
) -> tuple[list[Edge], set[str]]:
    """The includes that really lead to a system header, and the files for which that cannot be told."""
    commands = {each.flags for each in listed if each.flags and each.flags.text}
    by_source_name: dict[str, set[Flags]] = defaultdict(set)
    for each in listed:
        if each.flags in commands:
            by_source_name[base_name(each.source)].add(each.flags)
    mistaken, doubtful = [], set()
    for (includer, target), spelling in spellings.items():
        if spelling[0] == '"' and joined(parent(includer), spelling[1:-1]) == target:
            continue
        # A header may be read by any unit, so all commands have to agree on it.
        found = {_finds(flags, spelling, target) for flags in by_source_name[base_name(includer)] or commands}
        if found == {False}:
            mistaken.append((includer, target))
        elif found != {True}:
            doubtful.add(target)
    return mistaken, {path for path in doubtful if not is_system(path)}


def _finds(flags: Flags, spelling: str, target: str) -> bool:
    """Doxygen's paths may start at any folder, so only their ends are compared."""
    folders = (*flags.quote_dirs, *flags.include_dirs) if spelling[0] == '"' else flags.include_dirs
    return any(f"/{joined(folder, spelling[1:-1])}".endswith(f"/{target}") for folder in folders)


def possible_namesakes(includes: Mapping[str, Collection[str]]) -> set[str]:
    """For forms without spellings: the files with a system header's name that another folder includes."""
    namesakes = {
        path for path in includes if any(map(is_standard, suffixes(path)[-2:])) and not is_system(path)
    }
    return {
        target
        for includer, targets in includes.items()
        for target in namesakes.intersection(targets)
        if parent(target) != parent(includer)
    }
