"""The snapshot of one build folder."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from pyroaring import FrozenBitMap

from buildimpact.inputs.builds.assembly import freshness
from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.assembly.doubts import doubts_of
from buildimpact.inputs.builds.assembly.generated_files import generated_files
from buildimpact.inputs.builds.assembly.indirect_inputs import hidden_inputs
from buildimpact.inputs.builds.assembly.path_spelling import Speller
from buildimpact.inputs.builds.assembly.precompiled import precompiled_headers, search_path
from buildimpact.inputs.builds.assembly.steps import stored_steps
from buildimpact.inputs.builds.assembly.units import is_unrecorded
from buildimpact.inputs.builds.assembly.units_by_file import units_by_id
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.ninja.split_names import FRAGMENT
from buildimpact.inputs.builds.origins.makefile_rules import makefile_steps
from buildimpact.inputs.builds.testing.needs import registered_tests
from buildimpact.inputs.compile_database import hash_commands
from buildimpact.inputs.layout import INSTALLED, UNKNOWN_BUILD, UNKNOWN_ROOT, Layout
from buildimpact.model.paths import is_system, joined
from buildimpact.model.records import Unit, numbered
from buildimpact.model.snapshot import Snapshot
from buildimpact.toolchain.command_line import Flags


def snapshot_of(build: Build, units: list[BuiltUnit], layout: Layout, prefix: str) -> Snapshot:
    """`prefix` goes before every key."""
    spell = Speller(layout, build.directory, local=build.options.local)
    spell.learn_case([*build.records.names, *(unit.source for unit in units)])
    keyed = _by_key(units, build, spell, prefix)
    units = list(keyed.values())
    build.flags = {key: unit.flags for key, unit in keyed.items()}
    if build.graph.steps is None and any(map(build.folder.record_files.get, ("depfile", "qmake"))):
        build.graph = replace(build.graph, some_steps=makefile_steps(build, units))
    pch_makers = precompiled_headers(units, build)
    recorded = _units_by_file(build, units, pch_makers, spell)
    forced: dict[tuple[Flags | None, int | None], tuple[str, ...]] = {}
    spelled = []
    for position, (key, unit) in enumerate(keyed.items()):
        maker = pch_makers.get(position)
        # Units with the same flags and precompiled header have the same forced includes.
        if unit.record and (unit.flags, maker) not in forced:
            pch = None if maker is None else units[maker]
            forced[unit.flags, maker] = _forced(unit, position, pch, recorded, spell)
        own = forced.get((unit.flags, maker), ()) if unit.record else ()
        spelled.append(Unit(key, spell(unit.source), own))
    build.warnings.add("units_without_records", *(key for key, unit in keyed.items() if is_unrecorded(unit)))
    freshness.check_leftovers(build, units)
    build.times = freshness.build_times(build, keyed)
    hashes = hash_commands((unit.flags for unit in units), layout)
    other = stored_steps(build, keyed, spell, prefix)
    seconds = {key: build.seconds[unit.output] for key, unit in keyed.items() if unit.output in build.seconds}
    return Snapshot(
        "compiler",
        tuple(spelled),
        recorded,
        seconds=other.seconds | seconds,
        command_hashes={key: hashes[unit.flags] for key, unit in keyed.items() if unit.flags in hashes},
        generated=generated_files(recorded, units, build, layout),
        steps=other.steps,
        targets=other.targets,
        tests=registered_tests(build, (unit.output for unit in units), other.steps, spell),
        doubts=doubts_of(build, keyed),
        ignore_case=spell.ignore_case,
    )


def _by_key(units: list[BuiltUnit], build: Build, spell: Speller, prefix: str) -> dict[str, BuiltUnit]:
    """The units, in an order that does not depend on the order in which they were built."""
    ranks = [
        (spell.layout.key(unit.output), unit.source, [], position)
        if unit.output
        # Units that have no output differ only in what they read.
        else (spell(unit.source), unit.source, build.records.named(unit.inputs), position)
        for position, unit in enumerate(units)
    ]
    seen: Counter[str] = Counter()
    return {numbered(prefix + key, seen): units[position] for key, _, _, position in sorted(ranks)}


def _units_by_file(
    build: Build, units: list[BuiltUnit], pch_makers: dict[int, int], spell: Speller
) -> dict[str, FrozenBitMap]:
    """For each file, as the snapshot spells it, the units that it rebuilds."""
    names = build.records.names
    listed = units_by_id([unit.inputs for unit in units], len(names))
    paths = [joined(build.directory, name) for name in names]
    if spell.at_hand:
        build.outdated = freshness.check_times(build, units, listed, paths)
    recorded: dict[str, FrozenBitMap] = {}

    def add(path: str, readers: FrozenBitMap) -> None:
        if path == FRAGMENT:
            return
        recorded[path] = recorded[path] | readers if path in recorded else readers
        if spell.layout.root == UNKNOWN_ROOT and is_system(path) and not INSTALLED.match(path):
            build.warnings.add("root_unknown", path)

    for at, readers in listed.items():
        add(path := spell(names[at]), readers)
        starts_nowhere = build.directory == UNKNOWN_BUILD and "../" in names[at]
        if starts_nowhere and is_system(path) and not INSTALLED.match(path):
            build.warnings.add("build_dir_unknown", names[at].removeprefix(UNKNOWN_BUILD + "/"))
    for path, readers in hidden_inputs(units, build, pch_makers, paths, listed).items():
        add(spell(path), readers)
    for position, unit in enumerate(units):
        if unit.source != unit.output and position not in recorded.get(path := spell(unit.source), ()):
            add(path, FrozenBitMap([position]))
    return recorded


def _forced(
    unit: BuiltUnit,
    position: int,
    pch_maker: BuiltUnit | None,
    recorded: Mapping[str, FrozenBitMap],
    spell: Speller,
) -> tuple[str, ...]:
    """The files that a unit reads without an #include, among those that it is known to read."""
    searches = [search_path(unit, name) for name in unit.flags.forced] if unit.flags else []
    if pch_maker:
        searches.append([pch_maker.source])
    found = (
        next((path for path in map(spell, each) if position in recorded.get(path, ())), None)
        for each in searches
    )
    return tuple(dict.fromkeys(filter(None, found)))
