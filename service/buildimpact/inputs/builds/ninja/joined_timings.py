"""Join the durations in a .ninja_log to a snapshot that was made without compiler records."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from buildimpact.inputs.builds.build_folder import LOG_NAME, BuildFolder
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.directories import stated_folders
from buildimpact.inputs.builds.ninja.build_graph import load_manifest, ninja_graph
from buildimpact.inputs.builds.ninja.log import read_log
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import DATABASE_NAME, Compilation, is_compilation, list_compilations
from buildimpact.inputs.layout import CMAKE_OBJECT, UNKNOWN_BUILD
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.paths import base_name, is_source, joined, suffixes
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.source import Source

# A timed compilation: its output as logged, its source or the end of that path, and its seconds.
_Timed = tuple[str, str, float]


def join_timings(snapshot: Snapshot, source: Source, options: ReadOptions) -> Snapshot:
    logs = [name for name in source if name.endswith(LOG_NAME) and "CMakeFiles/" not in name]
    if not logs:
        return snapshot
    # FetchContent and ExternalProject leave logs of their own below the build's.
    name = min(logs, key=lambda each: (each.count("/"), each))
    warnings = Warnings()
    logged = {joined(None, output): each for output, each in read_log(source[name], warnings).items()}
    folder = BuildFolder(source, name.removesuffix(base_name(name)), marked=True, alone=True)
    compilations = _compilations(folder, logged, options, warnings)
    timed = _by_compilations(logged, compilations) if compilations else _by_object_names(logged)
    seconds = _by_unit(snapshot, timed)
    if logged and not seconds:
        warnings.add("timings_unmatched", source[name].label)
    return replace(
        snapshot, seconds={**snapshot.seconds, **seconds}, warnings=snapshot.warnings + warnings.notices()
    )


def _compilations(
    folder: BuildFolder, logged: Mapping[str, float], options: ReadOptions, warnings: Warnings
) -> list[Compilation]:
    if manifest := load_manifest(folder, logged, warnings):
        build_dir = stated_folders(folder, manifest)[1] or UNKNOWN_BUILD
        return ninja_graph(manifest, Build(folder, options, warnings, directory=build_dir)).compilations
    member = folder.find(DATABASE_NAME) or options.units
    listed = list_compilations(member, folder.source, options) if member else []
    return [each for each in listed if each.output]


def _by_compilations(logged: Mapping[str, float], compilations: Iterable[Compilation]) -> list[_Timed]:
    timed = []
    for each in compilations:
        if output := next((name for name in suffixes(each.output or "") if name in logged), None):
            timed.append((output, each.source, logged[output]))
    return timed


def _by_object_names(logged: Mapping[str, float]) -> list[_Timed]:
    """CMake's `dir/CMakeFiles/t.dir/src/a.cpp.o` compiles `dir/src/a.cpp`; others tell only a name."""
    timed = []
    for output, seconds in logged.items():
        if is_compilation("", output):
            stem = output.rpartition(".")[0]
            if match := CMAKE_OBJECT.search(stem):
                stem = joined(stem[: match.start()], stem[match.end() :].replace("__/", "../"))
            timed.append((output, stem, seconds))
    return timed


def _by_unit(snapshot: Snapshot, timed: list[_Timed]) -> dict[str, float]:
    """Match by key, else by the longest ending that a timed source shares with exactly one unit's."""

    def plain(path: str) -> str:
        return (path.lower() if snapshot.ignore_case else path).replace(" ", "_")

    seconds = {output: each for output, _, each in timed if output in snapshot.positions}
    keys: dict[str, list[str]] = defaultdict(list)
    for unit in snapshot.units:
        if unit.key not in seconds:
            keys[unit.source].append(unit.key)
    endings: dict[str, set[str]] = defaultdict(set)
    for path in {unit.source for unit in snapshot.units}:
        for ending in suffixes(plain(path)):
            endings[ending].add(path)
            # Some builds call the object of `a.cpp` just `a.o`.
            endings[ending.rpartition(".")[0] if is_source(ending) else ending].add(path)
    claims: dict[str, list[tuple[int, str, float]]] = defaultdict(list)
    for output, timed_source, each in sorted(timed):
        ending = next((name for name in suffixes(plain(timed_source)) if name in endings), "")
        if ending and len(endings[ending]) == 1 and output not in seconds:
            claims[min(endings[ending])].append((ending.count("/"), timed_source, each))
    for path, claimed in claims.items():
        longest = max(depth for depth, _, _ in claimed)
        best = [(timed_source, each) for depth, timed_source, each in claimed if depth == longest]
        if len({timed_source for timed_source, _ in best}) == 1:
            seconds.update(zip(keys[path], (each for _, each in best), strict=False))
    return seconds
