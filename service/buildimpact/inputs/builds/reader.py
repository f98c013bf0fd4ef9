"""Make one snapshot of the build folders in a source."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pyroaring import BitMap, FrozenBitMap

from buildimpact.errors import InputError
from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit, names_read
from buildimpact.inputs.builds.assembly.doubts import with_general_doubt
from buildimpact.inputs.builds.assembly.snapshot import snapshot_of
from buildimpact.inputs.builds.assembly.units import find_units
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.discovery import configured_folders, find_folders, idle_folders
from buildimpact.inputs.builds.loading import load_build, nothing_built
from buildimpact.inputs.builds.ninja.split_names import FRAGMENT
from buildimpact.inputs.builds.origins.sub_builds import check_external_projects, runs
from buildimpact.inputs.builds.origins.tracing import with_origins
from buildimpact.inputs.builds.preprocessed import preprocessed_records
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import no_commands
from buildimpact.inputs.layout import (
    INSTALLED,
    OUTSIDE_BUILD,
    UNKNOWN_ROOT,
    Layout,
    find_layout,
    given_folder,
)
from buildimpact.inputs.options import BuildTimes, ReadOptions, ReadResult
from buildimpact.model.paths import base_name, common_folder, contains, is_absolute, is_system, joined, parent
from buildimpact.model.records import Unit, numbered
from buildimpact.model.registered_test import joined_tests
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.source import Source
from buildimpact.toolchain.standard_headers import is_standard

_NO_SYSTEM_FILES = ("-MMD", "-Wp,-MMD", "--write-user-dependencies")


def read_builds(source: Source, options: ReadOptions) -> ReadResult:
    warnings = Warnings()
    builds, idle = _load_builds(source, options, warnings)
    layout = _layout(builds, options)
    first = builds[0][0]

    def place_of(build: Build) -> tuple[Layout, str]:
        """A build inside the first is one of its steps; one beside it has a build folder of its own."""
        if contains(first.build_dir, build.build_dir):
            return layout, ""
        prefix = (build.folder.home or base_name(build.build_dir)).rstrip("/") + "/"
        return replace(layout, build_dir=build.build_dir), prefix

    joint = _joined([snapshot_of(build, units, *place_of(build)) for build, units in builds])
    counted = [build for build, _ in builds]
    for build in counted:
        if build is first or not contains(first.build_dir, build.build_dir):
            inside = (each for each in (*counted, *idle) if contains(build.build_dir, each.build_dir))
            joint = with_origins(
                joint, [build, *(each for each in inside if each is not build)], *place_of(build)
            )
        check_external_projects(build, [unit for _, units in builds for unit in units])
    separate = [build for build in counted if not any(runs(outer, build) for outer in counted)]
    if len(separate) > 1:
        warnings.add("several_builds", *(build.folder.home.rstrip("/") or "." for build in separate))
    _check_root(joint, layout, warnings)
    snapshot = replace(
        joint,
        root_guessed=layout.guessed,
        complete=warnings.complete,
        warnings=warnings.notices(),
        doubts=with_general_doubt(joint.doubts, warnings),
        system_cost="unread" if _names_system_files(joint, builds, options) else "unrecorded",
        system_ranked=options.system_files,
    )
    total = len(snapshot.units)
    description = next(build.records.description for build, units in builds if units)
    found = f"{total:,} compilation{'s' * (total != 1)} in {description}"
    flags = {key: each for build, _ in reversed(builds) for key, each in build.flags.items()}
    root = None if layout.root == UNKNOWN_ROOT else layout.root
    return ReadResult(snapshot, found, root, first.build_dir, flags, _times(counted))


def _times(builds: Sequence[Build]) -> BuildTimes:
    return BuildTimes(
        {key: when for build in builds for key, when in build.times.compiled.items()},
        max(build.times.configured for build in builds),
        lambda: {key for build in builds for key in build.times.optional()},
    )


def _load_builds(
    source: Source, options: ReadOptions, warnings: Warnings
) -> tuple[list[tuple[Build, list[BuiltUnit]]], list[Build]]:
    """The builds that count, outermost first; and those that compiled nothing, but may copy files."""
    root, build_dir = given_folder(options.root, options), given_folder(options.build_dir, options)
    if root and not is_absolute(root):
        raise InputError(
            f"the root {root!r} is not an absolute path", hint="Give it as the build spelled it."
        )
    if build_dir and not is_absolute(build_dir):
        build_dir = joined(root or UNKNOWN_ROOT, build_dir)
    folders = configured_folders(source) if options.preprocess else find_folders(source)
    builds: list[tuple[Build, list[BuiltUnit]]] = []
    idle: list[Build] = []
    for folder in folders:
        given = build_dir
        if builds:
            outer = builds[0][0]
            inside = outer.folder.marked and folder.home.startswith(outer.folder.home)
            given = joined(outer.directory, folder.home.removeprefix(outer.folder.home)) if inside else None
        build = load_build(folder, replace(options, root=root, build_dir=given), warnings)
        if options.preprocess:
            build.records = preprocessed_records(build, options.preprocess)
        units = find_units(build)
        if any(unit.record for unit in units):
            builds.append((build, units))
        elif folder.marked:
            idle.append(build)
    if not builds:
        raise no_commands("the input") if options.preprocess else nothing_built(folders[0])
    plain = replace(options, root=root, build_dir=None)
    idle += (load_build(folder, plain, Warnings()) for folder in idle_folders(source, folders))
    # A superbuild compiles nothing itself, but its folder and its root are those of the whole build.
    first = builds[0][0]
    driver = next(
        (each for each in idle if contains(each.directory, first.directory) and runs(each, first)), None
    )
    if driver:
        builds.insert(0, (replace(driver, warnings=warnings), []))
    return builds, [each for each in idle if each is not driver]


def _layout(builds: Sequence[tuple[Build, list[BuiltUnit]]], options: ReadOptions) -> Layout:
    first = builds[0][0]
    if first.directory.startswith(UNKNOWN_ROOT) and not options.root:
        return Layout(UNKNOWN_ROOT, first.build_dir, guessed=True)
    stated = [build.root for build, _ in builds if build.root]
    inner = [each for each in stated[1:] if not contains(first.build_dir, each)]
    return find_layout(
        replace(options, build_dir=None),
        sources=(unit.source for _, units in builds for unit in units if unit.source != unit.output),
        header_folders=(
            parent(joined(build.directory, name))
            for build, units in builds
            for name in names_read(build.records, units)
            if name != FRAGMENT
        ),
        build_dir=first.build_dir,
        root=common_folder([*stated[:1], *inner]).rstrip("/") or None,
    )


def _joined(parts: list[Snapshot]) -> Snapshot:
    if len(parts) == 1:
        return parts[0]
    units: list[Unit] = []
    seen: Counter[str] = Counter()
    recorded: dict[str, BitMap] = defaultdict(BitMap)
    seconds, command_hashes = dict[str, float](), dict[str, str]()
    targets: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for part in parts:
        seconds.update((key, part.seconds[key]) for key in part.steps if key in part.seconds)
        targets.update((key, part.targets[key]) for key in part.steps if key in part.targets)
        for path, readers in part.units_by_file.items():
            recorded[path] |= readers.shift(len(units))
        for unit in part.units:
            key = numbered(unit.key, seen)
            units.append(Unit(key, unit.source, unit.forced))
            if unit.key in part.seconds:
                seconds[key] = part.seconds[unit.key]
            if unit.key in part.command_hashes:
                command_hashes[key] = part.command_hashes[unit.key]
            if unit.key in part.targets:
                targets[key] = part.targets[unit.key]
            if unit.key in part.doubts:
                doubts[key] = part.doubts[unit.key]
    return Snapshot(
        "compiler",
        tuple(units),
        {path: FrozenBitMap(readers) for path, readers in recorded.items()},
        seconds=seconds,
        command_hashes=command_hashes,
        generated={path: hashed for part in parts for path, hashed in part.generated.items()},
        steps={key: step for part in parts for key, step in part.steps.items()},
        targets=targets,
        tests=joined_tests(part.tests for part in parts),
        doubts=doubts,
        ignore_case=any(part.ignore_case for part in parts),
    )


def _names_system_files(
    snapshot: Snapshot, builds: Sequence[tuple[Build, list[BuiltUnit]]], options: ReadOptions
) -> bool:
    """-MMD leaves them out, and so does Ninja for MSVC. Both keep the libraries that -I finds."""
    flags = {unit.flags for _, units in builds for unit in units if unit.flags}
    if not options.preprocess and any(word.startswith(_NO_SYSTEM_FILES) for f in flags for word in f.words):
        return False
    names = (base_name(path) for path in snapshot.units_by_file if is_system(path))
    # gcc reads the second before every source, even one that includes only a library's headers.
    return any(is_standard(name) or name == "stdc-predef.h" for name in names)


def _check_root(snapshot: Snapshot, layout: Layout, warnings: Warnings) -> None:
    outside = {unit.source for unit in snapshot.units if is_system(unit.source)}
    if all(is_system(path) or path.startswith(OUTSIDE_BUILD) for path in snapshot.units_by_file) and outside:
        raise InputError(
            f"no file of this build lies in {layout.root or 'one folder'}: one source is {min(outside)}",
            hint="Give --root as the build's own paths spell it.",
        )
    warnings.add("sources_outside_root", *(path for path in outside if not INSTALLED.match(path)))
