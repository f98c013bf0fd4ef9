"""Decide which records are units, and join each to its compilation in the plan."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np

from buildimpact.inputs.builds.loading import Build
from buildimpact.inputs.builds.make.build_graph import CMAKE_TARGETS, cmake_targets
from buildimpact.inputs.builds.records import NO_IDS, Ids, Record, Records
from buildimpact.inputs.builds.warnings import Findings
from buildimpact.inputs.compile_database import PCH_ENDINGS, Compilation, is_compilation, is_program
from buildimpact.inputs.layout import CMAKE_OBJECT
from buildimpact.inputs.named_files import NamedFiles, text_of
from buildimpact.model.paths import base_name, is_absolute, is_source, is_windows, joined, parent
from buildimpact.toolchain.command_line import CommandParser, Flags

# These are never preprocessed, so they have nothing to record.
_PLAIN_ASSEMBLER = (".s", ".asm")


class BuiltUnit(msgspec.Struct, gc=False):
    """Paths are absolute. Without a record, the unit is in the plan but was never compiled."""

    source: str
    output: str | None
    directory: str
    flags: Flags | None
    record: Record | None

    @property
    def inputs(self) -> Ids:
        return self.record.inputs if self.record else NO_IDS


def find_units(build: Build, findings: Findings, *, local: bool) -> list[BuiltUnit]:
    """Afterwards, records' outputs are absolute, and their inputs start from the build's directory."""
    for step in build.records.steps:
        if step.output:
            step.output = joined(_absolute(build, step.output_directory), step.output)
    plan = build.graph
    by_output: dict[str | None, Record] = {step.output: step for step in build.records.steps}
    shared = len({each.output for each in plan.compilations}) < len(plan.compilations)
    units, waiting = [], []
    for each in plan.compilations:
        record = by_output.get(each.output) if each.output and not shared else None
        if record is None:
            waiting.append(each)
        else:
            units.append(_unit(each, record, build))
    taken = {id(unit.record) for unit in units}
    unplanned = [step for step in build.records.steps if id(step) not in taken]
    others = list(_unplanned_units(unplanned, build, local)) if waiting or plan.authority != "tool" else []
    matched, waiting, others = _match_by_source(waiting, others, build)
    units += matched
    if plan.authority == "none":
        units += _still_built(others, build, findings, local)
        if build.records.superseded:
            findings.add("removed_targets_unknown", build.folder.home + ".ninja_deps")
        findings.add("sources_unknown", *(each.source for each in others if _lacks_source(each, build)))
    else:
        if plan.authority == "database":
            findings.add("records_ignored", *(each.output or each.source for each in others if each.record))
        skipped = plan.optional() if waiting else set()
        skipped |= _unbuilt_configurations(units, waiting)
        units += (
            _unit(each, None, build) for each in waiting if not each.output or each.output not in skipped
        )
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
    source = joined(directory, compilation.source)
    return BuiltUnit(
        source,
        compilation.output or (record.output if record else None),
        directory,
        compilation.flags,
        record,
    )


def _unplanned_units(steps: list[Record], build: Build, local: bool) -> Iterator[BuiltUnit]:
    """The compilations among `steps`, going by the records alone."""
    parser = CommandParser(NamedFiles(build.folder.source, local=local).text)
    names = build.records.names
    units = []
    for step in steps:
        output = step.output
        directory = _absolute(build, step.directory)
        if step.source is None and output and not is_compilation("", output) and step.built_at:
            continue
        source = step.source or _source_among(output or "", step.inputs, names)
        if source is None:
            if output and is_compilation(names[step.inputs[0]] if len(step.inputs) else "", output):
                record = None if step.origin and not len(step.inputs) else step
                units.append(BuiltUnit(_source_by_name(output, build), output, directory, None, record))
        elif not output or is_compilation(source, output) or is_program(output):
            flags = parser.parse(step.command, directory, source)[0] if step.command else None
            units.append(BuiltUnit(joined(directory, source), output, directory, flags, step))
    # Ninja records a step once for each output: a module's interface or MSVC's .pch, beside its object.
    side = (".pcm", ".ifc", ".pch")
    compiled = {unit.source for unit in units if not (unit.output or "").endswith(side)}
    yield from (
        unit for unit in units if not (unit.output or "").endswith(side) or unit.source not in compiled
    )


def _source_among(output: str, inputs: Ids, names: list[str]) -> str | None:
    """The source is not always first: clang lists a precompiled header's contents before it."""
    if not len(inputs):
        return None
    first = names[int(inputs[0])]
    own = base_name(output).rpartition(".")[0] or base_name(output)
    if output.endswith(PCH_ENDINGS) or ".gch/" in output or (is_source(first) and _is_named_for(own, first)):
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
    if not match or not is_source(stem):
        return output
    subfolder = stem[len(build.directory) : match.start()]
    return (
        joined(f"{build.root}{subfolder}", stem[match.end() :].replace("__/", "../"))
        if build.root
        else output
    )


def _lacks_source(unit: BuiltUnit, build: Build) -> bool:
    record = unit.record
    return bool(
        record
        and not record.source
        and not _source_among(unit.output or "", record.inputs, build.records.names)
    )


def _match_by_source(
    waiting: list[Compilation], others: list[BuiltUnit], build: Build
) -> tuple[list[BuiltUnit], list[Compilation], list[BuiltUnit]]:
    """Join the records that name no output, or name it from a folder that is not known.

    Returns the joined units, and the compilations and records that are left.
    """
    fold = str.lower if is_windows(build.directory) else str
    by_source: dict[tuple[str, str], list[BuiltUnit]] = defaultdict(list)
    # A parallel scan prints its units in any order.
    names = build.records.names
    for unit in (
        sorted(
            others,
            key=lambda each: [] if each.output else [names[at] for at in each.inputs.tolist()],
            reverse=True,
        )
        if waiting
        else ()
    ):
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


def _still_built(units: list[BuiltUnit], build: Build, findings: Findings, local: bool) -> list[BuiltUnit]:
    """Without a plan: leave out the units of targets that CMake has dropped, and of deleted sources."""
    if targets := build.folder.get(CMAKE_TARGETS):
        live = {joined(build.directory, target) for target in cmake_targets(text_of(targets))}
    elif targets := build.folder.get("CMakeFiles/TargetDirectories.txt"):
        live = {joined(None, line.strip()) for line in text_of(targets).splitlines()}
    if targets and any(_target(unit) in live for unit in units):
        units = [unit for unit in units if _target(unit) in live or _target(unit) is None]
    if local:
        gone = {unit.source for unit in units if is_source(unit.source) and not os.path.exists(unit.source)}
        # If most are missing, the sources are just not on this machine.
        if 2 * len(gone) <= len({unit.source for unit in units if is_source(unit.source)}):
            findings.add("records_ignored", *gone)
            return [unit for unit in units if unit.source not in gone]
    return units


def _target(unit: BuiltUnit) -> str | None:
    folder, found, _ = (unit.output or "").partition(".dir/")
    return folder + ".dir" if found and parent(folder).endswith("/CMakeFiles") else None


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
    records: Records = build.records
    relative = np.array([not is_absolute(name.replace("\\", "/")) for name in records.names], bool)
    for unit in elsewhere:
        assert unit.record
        if not unit.record.merged and (chosen := relative[unit.record.inputs]).any():
            inputs = unit.record.inputs.copy()
            # Not cleaned: `link/..` can be folded only once links are resolved.
            inputs[chosen] = records.ids(
                [f"{unit.directory}/{records.names[at]}" for at in inputs[chosen].tolist()]
            )
            unit.record.inputs = inputs
