"""Decide which records are units, and join each to its compilation in the build graph."""

import re
from collections import defaultdict

import numpy as np

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.assembly.unlisted import beside_the_list, still_built
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.origins.makefile_rules import units_without_depfiles
from buildimpact.inputs.builds.records import Ids, Record
from buildimpact.inputs.compile_database import (
    PCH_ENDINGS,
    Compilation,
    is_compilation,
    is_program,
    may_be_object,
)
from buildimpact.inputs.layout import CMAKE_OBJECT
from buildimpact.model.paths import base_name, is_absolute, is_source, is_windows, joined
from buildimpact.toolchain.command_line import CommandParser, Flags

# These are never preprocessed, so they have nothing to record.
_PLAIN_ASSEMBLER = (".s", ".asm")


def find_units(build: Build) -> list[BuiltUnit]:
    """Afterwards, records' outputs are absolute, and their inputs start from the build's directory."""
    for record in build.records.entries:
        if record.output:
            record.output = joined(_absolute(build, record.output_directory), record.output)
    graph = build.graph
    by_output: dict[str | None, Record] = {record.output: record for record in build.records.entries}
    shared = len({each.output for each in graph.compilations}) < len(graph.compilations)
    units, waiting = [], []
    for each in graph.compilations:
        found = by_output.get(each.output) if each.output and not shared else None
        if found is None:
            waiting.append(each)
        else:
            units.append(_unit(each, found, build))
    taken = {id(unit.record) for unit in units}
    unmatched = [record for record in build.records.entries if id(record) not in taken]
    others = _units_in_records(unmatched, build)
    matched, waiting, others = _match_by_source(waiting, others, build)
    units += matched
    if graph.authority == "none":
        units += still_built(others, build)
        units += units_without_depfiles(build, [*units, *others])
        if build.records.superseded:
            build.warnings.add("removed_targets_unknown", build.folder.home + ".ninja_deps")
        build.warnings.add("sources_unknown", *(each.source for each in others if _lacks_source(each, build)))
    else:
        unlisted = beside_the_list(others, units, build) if others else []
        skipped = graph.optional() if waiting else set()
        skipped |= _unbuilt_configurations(units, waiting)
        units += (
            _unit(each, None, build) for each in waiting if not each.output or each.output not in skipped
        )
        units += unlisted
    _anchor_inputs(units, build)
    return units


def is_unrecorded(unit: BuiltUnit) -> bool:
    return unit.record is None and not unit.source.endswith(_PLAIN_ASSEMBLER)


def _absolute(build: Build, directory: str | None) -> str:
    return joined(build.directory, directory) if directory else build.directory


def _unit(compilation: Compilation, record: Record | None, build: Build) -> BuiltUnit:
    # An empty depfile records nothing, where Ninja's `#deps 0` says that MSVC read no header.
    if record and record.origin and not len(record.inputs):
        record = None
    directory = _absolute(build, compilation.directory)
    output = compilation.output or (record.output if record else None)
    return BuiltUnit(joined(directory, compilation.source), output, directory, compilation.flags, record)


def _units_in_records(records: list[Record], build: Build) -> list[BuiltUnit]:
    """The compilations among `records`, going by the records alone."""
    parser = CommandParser(build.files.text)
    names = build.records.names
    units = []
    for record in records:
        output = record.output
        directory = _absolute(build, record.directory)
        # Ninja's log also holds links and generators, which may read a source but are not named after it.
        if record.built_at and output and not is_compilation("", output):
            first = names[record.inputs[0]] if len(record.inputs) else ""
            if not (may_be_object(first, output) and _is_named_for(output.rpartition(".")[0], first)):
                continue
        source = record.source or _source_among(output or "", record.inputs, names)
        if source is None:
            if output and is_compilation(names[record.inputs[0]] if len(record.inputs) else "", output):
                kept = None if record.origin and not len(record.inputs) else record
                units.append(BuiltUnit(_source_by_name(output, build), output, directory, None, kept))
        elif (
            not output
            or is_compilation(source, output)
            or is_program(output)
            or may_be_object(source, output)
        ):
            flags = parser.parse(record.command, directory, source)[0] if record.command else None
            units.append(BuiltUnit(joined(directory, source), output, directory, flags, record))
    # Ninja records a step once for each output: a module's interface or MSVC's .pch, beside its object.
    side = (".pcm", ".ifc", ".pch")
    compiled = {unit.source for unit in units if not (unit.output or "").endswith(side)}
    return [unit for unit in units if not (unit.output or "").endswith(side) or unit.source not in compiled]


def _source_among(output: str, inputs: Ids, names: list[str]) -> str | None:
    """The source is not always first: clang lists a precompiled header's contents before it."""
    if not len(inputs):
        return None
    first = names[int(inputs[0])]
    own = base_name(output).rpartition(".")[0] or base_name(output)
    if (
        output.endswith((*PCH_ENDINGS, ".gcm"))
        or ".gch/" in output
        or (is_source(first) and _is_named_for(own, first))
    ):
        return first
    sources = [name for name in map(names.__getitem__, inputs.tolist()) if is_source(name)]
    if named := next((name for name in sources if _is_named_for(own, name)), None):
        return named
    # `deps = msvc` leaves the source out, so what is listed is only included, as by a unity source.
    if output.endswith(".obj") and is_source(own):
        return None
    return next((name for name in sources if "cmake_pch" not in name), None)


def _is_named_for(object_stem: str, source: str) -> bool:
    name = base_name(source.replace("\\", "/")).replace(" ", "_").lower()
    return object_stem.replace(" ", "_").lower().endswith((name, name.rpartition(".")[0]))


def _source_by_name(output: str, build: Build) -> str:
    """CMake names an object after its source's path. Otherwise the object has to stand for it."""
    stem = output.rpartition(".")[0]
    match = CMAKE_OBJECT.search(stem)
    if not match or not is_source(stem) or not build.root:
        return output
    subfolder = stem[len(build.directory) : match.start()]
    return joined(f"{build.root}{subfolder}", stem[match.end() :].replace("__/", "../"))


def _lacks_source(unit: BuiltUnit, build: Build) -> bool:
    if not unit.record or unit.record.source:
        return False
    return not _source_among(unit.output or "", unit.inputs, build.records.names)


def _match_by_source(
    waiting: list[Compilation], others: list[BuiltUnit], build: Build
) -> tuple[list[BuiltUnit], list[Compilation], list[BuiltUnit]]:
    """Join the records that name no output, or name it from a folder that is not known.

    Returns the joined units, and the compilations and records that are left.
    """
    fold = str.lower if is_windows(build.directory) else str
    by_source: dict[tuple[str, str], list[BuiltUnit]] = defaultdict(list)
    # A parallel scan prints its units in any order.
    ordered = sorted(
        others if waiting else (), key=lambda each: [] if each.output else build.records.named(each.inputs)
    )
    for unit in reversed(ordered):
        if unit.record:
            by_source[fold(unit.source), fold(_object_name(unit.output))].append(unit)
    matched, left, taken = [], [], set()
    for each in waiting:
        source = fold(each.source)
        found = by_source.get((source, fold(_object_name(each.output)))) or by_source.get((source, ""))
        if not found and not each.output:
            found = by_source.get((source, fold(base_name(each.source).rpartition(".")[0] + ".o")))
        if found:
            taken.add(id(found[-1]))
            matched.append(_unit(each, found.pop().record, build))
        else:
            left.append(each)
    return matched, left, [unit for unit in others if id(unit) not in taken]


def _object_name(output: str | None) -> str:
    """As much of an output's path as is the same from every folder. Libtool calls `.libs/a.o` `a.lo`."""
    output = re.sub(r"\.lo$", ".o", output or "")
    return output.rpartition("/CMakeFiles/")[2] if "/CMakeFiles/" in output else base_name(output)


def _unbuilt_configurations(units: list[BuiltUnit], waiting: list[Compilation]) -> set[str]:
    """A multi-config compile_commands.json lists every configuration, whichever was built."""

    def configuration(flags: Flags | None) -> str | None:
        match = re.search(r"CMAKE_INTDIR=([^\0]+)", flags.text or "") if flags else None
        return match[1] if match else None

    if not waiting:
        return set()
    built = {None, *map(configuration, {unit.flags for unit in units})}
    unbuilt = {flags for flags in {each.flags for each in waiting} if configuration(flags) not in built}
    return {each.output for each in waiting if each.output and each.flags in unbuilt}


def _anchor_inputs(units: list[BuiltUnit], build: Build) -> None:
    """Rename the relative inputs of compilers that ran in another folder than the build's."""
    elsewhere = [unit for unit in units if unit.record and unit.directory != build.directory]
    if not elsewhere:
        return
    records = build.records
    relative = np.array([not is_absolute(name.replace("\\", "/")) for name in records.names], bool)
    for unit in elsewhere:
        assert unit.record
        if not unit.record.merged and (chosen := relative[unit.record.inputs]).any():
            inputs = unit.record.inputs.copy()
            # Not cleaned: `link/..` can be folded only once links are resolved.
            inputs[chosen] = records.ids(f"{unit.directory}/{name}" for name in records.named(inputs[chosen]))
            unit.record.inputs = inputs
