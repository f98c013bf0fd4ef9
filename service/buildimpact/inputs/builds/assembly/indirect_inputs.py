"""What a unit depends on without listing it: the contents of a precompiled header, and the inputs of
whatever generates a file that it reads."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from pyroaring import BitMap, FrozenBitMap

from buildimpact.inputs.builds.assembly.units import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.cmake_folders import TARGET_FOLDER
from buildimpact.inputs.builds.records import Ids
from buildimpact.inputs.compile_database import OBJECT_ENDINGS, PCH_ENDINGS
from buildimpact.model.closure import iter_readers, reached_from
from buildimpact.model.paths import base_name, is_windows, joined, parent

_MODULE_SOURCES = (".cppm", ".ixx", ".cxxm", ".ccm")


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
    planned = {name for step in build.graph.steps or () for name in step.inputs} if makers else set()
    for maker in sorted(set(makers.values()) - set(used.values())):
        if ".gch" in (units[maker].output or "") and units[maker].output not in planned:
            used = _guess_users(units, maker, build) | used
    return used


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


def hidden_inputs(
    units: Sequence[BuiltUnit],
    build: Build,
    pch_makers: dict[int, int],
    paths: list[str],
    listed: dict[int, FrozenBitMap],
) -> dict[str, FrozenBitMap]:
    """Further files, by absolute path, with the units that they rebuild.

    `paths` are the records' names, made absolute; `listed` holds the units that list each, by position.
    """
    graph = _inputs_by_output(build)
    sources = {unit.output: unit.source for unit in units}
    recorded: dict[str | None, Ids] = {each.output: each.inputs for each in build.records.entries}
    users: dict[str, BitMap] = defaultdict(BitMap)
    for position, unit in enumerate(units):
        for path in graph.get(unit.output or "", ()):
            users[path].add(position)
        if unit.source in graph:
            users[unit.source].add(position)
    for position, maker in pch_makers.items():
        name = units[maker].output or f"{units[maker].source}.pch"
        users[name].add(position)
        sources[name], recorded[name] = units[maker].source, units[maker].inputs
    for at, readers in listed.items():
        if paths[at] in graph:
            users[paths[at]] |= readers
    steps: dict[str, tuple[str, ...]] = {}
    read: set[str] = set()

    def inputs_of(path: str) -> tuple[str, ...]:
        own = [paths[at] for at in recorded[path].tolist()] if path in recorded else []
        if path in sources:
            own.append(sources[path])
            read.update(own)
        steps[path] = tuple({*own, *graph.get(path, ())})
        return steps[path]

    reached_from(users, inputs_of)
    rebuilt = iter_readers(steps, {path: FrozenBitMap(each) for path, each in users.items()})
    # Of what the build writes, only the files that a compiler reads are of interest: not tools or objects.
    return {
        path: readers
        for path, readers in sorted(rebuilt, key=itemgetter(0))
        if (path in read or path not in graph) and path not in sources and not path.endswith(OBJECT_ENDINGS)
    }


def _inputs_by_output(build: Build) -> dict[str, list[str]]:
    """For each file that the build writes, the files whose change makes it write that again."""
    graph = {}
    for step in build.graph.steps or ():
        first, *further = step.outputs
        graph[first] = [] if step.kind in ("symbols", "configure") else step.inputs
        for output in further:
            graph[output] = [first]
    return graph


def check_modules(units: Sequence[BuiltUnit], build: Build) -> None:
    """Importers' records omit what a module's interface reads. MSVC's JSON and Ninja's dyndep files tell."""
    interfaces = [unit.source for unit in units if unit.source.endswith(_MODULE_SOURCES)]
    followed = (path.endswith((".pcm", ".gcm", ".ifc")) for path in build.graph.producers)
    if interfaces and not build.folder.record_files.get("msvc") and not any(followed):
        build.warnings.add("modules_not_followed", *interfaces)
