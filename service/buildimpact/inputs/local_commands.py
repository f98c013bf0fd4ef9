"""The compile commands of a build folder on this machine, whether it is built or only configured."""

from dataclasses import dataclass
from pathlib import Path

from buildimpact.inputs.builds.discovery import configured_folders
from buildimpact.inputs.builds.loading import load_build
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import command_of, no_commands
from buildimpact.inputs.layout import find_layout
from buildimpact.inputs.options import ReadOptions
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths
from buildimpact.toolchain.compile_command import CompileCommand


@dataclass(frozen=True)
class LocalBuild:
    commands: list[CompileCommand]
    folder: str
    # The top of the checkout, or else the source root.
    root: str


def compile_commands(build: Path, limits: Limits, *, optional: bool = False) -> list[CompileCommand]:
    """`build` is a folder of CMake or Meson, any folder with a compile_commands.json, or that file.

    With `optional`, the targets that a plain build leaves out (EXCLUDE_FROM_ALL) count too.
    """
    return local_build(build, limits, optional=optional).commands


def local_build(
    build: Path, limits: Limits, root: str | None = None, *, optional: bool = False
) -> LocalBuild:
    with open_paths([build], limits) as source:
        options = ReadOptions(root=root, local=True, limits=limits)
        loaded = load_build(configured_folders(source)[0], options, Warnings())
    skipped = set() if optional else loaded.graph.optional()
    commands = (command_of(each) for each in loaded.graph.compilations if each.output not in skipped)
    if not (known := list(filter(None, commands))):
        raise no_commands(str(build))
    sources = (each.source for each in known)
    layout = find_layout(options, sources=sources, build_dir=loaded.directory, root=loaded.root)
    return LocalBuild(known, loaded.directory, layout.root or loaded.directory)
