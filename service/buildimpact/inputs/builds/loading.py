"""Read one build folder: its records, the plan that says which of them count, and its log."""

from dataclasses import dataclass
from functools import cache
from itertools import chain

from buildimpact.errors import InputError
from buildimpact.inputs.builds import directories
from buildimpact.inputs.builds.build_graph import BuildGraph
from buildimpact.inputs.builds.discovery import LOG_NAME, Folder, Format
from buildimpact.inputs.builds.formats import depfiles, json_records, ninja_deps
from buildimpact.inputs.builds.make.build_graph import cmake_graph
from buildimpact.inputs.builds.ninja.build_graph import load_manifest, missing_edges, ninja_graph
from buildimpact.inputs.builds.ninja.log import read_log
from buildimpact.inputs.builds.ninja.manifest import Manifest
from buildimpact.inputs.builds.records import Records
from buildimpact.inputs.builds.warnings import Findings
from buildimpact.inputs.compile_database import DATABASE_NAME, Compilation, list_compilations, named_paths
from buildimpact.inputs.named_files import NamedFiles, check_lengths
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.paths import base_name, common_folder, is_absolute, joined, parent

_DESCRIPTIONS: dict[Format, str] = {
    "ninja": "Ninja's dependency log",
    "ninja_text": "the output of ninja -t deps",
    "scan_json": "clang-scan-deps",
    "scan_rules": "Make rules",
    "msvc": "MSVC's /sourceDependencies",
    "kbuild": "Kbuild's .cmd files",
    "depfile": "depfiles",
    "merged": "CMake's dependency lists",
}


@dataclass
class Build:
    folder: Folder
    # Where the folder's home lay, and so where relative paths start. Absolute, but perhaps a stand-in.
    directory: str
    # The folder that the build writes to.
    build_dir: str
    # As the build tool or the user states it.
    root: str | None
    records: Records
    graph: BuildGraph
    # By absolute output.
    seconds: dict[str, float]
    described: str


def load_build(
    folder: Folder, options: ReadOptions, root: str | None, build_dir: str | None, findings: Findings
) -> Build:
    """`root` and `build_dir` are what the user gave."""
    records = _ninja_records(folder, findings)
    manifest = load_manifest(folder, {step.output or "" for step in records.steps}, findings)
    _add_other_records(folder, records, manifest, findings)
    where = folder.home.rstrip("/") or "the build's records"
    own = (path for step in records.steps for path in (step.output, step.source, step.directory))
    check_lengths(chain(records.names, own), options.limits, where)
    if not folder.marked:
        _move_home(folder, records, build_dir)

    @cache
    def database() -> list[Compilation]:
        return _listed(folder, options)

    stated_root, stated = directories.stated_folders(folder, manifest)
    check_lengths((stated_root, stated), options.limits, where)
    directory = stated or build_dir or directories.folder_of_database(database(), records)
    directory = directory or directories.guessed_folder(folder, records, root, local=options.local)
    if not folder.marked and build_dir and directories.ran_in_root(records, root, build_dir):
        directory = root or parent(build_dir)
    files = NamedFiles(folder.source, local=options.local)
    plan = (
        ninja_graph(manifest, folder, directory, files) if manifest else cmake_graph(folder, directory, files)
    )
    if manifest:
        findings.add("manifest_partial", *missing_edges(manifest))
    if plan is None or plan.authority != "tool" or not all(each.flags for each in plan.compilations):
        plan = _with_database(plan, database(), own=folder.find(DATABASE_NAME) is not None)
    check_lengths(named_paths(plan.compilations), options.limits, where)
    log = folder.find(LOG_NAME)
    seconds = {joined(directory, name): each for name, each in read_log(log, findings).items()} if log else {}
    described = next((text for format_, text in _DESCRIPTIONS.items() if folder.records.get(format_)), "")
    return Build(
        folder, directory, build_dir or directory, stated_root or root, records, plan, seconds, described
    )


def _ninja_records(folder: Folder, findings: Findings) -> Records:
    if binaries := folder.records.get("ninja"):
        return ninja_deps.read_binary(folder.source[binaries[0]], findings)
    records = Records()
    for name in folder.records.get("ninja_text", ()):
        ninja_deps.read_text(folder.source[name], records, findings)
    return records


def _add_other_records(
    folder: Folder, records: Records, manifest: Manifest | None, findings: Findings
) -> None:
    if records.steps:
        # Ninja deletes the depfiles that it absorbs; a rule without `deps` keeps them.
        if manifest and any(
            "depfile" in rule and "deps" not in rule for rule in manifest.scope.rules.values()
        ):
            absorbed = {step.output: step for step in records.steps}
            records.steps = []
            depfiles.read_depfiles(folder, records, findings)
            records.steps = [
                *absorbed.values(),
                *(each for each in records.steps if each.output not in absorbed),
            ]
        return
    for name in folder.records.get("scan_json", ()):
        json_records.read_scan(folder.source[name], records, findings)
    for name in folder.records.get("scan_rules", ()) if not records.steps else ():
        depfiles.read_rules(folder.source[name], records, findings)
    if not records.steps:
        json_records.read_msvc(
            [folder.source[name] for name in folder.records.get("msvc", ())], records, findings
        )
    if not records.steps:
        depfiles.read_kbuild(folder, records)
    if not records.steps:
        depfiles.read_depfiles(folder, records, findings)
        depfiles.read_merged(folder, records, findings)


def _move_home(folder: Folder, records: Records, build_dir: str | None) -> None:
    """Nothing marks the build folder, so take the one from which the depfiles' targets are spelled."""
    starts = {step.output_directory for step in records.steps if step.output_directory}
    starts = {"" if start == "." else start for start in starts if not is_absolute(start)}
    if any(start.startswith("..") for start in starts):
        return
    if not starts:
        starts = {parent(name) for name in (*folder.records["depfile"], *folder.records["merged"])}
        starts = {f"/{start}".partition("/CMakeFiles/")[0][1:] for start in starts}
    home = common_folder(f"/{start}" for start in sorted(starts))[1:]
    if build_dir:
        # All compilers may have run in one subfolder of the build folder that the user named.
        above, name, _ = f"/{home}/".rpartition(f"/{base_name(build_dir)}/")
        if name or base_name(directories.folder_on_disk(folder) or "") == base_name(build_dir):
            home = (above + name).strip("/")
    if not home:
        return
    folder.home = home + "/"
    for step in records.steps:
        step.directory, step.output_directory = (
            each and f"{each}/".removeprefix(folder.home).rstrip("/")
            for each in (step.directory, step.output_directory)
        )


def _listed(folder: Folder, options: ReadOptions) -> list[Compilation]:
    if member := folder.find(DATABASE_NAME):
        # CMake writes an empty list for a project that compiles nothing.
        if len(data := member.read()) < 64 and not data.strip(b"[] \r\n"):
            return []
        return list_compilations(member, folder.source, options)
    listed = list_compilations(options.units, folder.source, options) if options.units else []
    return [each for each in listed if each.flags]


def _with_database(plan: BuildGraph | None, listed: list[Compilation], *, own: bool) -> BuildGraph:
    """Fill what the build tool's files leave open. A list from --units only lends its commands."""
    if plan and plan.authority == "tool":
        by_output = {each.output: each for each in listed}
        plan.compilations = [
            each if each.flags else by_output.get(each.output, each) for each in plan.compilations
        ]
        return plan
    if plan and not listed:
        return plan
    return BuildGraph(
        listed, inputs=plan.inputs if plan else None, authority="database" if own and listed else "none"
    )


def nothing_built(folder: Folder) -> InputError:
    where = folder.home.rstrip("/") or "the input"
    if folder.records.get("scan_json"):
        return InputError(
            f"{where}: no unit was scanned", hint="Fix the errors that clang-scan-deps printed."
        )
    return InputError(
        f"{where} holds no record of a C or C++ compilation",
        hint="Build first. With Ninja, include the hidden .ninja_deps; with plain Make, compile with -MD.",
    )
