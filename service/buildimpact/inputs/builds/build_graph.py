"""What a build tool would do, as opposed to what it has done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from buildimpact.inputs.compile_database import Compilation


@dataclass
class BuildGraph:
    """Paths are absolute."""

    compilations: list[Compilation] = field(default_factory=list)
    # Who says that these are all the units. With "none", they only lend their sources and commands.
    authority: Literal["tool", "database", "none"] = "none"
    # For each file that the build writes, the files whose change makes it write that again.
    # A compilation's own source is left out. None: the build graph is not at hand.
    inputs: dict[str, list[str]] | None = None
    # Outputs that a plain build leaves out (EXCLUDE_FROM_ALL). It is asked only if some have no record.
    optional: Callable[[], set[str]] = set
