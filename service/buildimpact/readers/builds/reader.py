"""Make one snapshot of the build folders in a source."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pyroaring import BitMap, FrozenBitMap

from buildimpact.errors import InputError
from buildimpact.graph.paths import base_name, is_absolute, is_system
from buildimpact.graph.snapshot import Snapshot, Unit
from buildimpact.readers.builds import freshness
from buildimpact.readers.builds.commands import Flags
from buildimpact.readers.builds.discovery import find_folders
from buildimpact.readers.builds.files import NamedFiles
from buildimpact.readers.builds.findings import Findings
from buildimpact.readers.builds.generated import generated_files
from buildimpact.readers.builds.indirect import hidden_inputs, precompiled_headers, search_path
from buildimpact.readers.builds.layout import (
    INSTALLED,
    OUTSIDE_BUILD,
    UNKNOWN_ROOT,
    Layout,
    common_folder,
    contains,
    find_layout,
    given_folder,
    joined,
    parent,
)
from buildimpact.readers.builds.loading import Build, load_build, nothing_built
from buildimpact.readers.builds.readers_of import readers_by_id
from buildimpact.readers.builds.spelling import Speller
from buildimpact.readers.builds.split_names import FRAGMENT, mend_split_names
from buildimpact.readers.builds.units import BuiltUnit, find_units, is_unrecorded
from buildimpact.readers.reading import Reading, ReadOptions
from buildimpact.sources.source import Source


@dataclass
class _Collected:
    units: list[Unit] = field(default_factory=list)
    recorded: dict[str, FrozenBitMap] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    command_hashes: dict[str, str] = field(default_factory=dict)
    generated: dict[str, str] = field(default_factory=dict)
    keys: Counter[str] = field(default_factory=Counter)
    ignore_case: bool = False


def read_builds(source: Source, options: ReadOptions) -> Reading:
    findings = Findings()
    builds = _load_builds(source, options, findings)
    layout = _layout(builds, options)
    first = builds[0][0]
    collected = _Collected()
    for build, units in builds:
        # A build inside the first is one of its steps; one beside it has a build folder of its own.
        beside = not contains(first.build_dir, build.build_dir)
        own = replace(layout, build_dir=build.build_dir) if beside else layout
        prefix = f"{build.folder.home or base_name(build.build_dir)}".rstrip("/") + "/" if beside else ""
        _collect(collected, build, units, own, prefix, options, findings)
    if len(builds) > 1:
        findings.add("several_builds", *(build.folder.home.rstrip("/") or "." for build, _ in builds))
    _check_root(collected, layout, findings)
    snapshot = Snapshot(
        "compiler",
        tuple(collected.units),
        collected.recorded,
        seconds=collected.seconds,
        command_hashes=collected.command_hashes,
        generated=collected.generated,
        root_guessed=layout.guessed,
        ignore_case=collected.ignore_case,
        complete=findings.complete,
        warnings=findings.notices(),
    )
    total = len(collected.units)
    found = f"{total:,} compilation{'s' * (total != 1)} in {first.described}"
    return Reading(snapshot, found, None if layout.root == UNKNOWN_ROOT else layout.root)


def _load_builds(
    source: Source, options: ReadOptions, findings: Findings
) -> list[tuple[Build, list[BuiltUnit]]]:
    root, build_dir = given_folder(options.root, options), given_folder(options.build_dir, options)
    if root and not is_absolute(root):
        raise InputError(
            f"the root {root!r} is not an absolute path", hint="Give it as the build spelled it."
        )
    if build_dir and not is_absolute(build_dir):
        build_dir = joined(root or UNKNOWN_ROOT, build_dir)
    folders = find_folders(source)
    builds: list[tuple[Build, list[BuiltUnit]]] = []
    for folder in folders:
        given = build_dir
        if builds:
            outer = builds[0][0]
            inside = outer.folder.marked and folder.home.startswith(outer.folder.home)
            given = joined(outer.directory, folder.home.removeprefix(outer.folder.home)) if inside else None
        build = load_build(folder, options, root, given, findings)
        if folder.records.get("ninja") or folder.records.get("ninja_text"):
            mend_split_names(build, findings, local=options.local)
        units = find_units(build, findings, local=options.local)
        if any(unit.record for unit in units):
            builds.append((build, units))
    if not builds:
        raise nothing_built(folders[0])
    return builds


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
            for build, _ in builds
            for name in build.records.names
            if name != FRAGMENT
        ),
        build_dir=first.build_dir,
        root=common_folder([*stated[:1], *inner]).rstrip("/") or None,
    )


def _collect(
    collected: _Collected,
    build: Build,
    units: list[BuiltUnit],
    layout: Layout,
    prefix: str,
    options: ReadOptions,
    findings: Findings,
) -> None:
    names = build.records.names
    spell = Speller(layout, build.directory, local=options.local)
    spell.learn_case([*names, *(unit.source for unit in units)] if spell.ignore_case else ())
    collected.ignore_case |= spell.ignore_case

    def key_of(unit: BuiltUnit) -> str:
        return prefix + (layout.key(unit.output) if unit.output else spell(unit.source))

    def order(unit: BuiltUnit) -> tuple[str, str, list[str]]:
        # Units that have no output differ only in what they read.
        return key_of(unit), unit.source, [] if unit.output else [names[at] for at in unit.inputs.tolist()]

    ordered = sorted(zip(map(order, units), range(len(units)), strict=True))
    units = [units[at] for _, at in ordered]
    pch_makers = precompiled_headers(units, build, findings)
    recorded = _readers(build, units, pch_makers, spell, options, findings)
    forced_by_flags: dict[tuple[Flags | None, int | None], tuple[str, ...]] = {}
    hashes = {
        flags: layout.fingerprint(flags.text)
        for flags in {each.flags for each in units}
        if flags and flags.text
    }
    offset = len(collected.units)
    for position, (unit, ((key, _, _), _)) in enumerate(zip(units, ordered, strict=True)):
        collected.keys[key] += 1
        key = key if collected.keys[key] == 1 else f"{key}#{collected.keys[key]}"
        shared = unit.flags, pch_makers.get(position)
        if shared not in forced_by_flags:
            maker = None if shared[1] is None else units[shared[1]]
            forced_by_flags[shared] = _forced(unit, position, maker, recorded, spell)
        collected.units.append(Unit(key, spell(unit.source), forced_by_flags[shared]))
        if unit.output in build.seconds:
            collected.seconds[key] = build.seconds[unit.output]
        if unit.flags in hashes:
            collected.command_hashes[key] = hashes[unit.flags]
        if is_unrecorded(unit):
            findings.add("units_without_records", key)
    for path, readers in recorded.items():
        collected.recorded[path] = (
            collected.recorded.get(path, FrozenBitMap()) | readers.shift(offset) if offset else readers
        )
    files = NamedFiles(build.folder.source, local=options.local)
    collected.generated |= generated_files(recorded, units, build, layout, files, findings)
    freshness.check_leftovers(build, units, findings)


def _readers(
    build: Build,
    units: list[BuiltUnit],
    pch_makers: dict[int, int],
    spell: Speller,
    options: ReadOptions,
    findings: Findings,
) -> dict[str, FrozenBitMap]:
    """For each file, as the snapshot spells it, the units that it rebuilds."""
    names = build.records.names
    listed = readers_by_id([unit.inputs for unit in units], len(names))
    paths = [joined(build.directory, name) for name in names]
    hidden = hidden_inputs(units, build, pch_makers, paths, listed, findings)
    if spell.at_hand:
        freshness.check_times(build, units, listed, paths, findings)
    recorded: dict[str, FrozenBitMap] = {}

    def add(path: str, readers: FrozenBitMap | BitMap) -> None:
        if path != FRAGMENT and (options.system_files or not is_system(path)):
            recorded[path] = (
                recorded.get(path, FrozenBitMap()) | readers
                if path in recorded or isinstance(readers, BitMap)
                else readers
            )
        elif spell.layout.root == UNKNOWN_ROOT and path != FRAGMENT and not INSTALLED.match(path):
            findings.add("root_unknown", path)

    for at, readers in listed.items():
        add(spell(names[at]), readers)
    for path, rebuilt in hidden.items():
        add(spell(path), rebuilt)
    for position, unit in enumerate(units):
        if unit.source != unit.output and position not in recorded.get(path := spell(unit.source), ()):
            add(path, BitMap([position]))
    return recorded


def _forced(
    unit: BuiltUnit,
    position: int,
    pch_maker: BuiltUnit | None,
    recorded: dict[str, FrozenBitMap],
    spell: Speller,
) -> tuple[str, ...]:
    """The files that a unit reads without an #include, among those that it is known to read."""
    searches = [search_path(unit, name) for name in unit.flags.forced] if unit.flags else []
    found = [
        next((path for path in map(spell, each) if position in recorded.get(path, ())), None)
        for each in searches
    ]
    if pch_maker and spell(pch_maker.source) in recorded:
        found.append(spell(pch_maker.source))
    return tuple(dict.fromkeys(filter(None, found)))


def _check_root(collected: _Collected, layout: Layout, findings: Findings) -> None:
    outside = {unit.source for unit in collected.units if is_system(unit.source)}
    if all(is_system(path) or path.startswith(OUTSIDE_BUILD) for path in collected.recorded) and outside:
        raise InputError(
            f"no file of this build lies in {layout.root or 'one folder'}: one source is {min(outside)}",
            hint="Give --root as the build's own paths spell it.",
        )
    findings.add("sources_outside_root", *(path for path in outside if not INSTALLED.match(path)))
