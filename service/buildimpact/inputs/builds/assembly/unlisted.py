"""Which of the compilations that only the records show are still part of the build."""

import os
from collections.abc import Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.cmake_folders import in_target_folder, target_folder
from buildimpact.inputs.builds.make.cmake import CMAKE_TARGETS, cmake_targets
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import base_name, below, is_source, joined


def still_built(units: list[BuiltUnit], build: Build) -> list[BuiltUnit]:
    """With no build graph, leave out the units of deleted sources and of targets that CMake dropped."""
    if targets := build.folder.get(CMAKE_TARGETS):
        live = {joined(build.directory, target) for target in cmake_targets(text_of(targets))}
    elif targets := build.folder.get("CMakeFiles/TargetDirectories.txt"):
        live = {joined(None, line.strip()) for line in text_of(targets).splitlines()}
    if targets and any(target_folder(unit.output or "") in live for unit in units):
        units = [unit for unit in units if (own := target_folder(unit.output or "")) in live or not own]
    gone = _deleted_sources(units, build)
    build.warnings.add("records_ignored", *gone)
    return [unit for unit in units if unit.source not in gone]


def _deleted_sources(units: Sequence[BuiltUnit], build: Build) -> set[str]:
    sources = {unit.source for unit in units if is_source(unit.source)} if build.options.local else set()
    gone = {source for source in sources if not os.path.exists(source)}
    # If most are missing, the sources are just not on this machine.
    return gone if 2 * len(gone) <= len(sources) else set()


def beside_the_list(others: list[BuiltUnit], listed: list[BuiltUnit], build: Build) -> list[BuiltUnit]:
    """Those of `others` that count, though the build tool's files or compile_commands.json omit them.

    A tool that watches a build, such as Bear, lists only what ran that time. A build tool does not list what
    a script or a sub-build compiles. Either way, the object shows that the unit is still built.
    """
    known = {(unit.source, base_name(unit.output or "")) for unit in listed}
    others = [
        each for each in others if each.record and (each.source, base_name(each.output or "")) not in known
    ]
    by_tool = build.graph.authority == "tool"
    lists_targets = by_tool or any(in_target_folder(unit.output) for unit in listed)

    def was_listed(unit: BuiltUnit) -> bool:
        """Then its target has been removed since, or its rule is a generator's."""
        output = unit.output or ""
        if output in build.graph.producers:
            return not output.endswith(OBJECT_ENDINGS)
        by_ninja = output in build.seconds or bool(unit.record and unit.record.built_at)
        return by_ninja or (lists_targets and in_target_folder(output))

    def has_object(unit: BuiltUnit) -> bool:
        return build.exists(unit.output) if unit.output else False

    open_questions = [unit for unit in others if not was_listed(unit)]
    gone = _deleted_sources([*listed, *open_questions], build) if open_questions else set()
    open_questions = [unit for unit in open_questions if unit.source not in gone]
    counted = list(filter(has_object, open_questions))
    build.warnings.add("records_unlisted", *(_name(unit, build) for unit in counted))
    if not by_tool:
        # Without any object, nothing tells a removed unit from one that the list lacks.
        undecided = len(counted) < len(open_questions) and not any(map(has_object, listed))
        taken = set(map(id, counted))
        ignored = (unit.output or unit.source for unit in others if id(unit) not in taken)
        build.warnings.add("records_ignored", *ignored, partial=undecided)
    return counted


def _name(unit: BuiltUnit, build: Build) -> str:
    return below(build.directory, unit.output or "") or unit.source
