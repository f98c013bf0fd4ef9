"""The compilations and the build graph in a Ninja manifest."""

import re
from collections.abc import Container
from functools import cache, partial

import msgspec

from buildimpact.inputs.builds.build_folder import MANIFEST_NAME, BuildFolder
from buildimpact.inputs.builds.build_graph import Build, BuildGraph, BuildStep
from buildimpact.inputs.builds.ninja.manifest import Edge, Manifest, bindings_of
from buildimpact.inputs.builds.ninja.steps import cmake_target, command_of, kind_of, name_targets, value_of
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import (
    PCH_ENDINGS,
    Compilation,
    compilation_of,
    is_compilation,
    may_be_object,
)
from buildimpact.inputs.named_files import text_of
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import is_source, joined
from buildimpact.toolchain.command_line import CommandParser, Flags
from buildimpact.toolchain.compiler_calls import runs_compiler

# Stand-ins for a unit's own files, so that one parse of a command serves a whole target.
_OUTPUT, _SOURCE = "<output>.o", "<source>.c"
# Module scans rewrite these only when imports change, though every source of the target feeds them.
_SCAN_RESULTS = (".modmap", ".dd", ".ddi")
_CONFIGURATION = re.compile(r"build-([^/]+)\.ninja")


def load_manifest(folder: BuildFolder, built: Container[str], warnings: Warnings) -> Manifest | None:
    """The folder's manifest. Of a multi-config build's, the one whose outputs are `built`, or the default."""

    def load(name: str) -> str | None:
        path = joined(None, name)
        member = folder.get(path) or (
            folder.find(path.rpartition("/")[2]) if len(folder.source) < 64 else None
        )
        return text_of(member) if member else None

    def objects_built(manifest: Manifest) -> set[str]:
        return {output for edge in manifest.edges if (output := edge.outputs[0]) in built}

    chosen = Manifest(MANIFEST_NAME, load) if folder.get(MANIFEST_NAME) else None
    if chosen and not folder.get("CMakeFiles/common.ninja") and not chosen.missing:
        return chosen
    names = (name.removeprefix(folder.home) for name in folder.source if name.endswith(".ninja"))
    counted = objects_built(chosen) if chosen else set()
    for match in filter(None, map(_CONFIGURATION.fullmatch, sorted(names))):
        other = Manifest(match[0], load)
        if not chosen or (not counted and objects_built(other)):
            chosen, counted = other, objects_built(other)
        elif objects_built(other) - counted:
            warnings.add("several_configurations", match[1])
    return chosen


def ninja_graph(manifest: Manifest, build: Build) -> BuildGraph:
    commands, build_dir = _Commands(manifest, build), build.directory
    # A file of rules holds no build statements, so every unit is known without it.
    missing = [name for name in manifest.missing if not name.endswith("rules.ninja")]
    build.warnings.add("manifest_partial", *missing)
    steps: list[BuildStep] = []
    graph = BuildGraph([], "none" if missing else "tool", steps, partial(_optional, manifest, build_dir))
    modules = _module_edges(manifest, build.folder)
    absolute = cache(partial(joined, build_dir))
    targets: dict[str, str | None] = {}
    for edge in manifest.edges:
        outputs, names = edge.outputs, edge.explicit + edge.implicit
        # Without inputs, `phony` only says that a file may be missing; Meson's PHONY is no file at all.
        may_be_missing = edge.rule == "phony" and not names and not edge.order_only
        if outputs[0].endswith(_SCAN_RESULTS) or (may_be_missing and outputs != ["PHONY"]):
            continue
        if imports := modules.get(outputs[0]):
            names, outputs = names + imports.implicit, outputs + imports.outputs[1:]
        if edge.rule not in targets:
            targets[edge.rule] = cmake_target(edge)
        if compilation := commands.compilation(edge):
            graph.compilations.append(compilation)
        step = BuildStep(
            "compile" if compilation else kind_of(edge, manifest),
            list(dict.fromkeys(map(absolute, outputs))),
            [absolute(name) for name in names[bool(compilation) :] if not name.endswith(_SCAN_RESULTS)],
            list(map(absolute, edge.order_only)),
            targets[edge.rule],
            partial(command_of, edge, manifest),
        )
        if step.kind == "generate" and (depfile := value_of(edge, manifest, "depfile")):
            step.depfile = absolute(depfile)
        steps.append(step)
    name_targets(steps, build.folder, build_dir)
    return graph


def _module_edges(manifest: Manifest, folder: BuildFolder) -> dict[str, Edge]:
    """What C++ module scans added to each compilation: the interfaces that it writes and imports."""
    edges: dict[str, Edge] = {}
    for name in (edge.outputs[0] for edge in manifest.edges):
        if name.endswith(".dd") and (member := folder.get(name)):
            scanned = Manifest(name, {name: text_of(member)}.get)
            edges.update((edge.outputs[0], edge) for edge in scanned.edges)
    return edges


def _optional(manifest: Manifest, build_dir: str) -> set[str]:
    if not manifest.defaults:
        return set()
    producers = {output: edge for edge in manifest.edges for output in edge.outputs}

    def needed(name: str) -> list[str]:
        edge = producers.get(name)
        return [*edge.outputs, *edge.explicit, *edge.implicit, *edge.order_only] if edge else []

    return {joined(build_dir, name) for name in producers.keys() - reached_from(manifest.defaults, needed)}


class _Commands:
    def __init__(self, manifest: Manifest, build: Build) -> None:
        self._manifest = manifest
        self._build_dir = build.directory
        self._parser = CommandParser(build.files.text)
        self._known: dict[tuple[str, object, str], Flags | None] = {}

    def compilation(self, edge: Edge) -> Compilation | None:
        if not edge.explicit or edge.rule == "phony":
            return None
        source, output = edge.explicit[0], edge.outputs[0]
        # CMake can be told to compile any file as C++. `objcopy` also makes objects, of any file.
        is_object = is_compilation(source, output) and (
            is_source(source) or output.endswith(PCH_ENDINGS) or "_COMPILER_" in edge.rule
        )
        # What a custom command compiles is found from its text.
        if edge.rule.startswith("CUSTOM_COMMAND") or not (is_object or may_be_object(source, output)):
            return None
        key = edge.rule, edge.scope, edge.bindings.replace(output, _OUTPUT)
        if key not in self._known:
            self._known[key] = self._flags(msgspec.structs.replace(edge, bindings=key[2]))
        flags, directory = self._known[key], self._build_dir
        if not is_object and not ("_COMPILER" in edge.rule or (flags and runs_compiler(flags.words))):
            return None
        return compilation_of(joined(directory, source), joined(directory, output), directory, flags)

    def _flags(self, edge: Edge) -> Flags | None:
        given = {**bindings_of(edge.bindings), "in": _SOURCE, "in_newline": _SOURCE, "out": _OUTPUT}
        command = self._manifest.value(edge, "command", given)
        # Ninja writes its own response files, and deletes them after use.
        if "@" in command and (name := self._manifest.value(edge, "rspfile", given)):
            command = command.replace(f"@{name}", self._manifest.value(edge, "rspfile_content", given))
        return self._parser.parse(command, self._build_dir, _SOURCE)[0] if command else None
