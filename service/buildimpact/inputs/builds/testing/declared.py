"""A test as its build system declares it."""

from dataclasses import dataclass, field

from buildimpact.model.registered_test import Naming


@dataclass
class DeclaredTest:
    # Where relative paths among its words start.
    directory: str
    # A program and its arguments, for each configuration. They may hold secrets: never store or send them.
    commands: list[list[str]] = field(default_factory=list)
    # Further text that may name files: variables as NAME=value, and stated dependencies.
    mentions: list[str] = field(default_factory=list)
    # These three are as in RegisteredTest.
    fixtures: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    naming: Naming = "declared"
    # For a pending test, the target whose program will tell the names, if that is known.
    target: str | None = None
    # The runner lets it see only the files that it mentions, as Bazel does.
    sealed: bool = False
