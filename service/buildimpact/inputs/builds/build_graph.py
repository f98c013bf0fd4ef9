"""What a build tool would do (its graph), and what is known of one build that it ran."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from buildimpact.inputs.builds.build_folder import BuildFolder
from buildimpact.inputs.builds.records import Records
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.layout import UNKNOWN_BUILD
from buildimpact.inputs.named_files import NamedFiles
from buildimpact.inputs.options import ReadOptions
from buildimpact.lazy import cached_property
from buildimpact.toolchain.command_line import Flags


@dataclass
class BuildGraph:
    """Paths are absolute."""

    compilations: list[Compilation] = field(default_factory=list)
    # What vouches that these are all the units. With "none", the records decide which units exist.
    authority: Literal["tool", "database", "none"] = "none"
    # For each file that the build writes, the files whose change makes it write that again.
    # A compilation's own source is left out. None: the build graph is not at hand.
    inputs: dict[str, list[str]] | None = None
    # Outputs that a plain build leaves out (EXCLUDE_FROM_ALL). It is asked only if some have no record.
    optional: Callable[[], set[str]] = set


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
    # As the build tool or the user states it.
    root: str | None = None
    graph: BuildGraph = field(default_factory=BuildGraph)
    # By absolute output.
    seconds: dict[str, float] = field(default_factory=dict)
    # By unit key, once the snapshot is assembled.
    flags: dict[str, Flags | None] = field(default_factory=dict)

    @property
    def build_dir(self) -> str:
        return self.options.build_dir or self.directory

    @cached_property
    def files(self) -> NamedFiles:
        return NamedFiles(self.folder.source, local=self.options.local)
