"""What a statement of a Ninja manifest does, and the target that it belongs to."""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec

from buildimpact.inputs.builds.build_folder import BuildFolder
from buildimpact.inputs.builds.build_graph import BuildStep, BuildStepKind, kind_of_command
from buildimpact.inputs.builds.ninja.manifest import REGENERATING_RULES, Edge, Manifest, bindings_of
from buildimpact.inputs.compile_database import OBJECT_ENDINGS
from buildimpact.model.paths import base_name, below, joined, parent

_KINDS: dict[str, BuildStepKind] = {
    "phony": "alias",
    # GN's way to name a group of files.
    "stamp": "alias",
    "copy": "copy",
    "CMAKE_SYMLINK_LIBRARY": "copy",
    "CMAKE_SYMLINK_EXECUTABLE": "copy",
    "SHSYM": "symbols",
    **dict.fromkeys(REGENERATING_RULES, "configure"),
}
_CMAKE_FOLDER = re.compile(r"CMakeFiles[/\\]([^/\\\n]+)\.dir\b")
# Such as `CXX_COMPILER__app_unscanned_Debug`. A character that a rule's name cannot hold is written `.2b`.
_CMAKE_RULE = re.compile(r"\w+?_(?:COMPILER|LINKER)__(.+?)(?:_(?:un)?scanned)?_[^_]*")
# What a custom target runs, and the alias for what a target's compilations wait for.
_CMAKE_GROUP = re.compile(r"/(?:CMakeFiles/|cmake_object_order_depends_target_)([^/.]+)$")


class _MesonTarget(msgspec.Struct):
    name: str
    type: str = ""
    filename: list[str] = []


def kind_of(edge: Edge, manifest: Manifest) -> BuildStepKind:
    """For a statement that is no compilation."""
    if edge.rule in _KINDS:
        return _KINDS[edge.rule]
    if edge.rule.startswith("CUSTOM_COMMAND"):
        return kind_of_command(command_of(edge, manifest))
    reads_objects = any(name.endswith(OBJECT_ENDINGS) for name in edge.explicit)
    return "link" if reads_objects or "link" in edge.rule.lower() else "generate"


def command_of(edge: Edge, manifest: Manifest) -> str:
    return value_of(edge, manifest, "command")


def value_of(edge: Edge, manifest: Manifest, name: str) -> str:
    files = {"in": " ".join(edge.explicit), "in_newline": "\n".join(edge.explicit), "out": edge.outputs[0]}
    return manifest.value(edge, name, {**bindings_of(edge.bindings), **files})


def cmake_target(edge: Edge) -> str | None:
    """The target of one of CMake's compilations or links. All statements of a rule have the same one."""
    if not (rule := _CMAKE_RULE.fullmatch(edge.rule)):
        return None
    folder = _CMAKE_FOLDER.search(bindings_of(edge.bindings).get("OBJECT_DIR", edge.outputs[0]))
    return folder[1] if folder else re.sub(r"\.([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), rule[1])


def name_targets(steps: Sequence[BuildStep], folder: BuildFolder, build_dir: str) -> None:
    """Give a target to the steps whose rules name none: that of the link or group which they serve."""
    stated = _meson_targets(folder, build_dir)
    unnamed = {output: step for step in steps if not step.target for output in step.outputs}
    for step in steps:
        output = step.outputs[0]
        if step.kind == "link":
            step.target = step.target or stated.get(output) or below(build_dir, output) or base_name(output)
            served = step.inputs
        elif step.kind != "compile" and (group := _CMAKE_GROUP.search(output)):
            step.target = group[1]
            served = step.inputs + step.order_only
        else:
            step.target = stated.get(output, step.target)
            continue
        kinds = ("compile",) if step.kind == "link" else ("generate", "copy")
        for own in filter(None, map(unnamed.get, served)):
            if own.kind in kinds and not own.target:
                own.target = step.target


def _meson_targets(folder: BuildFolder, build_dir: str) -> dict[str, str]:
    """Meson's name for the target that each file is the result of."""
    member = folder.get("meson-info/intro-targets.json")
    try:
        targets = msgspec.json.decode(member.read(), type=list[_MesonTarget]) if member else []
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        # Ninja builds a target by the name of its file too.
        return {}
    uses = Counter(target.name for target in targets)

    def unambiguous(target: _MesonTarget) -> str:
        """A library and a program may share a name. `meson compile` then wants `folder/name:type`."""
        if uses[target.name] == 1:
            return target.name
        inside = below(build_dir, parent(joined(None, target.filename[0]))) or "."
        return f"{inside}/{target.name}:{target.type.replace(' ', '_')}"

    return {joined(None, path): unambiguous(target) for target in targets for path in target.filename}
