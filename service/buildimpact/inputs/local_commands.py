"""The compile commands of a build folder on this machine, whether it is built or only configured."""

from pathlib import Path

from buildimpact.inputs.builds.discovery import configured_folders
from buildimpact.inputs.builds.loading import load_build
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import command_of, no_commands
from buildimpact.inputs.options import ReadOptions
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths
from buildimpact.toolchain.compile_command import CompileCommand


def compile_commands(build: Path, limits: Limits, *, optional: bool = False) -> list[CompileCommand]:
    """`build` is a folder of CMake or Meson, any folder with a compile_commands.json, or that file.

    With `optional`, the targets that a plain build leaves out (EXCLUDE_FROM_ALL) count too.
    """
    with open_paths([build], limits) as source:
        options = ReadOptions(local=True, limits=limits)
        graph = load_build(configured_folders(source)[0], options, Warnings()).graph
    skipped = set() if optional else graph.optional()
    commands = (command_of(each) for each in graph.compilations if each.output not in skipped)
    if not (known := list(filter(None, commands))):
        raise no_commands(str(build))
    return known
