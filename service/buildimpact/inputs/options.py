"""What every reader is given beside its source, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import PathRules
from buildimpact.settings import Limits
from buildimpact.sources.source import Member
from buildimpact.toolchain.command_line import Flags
from buildimpact.toolchain.files_read import Preprocessor


@dataclass(frozen=True)
class ReadOptions:
    # As the input's own paths spell them. They need not exist here.
    root: str | None = None
    build_dir: str | None = None
    # Which to count, of several that MSBuild or Bazel built side by side.
    configuration: str | None = None
    # A compile_commands.json, or source paths, one line for each compilation.
    units: Member | None = None
    # The repository's [paths], with --include-dir added.
    rules: PathRules = field(default_factory=PathRules)
    # Rank the files outside the root among the headers, under their absolute paths.
    system_files: bool = False
    # False on a server: no path named in the input may then be opened, resolved or even tested.
    local: bool = False
    # Asks the compilers what each unit reads. Only the command line can supply it.
    preprocess: Preprocessor | None = None
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class BuildTimes:
    """When a build ran, in nanoseconds since 1970, as far as its files tell."""

    # By unit key.
    compiled: Mapping[str, int] = field(default_factory=dict)
    # When its manifest or makefiles were generated. 0: unknown.
    configured: int = 0
    # The keys of the units that a plain build leaves alone. It is slow.
    optional: Callable[[], set[str]] = set

    @property
    def latest(self) -> int:
        return max(self.compiled.values(), default=0)


@dataclass(frozen=True)
class ReadResult:
    snapshot: Snapshot
    # What was found, for the user: "2,102 Doxygen maps".
    found: str
    # The source root as the input spells it, where that is known.
    root: str | None = None
    # A build's folder, spelled likewise, and its units' flags by their keys. Never store or send the flags.
    build_dir: str | None = None
    flags: Mapping[str, Flags | None] = field(default_factory=dict)
    times: BuildTimes = BuildTimes()
