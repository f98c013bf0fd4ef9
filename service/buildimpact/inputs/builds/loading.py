"""Read one build folder: its records, the build graph that says which of them count, and its timings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain

from buildimpact.errors import InputError
from buildimpact.inputs.builds import directories
from buildimpact.inputs.builds.build_folder import LOG_NAME, BuildFolder
from buildimpact.inputs.builds.build_graph import Build, BuildGraph
from buildimpact.inputs.builds.cmake_folders import compiler_folder, in_target_folder
from buildimpact.inputs.builds.formats import FORMATS, depfiles, ninja_deps
from buildimpact.inputs.builds.make.cmake import cmake_graph
from buildimpact.inputs.builds.ninja.build_graph import load_manifest, ninja_graph
from buildimpact.inputs.builds.ninja.log import read_log
from buildimpact.inputs.builds.ninja.split_names import mend_split_names
from buildimpact.inputs.builds.origins.custom_commands import follow_custom_commands
from buildimpact.inputs.builds.records import Records
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import DATABASE_NAME, Compilation, list_compilations, named_paths
from buildimpact.inputs.named_files import check_lengths, check_unit_count
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.paths import base_name, common_folder, is_absolute, joined, parent


def load_build(folder: BuildFolder, options: ReadOptions, warnings: Warnings) -> Build:
    """A folder that was never built has a graph, but no records."""
    build = Build(folder, options, warnings)
    describe: Callable[[Build], None] = _describe
    for format_ in FORMATS:
        if not build.records.entries and (names := folder.record_files.get(format_.name)):
            check_unit_count(format_.count(folder.source, names), options.limits, "the input")
            build.records, describe = Records(format_.description), format_.describe or _describe
            format_.read(build, names)
    describe(build)
    return build


def _describe(build: Build) -> None:
    """Fill the build from Ninja's manifest and log, generated makefiles, or compile_commands.json."""
    folder, records, options = build.folder, build.records, build.options
    manifest = load_manifest(folder, {record.output or "" for record in records.entries}, build.warnings)
    by_ninja = any(folder.record_files.get(each.name) for each in (ninja_deps.BINARY, ninja_deps.TEXT))
    if by_ninja and manifest:
        # Other depfiles are a script's or a sub-build's, or were left by a compilation that failed.
        kept = manifest.keeps_depfiles()
        names = [
            name for name in folder.record_files.get("depfile", ()) if kept or not in_target_folder(name)
        ]
        logged = {record.output: record for record in records.entries}
        if names:
            depfiles.DEPFILES.read(build, names)
        records.entries = [each for each in records.entries if logged.get(each.output, each) is each]
    where = folder.home.rstrip("/") or "the build's records"
    own = (path for each in records.entries for path in (each.output, each.source, each.directory))
    check_lengths(chain(records.names, own), options.limits, where)
    if records.entries and not folder.marked:
        _move_home(folder, records, options.build_dir)
    database = cache(lambda: _listed(folder, options))
    stated_root, stated = directories.stated_folders(folder, manifest)
    check_lengths((stated_root, stated), options.limits, where)
    build.root = stated_root or options.root or build.root
    build.directory = directories.working_directory(build, stated, database)
    graph = ninja_graph(manifest, build) if manifest else cmake_graph(build)
    if graph is None or graph.authority != "tool" or not all(each.flags for each in graph.compilations):
        graph = _with_database(graph, database(), own=folder.find(DATABASE_NAME) is not None)
    check_lengths(named_paths(graph.compilations), options.limits, where)
    build.graph = graph
    logged_seconds = read_log(log, build.warnings) if (log := folder.find(LOG_NAME)) else {}
    build.seconds = {joined(build.directory, name): each for name, each in logged_seconds.items()}
    follow_custom_commands(build)
    if by_ninja:
        mend_split_names(build)


def _move_home(folder: BuildFolder, records: Records, build_dir: str | None) -> None:
    """Nothing marks the build folder, so take the one from which the depfiles' targets are spelled."""
    starts = {record.output_directory for record in records.entries if record.output_directory}
    starts = {"" if start == "." else start for start in starts if not is_absolute(start)}
    if any(start.startswith("..") for start in starts):
        return
    if not starts:
        names = (*folder.record_files["depfile"], *folder.record_files["cmake_lists"])
        starts = {parent(name) if (own := compiler_folder(name)) is None else own for name in names}
    home = common_folder(f"/{start}" for start in sorted(starts))[1:]
    if build_dir:
        # All compilers may have run in one subfolder of the build folder that the user named.
        above, name, _ = f"/{home}/".rpartition(f"/{base_name(build_dir)}/")
        if name or base_name(directories.folder_on_disk(folder) or "") == base_name(build_dir):
            home = (above + name).strip("/")
    if not home:
        return
    folder.home = home + "/"
    for record in records.entries:
        record.directory, record.output_directory = (
            each and f"{each}/".removeprefix(folder.home).rstrip("/")
            for each in (record.directory, record.output_directory)
        )


def _listed(folder: BuildFolder, options: ReadOptions) -> list[Compilation]:
    if member := folder.find(DATABASE_NAME):
        # CMake writes an empty list for a project that compiles nothing.
        if len(data := member.read()) < 64 and not data.strip(b"[] \r\n"):
            return []
        return list_compilations(member, folder.source, options)
    listed = list_compilations(options.units, folder.source, options) if options.units else []
    return [each for each in listed if each.flags]


def _with_database(graph: BuildGraph | None, listed: list[Compilation], *, own: bool) -> BuildGraph:
    """Add what the build tool's files omit. A list from --units gives commands, not units."""
    if graph and graph.authority == "tool":
        by_output = {each.output: each for each in listed}
        filled = [each if each.flags else by_output.get(each.output, each) for each in graph.compilations]
        return replace(graph, compilations=filled)
    if graph and not listed:
        return graph
    return BuildGraph(listed, "database" if own and listed else "none", graph.steps if graph else None)


def nothing_built(folder: BuildFolder) -> InputError:
    where = folder.home.rstrip("/") or "the input"
    if folder.record_files.get("clang_scan"):
        hint = "Fix the errors that clang-scan-deps printed."
        return InputError(f"{where}: no unit was scanned", hint=hint)
    return InputError(
        f"{where} holds no record of a C or C++ compilation",
        hint="Build first, or pass --preprocess on the machine that configured the build. "
        "With Ninja, include the hidden .ninja_deps; with plain Make, compile with -MD.",
    )
