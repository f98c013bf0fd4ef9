"""What a build tool would do (its graph), and what is known of one build that it ran."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from buildimpact.inputs.builds.build_folder import BuildFolder
from buildimpact.inputs.builds.records import Records
from buildimpact.inputs.builds.testing.declared import DeclaredTest
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.layout import UNKNOWN_BUILD
from buildimpact.inputs.named_files import NamedFiles, text_of
from buildimpact.inputs.options import BuildTimes, ReadOptions
from buildimpact.lazy import cached_property
from buildimpact.model.paths import below
from buildimpact.model.records import StepKind
from buildimpact.sources.source import Member
from buildimpact.toolchain.command_line import Flags

# An alias, such as Ninja's `phony`, only gives a name to its inputs.
BuildStepKind = StepKind | Literal["compile", "alias"]

# Commands that change no content, in a line of several: moving to a folder, or making one.
_PREPARATION = re.compile(r"@?(?:cd |mkdir |.* -E make_directory )")
_COPY = re.compile(r"@?(?:(?:\S*/)?(?:cp|ln|install) |.* (?:-E (?:copy|create_symlink)|--internal copy))")


class BuildStep(msgspec.Struct, gc=False):
    """One rule of the build tool. Paths are absolute."""

    kind: BuildStepKind
    outputs: list[str]
    # A change to one of these runs the step again. A compilation's own source is left out.
    inputs: list[str]
    # These must exist first, but a change to them runs nothing.
    order_only: list[str] = []
    target: str | None = None
    # Gives the command's text, which may hold secrets: never store or send it.
    command: Callable[[], str] = str
    # Where a generator lists the further files that it read.
    depfile: str | None = None
    # Where that file's relative paths start. None: the build folder.
    directory: str | None = None


def kind_of_command(command: str) -> StepKind:
    """Whether a custom command only copies, or may write anything."""
    parts = [part for part in re.split(r" && |\n", command) if not _PREPARATION.match(part)]
    return "copy" if len(parts) == 1 and _COPY.match(parts[0]) else "generate"


@dataclass
class BuildGraph:
    """Paths are absolute."""

    compilations: list[Compilation] = field(default_factory=list)
    # What vouches that these are all the units. With "none", the records decide which units exist.
    authority: Literal["tool", "database", "none"] = "none"
    # Every rule, the compilations' among them. None: the build tool's rules are not at hand.
    steps: list[BuildStep] | None = None
    # Outputs that a plain build leaves out (EXCLUDE_FROM_ALL). It is slow, so ask only if some are unbuilt.
    optional: Callable[[], set[str]] = set
    # By name, where the tests are among the build tool's own rules.
    tests: dict[str, DeclaredTest] = field(default_factory=dict)

    # Where `steps` is None: those upstream of a unit, as far as a makefile could be understood.
    some_steps: list[BuildStep] = field(default_factory=list)

    @property
    def known_steps(self) -> list[BuildStep]:
        return self.some_steps if self.steps is None else self.steps

    @cached_property
    def producers(self) -> dict[str, BuildStep]:
        """The step that writes each file."""
        return {output: step for step in self.known_steps for output in step.outputs}


@dataclass
class Build:
    """A loader fills this in, and the assembly makes a snapshot of it."""

    folder: BuildFolder
    # Their root and build folder are absolute.
    options: ReadOptions
    warnings: Warnings
    records: Records = field(default_factory=Records)
    # The absolute path that the folder's home had, where relative paths start. A stand-in if unknown.
    directory: str = UNKNOWN_BUILD
    # The tool's own files show that it built on this disk, though its records lie apart from `directory`.
    ran_here: bool = False
    # As the build tool or the user states it.
    root: str | None = None
    graph: BuildGraph = field(default_factory=BuildGraph)
    # By absolute output.
    seconds: dict[str, float] = field(default_factory=dict)
    # By unit key, once the snapshot is assembled.
    flags: dict[str, Flags | None] = field(default_factory=dict)
    times: BuildTimes = field(default_factory=BuildTimes)
    # The positions of the units that are older than a file on this disk that they read.
    outdated: Sequence[int] = ()

    @property
    def build_dir(self) -> str:
        return self.options.build_dir or self.directory

    @cached_property
    def files(self) -> NamedFiles:
        return NamedFiles(self.folder.source, local=self.options.local)

    def member_at(self, path: str) -> Member | None:
        """The file at an absolute path: in the input, else on this disk if the input is local."""
        name = below(self.directory, path)
        return (self.folder.get(name) if name else None) or self.files.on_disk(path)

    def exists(self, path: str) -> bool:
        return self.member_at(path) is not None

    def text_at(self, path: str) -> str | None:
        return text_of(member) if (member := self.member_at(path)) else None

    def has_run(self, step: BuildStep) -> bool:
        """Ninja also logs commands such as `install` and `test`, which write no file of their own."""
        first = step.outputs[0]
        is_command = first.endswith(".util") or "/meson-internal__" in first
        return not is_command and (first in self.seconds or self.exists(first))
