"""What a change affects."""

from typing import Literal

from msgspec import Struct

from buildimpact.schemas.report import Basis, Notice

ListKind = Literal["sources", "units", "targets", "tests", "to-build"]


class Totals(Struct, frozen=True):
    """How many of each kind the whole build has."""

    units: int
    sources: int
    targets: int | None
    tests: int | None


class Affected(Struct, frozen=True, kw_only=True):
    """Each list may be too long, but never too short. One that the input cannot give is null."""

    commit: str | None = None
    base: str | None = None
    basis: Basis
    # Nothing can be ruled out, so each list holds all that the build has.
    everything: bool
    # Why the lists hold more than is proved to be affected.
    reasons: tuple[Notice, ...]
    units: tuple[str, ...]
    sources: tuple[str, ...]
    targets: tuple[str, ...] | None
    tests: tuple[str, ...] | None
    # The targets, and those that the tests need to run in a build folder where nothing is built yet.
    to_build: tuple[str, ...] | None
    # Skipping these is safe even where the change adds tests.
    unaffected_tests: tuple[str, ...] | None
    totals: Totals
    warnings: tuple[Notice, ...] = ()
