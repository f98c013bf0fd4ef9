"""Which units use which precompiled header. With gcc, a user's record omits all that the header reads."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.cmake_folders import TARGET_FOLDER, in_target_folder
from buildimpact.inputs.compile_database import PCH_ENDINGS
from buildimpact.model.paths import base_name, is_windows, joined, parent

_FIRST_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<]([^">\n]++)', re.MULTILINE)


def precompiled_headers(units: Sequence[BuiltUnit], build: Build) -> dict[int, int]:
    """For each unit that uses a precompiled header, the unit that makes it; both by position."""
    fold = str.lower if is_windows(build.directory) else str
    makers = {}
    for position, unit in enumerate(units):
        if made := (unit.flags and unit.flags.makes_pch) or _pch_output(unit.output):
            makers[fold(made)] = position
    used: dict[int, int] = {}
    unmade = set()
    by_flags: dict[object, int | None] = {}
    for position, unit in enumerate(units):
        if unit.record and unit.record.pch:
            maker = makers.get(fold(joined(unit.directory, unit.record.pch)))
            if maker is None:
                unmade.add(unit.record.pch)
        elif makers:
            if unit.flags not in by_flags:
                found = (makers.get(fold(path)) for path in _pch_candidates(unit))
                by_flags[unit.flags] = next((each for each in found if each is not None), None)
            maker = by_flags[unit.flags]
        else:
            continue
        if maker is not None and not _pch_output(unit.output) and maker != position:
            used[position] = maker
    build.warnings.add("pch_users_unknown", *unmade)
    build.warnings.add("pch_users_unknown", *_without_makers(units, used, build))
    planned = {name for step in build.graph.known_steps for name in step.inputs} if makers else set()
    for maker in sorted(set(makers.values())):
        if ".gch" in (units[maker].output or "") and units[maker].output not in planned:
            used = _further_users(units, maker, used, build) | used
    return used


def _without_makers(units: Sequence[BuiltUnit], used: dict[int, int], build: Build) -> Iterator[str]:
    """gcc's precompiled headers that commands pick up, and whose own compilation left no record."""
    others = (unit for at, unit in enumerate(units) if at not in used and unit.record)
    for unit in {unit.flags: unit for unit in others if not _pch_output(unit.output)}.values():
        for path in _pch_candidates(unit):
            if path.endswith(".gch") and build.exists(path):
                listed = map(base_name, build.records.named(unit.inputs))
                if base_name(path).removesuffix(".gch") not in listed:
                    yield path


def _further_users(
    units: Sequence[BuiltUnit], maker: int, used: dict[int, int], build: Build
) -> dict[int, int]:
    """The users of one of gcc's precompiled headers that no command or rule names."""
    made = units[maker]
    found = {}
    if not in_target_folder(made.output) and any(unit.flags for unit in units):
        others = [
            at
            for at, unit in enumerate(units)
            if at not in used and unit.record and not _pch_output(unit.output)
        ]
        # gcc takes it in place of a source's first include, without any flag.
        firsts = {at: _FIRST_INCLUDE.search(build.text_at(units[at].source) or "") for at in others}
        header = base_name(made.source)
        found = {at: maker for at, first in firsts.items() if first and base_name(first[1]) == header}
        if any(units[at].flags is None for at in others if at not in found):
            build.warnings.add("pch_users_unknown", made.output or "")
    return found or ({} if maker in used.values() else _guess_users(units, maker, build))


def _pch_output(output: str | None) -> str | None:
    if output and (output.endswith(PCH_ENDINGS) or ".gch/" in output):
        return output if output.endswith(PCH_ENDINGS) else parent(output)
    return None


def _pch_candidates(unit: BuiltUnit) -> list[str]:
    if not unit.flags:
        return []
    if unit.flags.uses_pch:
        return [unit.flags.uses_pch]
    return [
        path + ending
        for name in unit.flags.forced
        for path in search_path(unit, name)
        for ending in PCH_ENDINGS
    ]


def search_path(unit: BuiltUnit, name: str) -> list[str]:
    """Where the compiler looks for a forced include."""
    folders = (*unit.flags.quote_dirs, *unit.flags.include_dirs) if unit.flags else ()
    return list(dict.fromkeys(joined(folder, name) for folder in (unit.directory, *folders)))


def _guess_users(units: Sequence[BuiltUnit], maker: int, build: Build) -> dict[int, int]:
    """CMake and Meson keep a precompiled header in the folder of the target that uses it."""
    made = units[maker]
    output = made.output or ""
    target = parent(output)
    if made.flags is None and re.search(rf"(?:{TARGET_FOLDER}(?:/\w+)?|\.p)$", target):
        for_c = base_name(output).startswith("cmake_pch.h.") if "cmake_pch" in output else None
        build.warnings.add("pch_users_guessed", output)
        return {
            position: maker
            for position, unit in enumerate(units)
            if (unit.output or "").startswith(target + "/")
            and not _pch_output(unit.output)
            and for_c in (None, unit.source.endswith(".c"))
        }
    # With -fpch-deps, or where gcc refused it, units list the header themselves.
    header = made.inputs[:1]
    if not any(unit is not made and np.isin(header, unit.inputs).any() for unit in units):
        build.warnings.add("pch_users_unknown", output)
    return {}
