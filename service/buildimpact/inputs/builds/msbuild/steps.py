"""A project's link, and its other tools: resource and shader compilers, MIDL, and custom build steps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from buildimpact.inputs.builds.build_graph import BuildStep, BuildStepKind
from buildimpact.inputs.builds.msbuild.tracking_logs import Project, TrueCase

LINKERS = ("link", "lib")
_LINKED = (".exe", ".dll", ".pyd", ".lib")
# What tools open for their own sake, and the placeholder that CMake gives a custom command as its source.
_NOISE = (
    ".nls",
    ".mui",
    ".pdb",
    ".idb",
    ".ilk",
    ".tmp",
    ".exe.config",
    ".ifc.d.json",
    ".module.json",
    ".rule",
)
_IMPORT_LIBRARY = re.compile(r'/IMPLIB:"([A-Za-z]:[^"]+)"')


def is_noise(path: str) -> bool:
    return path.lower().endswith(_NOISE) or path[1:11].lower() == ":/windows/"


def _files(names: Iterable[str], spell: TrueCase) -> list[str]:
    return [path for path in dict.fromkeys(map(spell, names)) if not is_noise(path)]


def last_link(project: Project, spell: TrueCase) -> BuildStep | None:
    """Each new set of objects adds a block, and the earlier ones stay."""
    for tool in LINKERS:
        for block in reversed(list(project.blocks(tool, "write"))):
            if not (outputs := _files(block.lines, spell)):
                continue
            outputs.sort(key=lambda path: [not path.lower().endswith(ending) for ending in _LINKED])
            read, command = (
                [
                    line
                    for each in project.blocks(tool, kind)
                    if each.sources == block.sources
                    for line in each.lines
                ]
                for kind in ("read", "command")
            )
            # Users of a DLL link with its import library, which the write log leaves out.
            if "/DLL" in " ".join(command).split():
                outputs = _files([*outputs, *_IMPORT_LIBRARY.findall(" ".join(command))], spell)
            inputs = [path for path in _files([*block.sources, *read], spell) if path not in outputs]
            return BuildStep("link", outputs, inputs, target=project.name)
    return None


def generators(project: Project, tool: str, spell: TrueCase) -> Iterator[BuildStep]:
    read: dict[str, list[str]] = defaultdict(list)
    for block in project.blocks(tool, "read"):
        for source in block.sources:
            read[spell(source)] += block.lines
    for block in project.blocks(tool, "write"):
        if outputs := _files(block.lines, spell):
            names = [name for source in block.sources for name in (source, *read[spell(source)])]
            inputs = [path for path in _files(names, spell) if path not in outputs]
            # This is how CMake has itself run again.
            kind: BuildStepKind = (
                "configure" if outputs[0].lower().endswith("/generate.stamp") else "generate"
            )
            yield BuildStep(kind, outputs, inputs, target=None if kind == "configure" else project.name)
