"""The builds that another build runs as its own steps, as CMake's ExternalProject does."""

import os
import re
from collections.abc import Iterator, Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.model.paths import below, contains, joined

# The marks that ExternalProject leaves after each stage of a project.
_STAGE = re.compile(r"(.*-stamp/(?:\w+/)?[^/]+)-(?:configure|build|install)")
_WORKING_FOLDER = re.compile(r'\bcd (?:/D )?(?:"([^"]+)"|(\S+)) &&')
_BUILD_TOOL = re.compile(r'(?:\b(?:g?make|ninja)\b[^&;|]{0,500}? -C|\bcmake --build) *(?:"([^"]+)"|(\S+))')
_RUNS_MAKE = re.compile(r"\bg?make\b|\$\(MAKE\)")
_OBJECTS = (".o", ".obj")


def runs(outer: Build, inner: Build) -> bool:
    """Whether one of `outer`'s commands names the folder of `inner`."""
    steps = (step for step in outer.graph.steps or () if step.kind == "generate")
    named = re.compile(rf"{re.escape(inner.directory)}(?![\w.-])")
    return outer is not inner and any(named.search(step.command()) for step in steps)


def is_external_stage(step: BuildStep) -> bool:
    return "-stamp/" in step.outputs[0] or step.outputs[0].endswith("-complete")


def check_external_projects(build: Build, units: Sequence[BuiltUnit]) -> None:
    """Warn of those that compile the project's own sources, and left no record in the input."""
    stages: dict[str, list[BuildStep]] = {}
    for step in build.graph.steps or ():
        if step.kind == "generate" and (stage := _STAGE.fullmatch(step.outputs[0])):
            stages.setdefault(stage[1], []).append(step)
    for name, steps in stages.items():
        building = next((step for step in steps if step.outputs[0] == f"{name}-build"), None)
        moved = _WORKING_FOLDER.search(building.command()) if building else None
        folder = joined(None, moved[1] or moved[2]) if moved else None
        if not folder or any(contains(folder, unit.output or unit.directory) for unit in units):
            continue
        if any(_names_own_sources(step.command(), build) for step in steps) and _may_hold_objects(
            folder, build
        ):
            build.warnings.add("sub_builds_unread", folder)
    for folder in _built_by_custom_steps(build) if build.options.local else ():
        is_read = any(contains(folder, unit.output or unit.directory) for unit in units)
        if not is_read and os.path.isdir(folder) and _may_hold_objects(folder, build):
            build.warnings.add("sub_builds_unread", folder)


def _built_by_custom_steps(build: Build) -> set[str]:
    """The folders among the sources in which a custom command runs a build tool, as in `make -C vendor`."""
    folders = set()
    for step in build.graph.steps or ():
        if step.kind == "generate" and not is_external_stage(step):
            command = step.command()
            moved = _WORKING_FOLDER.search(command)
            start = joined(build.directory, moved[1] or moved[2]) if moved else build.directory
            named = {joined(start, each[1] or each[2]) for each in _BUILD_TOOL.finditer(command)}
            folders |= named or ({start} if _RUNS_MAKE.search(command) else set())
    return {each for each in folders if below(build.root or "", each) and not contains(build.directory, each)}


def _names_own_sources(command: str, build: Build) -> bool:
    paths = re.findall(rf"{re.escape(build.root or '')}/[^\s\"';]*", command) if build.root else ()
    return any(not contains(build.directory, path) for path in paths)


def _may_hold_objects(folder: str, build: Build) -> bool:
    if build.options.local and os.path.isdir(folder):
        return any(name.endswith(_OBJECTS) for name in _files_below(folder))
    inside = below(build.directory, folder)
    start = f"{build.folder.home}{inside}/"
    return inside is None or any(
        name.startswith(start) and name.endswith(_OBJECTS) for name in build.folder.source
    )


def _files_below(folder: str) -> Iterator[str]:
    return (name for _, _, names in os.walk(folder) for name in names)
