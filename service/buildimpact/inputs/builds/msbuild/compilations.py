"""A project's compilations, from the logs of the compiler."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.inputs.builds.msbuild.steps import is_noise, last_link
from buildimpact.inputs.builds.msbuild.tracking_logs import Project, TrueCase
from buildimpact.inputs.builds.records import Record
from buildimpact.inputs.compile_database import compilation_of
from buildimpact.model.paths import base_name, clean, contains, is_absolute, parent
from buildimpact.toolchain.command_line import CommandParser, Flags

# The tasks for MSVC and clang-cl, and for clang in Android and Linux projects.
COMPILERS = ("cl", "clang", "clangcompile")
_Role = Literal["text", "pch", "interface", "noise"]
_ROLES: dict[str, _Role] = {
    ".pch": "pch",
    ".ifc": "interface",
    ".exe": "noise",
    ".dll": "noise",
    ".obj": "noise",
}
_OBJECT_FLAG = re.compile(r'/Fo(?:"([^"]+)"|(\S+))')


@dataclass
class _Source:
    """What the logs say of one source."""

    command: str = ""
    # None if it was never compiled.
    read: dict[_Role, list[str]] | None = None
    # By lower-case name, what each batch that it was compiled in wrote.
    batches: list[dict[str, str]] = field(default_factory=list)
    # What it wrote in a batch of its own, as the maker of a precompiled header always does.
    wrote_alone: list[str] = field(default_factory=list)
    output: str | None = None
    listed: bool = False


def add_compilations(
    build: Build, project: Project, spell: TrueCase, parser: CommandParser
) -> list[BuildStep]:
    """Add the project's records and compilations to the build, and return their steps."""
    steps = []
    link = last_link(project, spell)
    linked = link.inputs if link else []
    for path, source in _still_built(_sources(project, linked, spell), project, set(linked)).items():
        pch = next((each for each in source.wrote_alone if _role(each) == "pch"), None)
        flags, directory = _flags(path, source, pch, parser)
        build.graph.compilations.append(compilation_of(path, source.output, directory, flags))
        read = source.read or {}
        if source.read is not None:
            # The source that makes a precompiled header may list it as read too.
            used = next((each for each in read.get("pch", ()) if each != pch), None)
            inputs = build.records.ids([path, *read.get("text", ())])
            build.records.entries.append(Record(source.output, inputs, path, pch=used))
        if source.output:
            interfaces = _interfaces_of(source.output, source)
            imported = [each for each in read.get("interface", ()) if each not in interfaces]
            steps.append(BuildStep("compile", [source.output, *interfaces], imported, target=project.name))
    return steps


def _sources(project: Project, linked: list[str], spell: TrueCase) -> dict[str, _Source]:
    sources: dict[str, _Source] = defaultdict(_Source)
    for tool in COMPILERS:
        for block in project.blocks(tool, "command"):
            for name in block.sources:
                sources[spell(name)].command = " ".join(block.lines)
        for path, read in _reads(project, tool, spell):
            by_role = sources[path].read = sources[path].read or defaultdict(list)
            for each in read:
                by_role[_role(each)].append(each)
        for block in project.blocks(tool, "write"):
            written = {base_name(path).lower(): path for path in map(spell, block.lines)}
            for path in filter(sources.__contains__, map(spell, block.sources)):
                sources[path].batches.append(written)
                sources[path].wrote_alone += written.values() if len(block.sources) == 1 else ()
    # The write log of a parallel build is named for a process, and is sometimes lost.
    by_name = {base_name(path).lower(): path for path in linked}
    for path, source in sources.items():
        source.output = _object_of(path, source.command, source.batches or [by_name])
    for name, output in project.items.items():
        if "\ufffd" not in name + output:
            source = sources[spell(name)]
            source.output, source.listed = source.output or spell(output), True
    return sources


def _reads(project: Project, tool: str, spell: TrueCase) -> Iterator[tuple[str, list[str]]]:
    """In the block of a whole batch, a line that names one of its sources starts that source's own list."""
    for block in project.blocks(tool, "read"):
        own: dict[str, list[str]] = {spell(name): [] for name in block.sources}
        shared: list[str] = []
        current = shared
        for path in map(spell, block.lines):
            if path in own:
                current = own[path]
            else:
                current.append(path)
        yield from ((source, shared + files) for source, files in own.items())


@lru_cache(maxsize=1 << 16)
def _role(path: str) -> _Role:
    return "noise" if is_noise(path) else _ROLES.get(path[-4:].lower(), "text")


def _object_flag(command: str) -> str:
    """A file, or a folder with a final `/`. A relative one starts at the project's folder."""
    match = _OBJECT_FLAG.search(command)
    return re.sub(r"[\\/]+", "/", match[1] or match[2]).lower() if match else ""


def _object_of(path: str, command: str, batches: list[dict[str, str]]) -> str | None:
    """A write log lists a whole batch's objects in any order, so the name has to tell."""
    name = base_name(path).lower()
    stem = name.rpartition(".")[0]
    names = (base_name(_object_flag(command)), f"{stem}.obj", f"{name}.obj", f"{stem}.o")
    return next((batch[each] for each in names for batch in reversed(batches) if each in batch), None)


def _interfaces_of(output: str, source: _Source) -> list[str]:
    """A module's interface is named as its object is, unless the project chose another name."""
    name = base_name(output).lower().rpartition(".")[0] + ".ifc"
    named = (batch[name] for batch in source.batches if name in batch)
    return list(dict.fromkeys([*named, *(each for each in source.wrote_alone if _role(each) == "interface")]))


def _flags(path: str, source: _Source, pch: str | None, parser: CommandParser) -> tuple[Flags | None, str]:
    """The flags, and the project's folder, which is what is left of the object's path without /Fo."""
    named, folder = _object_flag(source.command), parent(source.output or "")
    ending = "/" + clean(parent(named))
    is_ending = not is_absolute(named) and folder.lower().endswith(ending)
    directory = folder[: -len(ending)] if is_ending else parent(path)
    if not source.command:
        return None, directory
    # A command has no compiler, and ends with the source in capitals.
    command = re.sub(rf'(?i) "?{re.escape(path)}"?$'.replace("/", r"\\"), "", source.command)
    flags, _ = parser.parse(f"cl.exe {command}", directory, path)
    return replace(flags, makes_pch=pch) if flags.makes_pch and pch else flags, directory


def _still_built(sources: dict[str, _Source], project: Project, linked: set[str]) -> dict[str, _Source]:
    """Logs keep the blocks of sources that were moved or removed, and of the whole project's former place."""

    def is_inside(path: str | None) -> bool:
        return bool(path and project.solution_folder and contains(project.solution_folder, path))

    if any(is_inside(each.output) for each in sources.values()):
        sources = {path: each for path, each in sources.items() if is_inside(each.output) or not each.output}
    was_linked = not project.failed and any(each.output in linked for each in sources.values())
    if was_linked or (project.items and all("\ufffd" not in name for name in project.items)):
        sources = {path: each for path, each in sources.items() if each.listed or each.output in linked}
    # Of the sources that claim one object, the last in this order made it.
    ranked = sorted(sources, key=lambda path: (sources[path].listed, is_inside(path)))
    return {path: sources[path] for path in {sources[path].output or path: path for path in ranked}.values()}
