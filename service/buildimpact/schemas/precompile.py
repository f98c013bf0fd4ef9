"""Advice on precompiled headers."""

from typing import Literal

from msgspec import Struct

from buildimpact.schemas.report import Notice

# As CMake names them.
Language = Literal["C", "CXX", "OBJC", "OBJCXX"]
BuildSystem = Literal["cmake", "meson", "other"]


class Excluded(Struct, frozen=True):
    """A source that must not use a precompiled header, or a header that should stay out of it."""

    path: str
    reason: str


class Measured(Struct, frozen=True):
    """CPU seconds of real compilations. Of a large target, `units` were compiled and stand for all."""

    units: int
    before_seconds: float
    # With the precompiled header, and with the time to build it.
    after_seconds: float


class TargetAdvice(Struct, frozen=True, kw_only=True):
    # Null if the input names no targets. The units then share one command line.
    target: str | None
    language: Language
    # `<string>`, or a path of the project. Empty: the precompiled header that it has should go.
    headers: tuple[str, ...]
    # Those that would use it.
    units: int
    # In a clean build, after the cost of building it, and against the one that the target has now.
    seconds_saved: float | None
    # Of the compile time of all the target's units in this language.
    share_saved: float
    # The target whose precompiled header this one shares. That target bears the cost of building it.
    reuse_from: str | None = None
    # These three are null unless the target has a precompiled header already.
    current: tuple[str, ...] | None = None
    add: tuple[str, ...] | None = None
    drop: tuple[str, ...] | None = None
    skipped_sources: tuple[Excluded, ...] = ()
    left_out: tuple[Excluded, ...] = ()
    measured: Measured | None = None


class NoAdvice(Struct, frozen=True):
    target: str | None
    language: Language
    units: int
    reason: str


class PrecompileReport(Struct, frozen=True, kw_only=True):
    build_system: BuildSystem
    # Of a clean build as it is, and what all the advice saves of it.
    compile_seconds: float | None
    seconds_saved: float | None
    share_saved: float
    # The largest saving first.
    targets: tuple[TargetAdvice, ...]
    not_worthwhile: tuple[NoAdvice, ...]
    # The advice in the build system's own language.
    script: str = ""
    warnings: tuple[Notice, ...] = ()
