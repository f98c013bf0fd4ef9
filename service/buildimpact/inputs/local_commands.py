"""The compile commands of a build folder on this machine, whether it is built or only configured."""

from dataclasses import dataclass
from pathlib import Path

from buildimpact.inputs.builds.assembly.indirect_inputs import inputs_by_output
from buildimpact.inputs.builds.discovery import configured_folders
from buildimpact.inputs.builds.loading import load_build
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import command_of, no_commands
from buildimpact.inputs.layout import find_layout, given_folder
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
    # For each file that the build writes, the files whose change makes it write that again.
    inputs: dict[str, list[str]]


def compile_commands(build: Path, limits: Limits, *, optional: bool = False) -> list[CompileCommand]:
    """`build` is a folder of CMake or Meson, any folder with a compile_commands.json, or that file.

    With `optional`, the targets that a plain build leaves out (EXCLUDE_FROM_ALL) count too.
    """
    return local_build(build, limits, optional=optional).commands


def local_build(
    build: Path, limits: Limits, root: str | None = None, *, optional: bool = False
) -> LocalBuild:
    with open_paths([build], limits) as source:
        options = ReadOptions(local=True, limits=limits)
        loaded = load_build(configured_folders(source)[0], options, Warnings())
    skipped = set() if optional else loaded.graph.optional()
    commands = (command_of(each) for each in loaded.graph.compilations if each.output not in skipped)
    if not (known := list(filter(None, commands))):
        raise no_commands(str(build))
    sources = (each.source for each in known)
    stated = given_folder(root, options) or loaded.root
    layout = find_layout(options, sources=sources, build_dir=loaded.directory, root=stated)
    return LocalBuild(known, loaded.directory, layout.root or loaded.directory, inputs_by_output(loaded))
