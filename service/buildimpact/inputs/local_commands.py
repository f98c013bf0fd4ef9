"""The compile commands of a build folder on this machine, whether it is built or only configured."""

from collections.abc import Iterable
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.inputs.builds.discovery import find_folders
from buildimpact.inputs.builds.loading import load_build
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import Compilation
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
        graph = load_build(find_folders(source)[0], options, Warnings()).graph
    skipped = set() if optional else graph.optional()
    if not (commands := commands_of(each for each in graph.compilations if each.output not in skipped)):
        raise no_commands(str(build))
    return commands


def commands_of(compilations: Iterable[Compilation]) -> list[CompileCommand]:
    """The commands of those compilations whose command is known."""
    return [
        CompileCommand.of(each.flags.words, each.directory, each.source, each.output)
        for each in compilations
        if each.flags and each.flags.words and each.directory
    ]


def no_commands(where: str) -> InputError:
    return InputError(
        f"{where} holds no compile commands",
        hint="Give a build folder that CMake or Meson has configured, or a compile_commands.json.",
    )
