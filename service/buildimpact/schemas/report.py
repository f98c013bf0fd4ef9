"""The rebuild-cost report of one commit or change."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Basis = Literal["compiler", "doxygen", "scan"]
BudgetStatus = Literal["pass", "fail", "no_baseline", "inconclusive", "not_configured"]

IncludeSeconds = Literal["traced", "fitted", "spread"]

DEFAULT_VARIANT = "default"
# `from` is a Python keyword.
INCLUDE_NAMES = {"includer": "from", "included": "to"}


class Notice(Struct, frozen=True):
    """A warning: a stable code, and a message whose last sentence says what to do."""

    code: str
    message: str


class Base(Struct, frozen=True):
    """The snapshot compared against, `distance` commits behind the one `requested`."""

    commit: str
    requested: str
    distance: int


class Causes(Struct, frozen=True):
    """Units that rebuild for each cause. One unit may have several."""

    files: int
    command: int | None = None
    generated: int | None = None


class PathStep(Struct, frozen=True):
    """One step of a critical path. `name` is a compilation's source, or what any other step writes."""

    kind: Literal["compile", "generate", "copy", "link", "configure", "symbols"]
    name: str
    target: str | None
    seconds: float


class Rebuild(Struct, frozen=True):
    """The union of the units that rebuild."""

    units: int
    share: float | None
    compile_seconds: float | None
    wall_seconds: float | None
    causes: Causes
    # The share of these units whose seconds were measured and not estimated.
    measured_share: float | None = None
    changed_generated: tuple[str, ...] = ()
    # The rest is null unless the build's other steps, and their timings, are known.
    links: int | None = None
    link_seconds: float | None = None
    # Generators, copies and configuring.
    generate_seconds: float | None = None
    # The span of all steps on the report's number of jobs.
    build_seconds: float | None = None
    # The longest chain of steps that need each other, which no number of jobs shortens.
    critical_path_seconds: float | None = None
    critical_path: tuple[PathStep, ...] | None = None
    # The steps that run but were never timed. Each counts as the mean of its kind, or else as 0.
    untimed_steps: int | None = None


class ChangedFile(Struct, frozen=True):
    path: str
    units: int
    only_units: int
    compile_seconds: float | None
    # The snapshot's file that `path` stands for; null if no unit reads it.
    matched: str | None = None


class HeaderRow(Struct, frozen=True):
    rank: int
    path: str
    units: int
    share: float | None
    compile_seconds: float | None
    wall_seconds: float | None
    units_delta: int | None


class Timing(Struct, frozen=True):
    """Where the seconds come from, counted in units."""

    jobs: int
    measured_units: int
    inherited_units: int
    estimated_units: int
    measured_share: float
    # `wall`: each compilation's duration as logged. `steadied`: that, divided by `load_factor` for
    # `steadied_units`, which were compiled on a busier machine than in a recent build.
    kind: Literal["wall", "steadied"] = "wall"
    steadied_units: int = 0
    load_factor: float | None = None
    # How a unit's time is split among its includes: by clang's traces, by a fitted rate, or evenly.
    include_seconds: IncludeSeconds = "spread"


class Include(Struct, frozen=True, rename=INCLUDE_NAMES):
    includer: str
    included: str
    # The first line that is followed, and every line that names the file.
    line: int | None = None
    lines: tuple[int, ...] = ()


class Regression(Struct, frozen=True, kw_only=True, rename=INCLUDE_NAMES):
    """A new include, and its share of what the existing units now read on top."""

    includer: str
    included: str
    line: int | None
    pairs_added: int
    units: int
    bytes_added: int | None = None
    seconds_added: float | None = None
    # With system files, which `bytes_added` leaves out.
    parsed_bytes_added: int | None = None
    # `to` is a system header, named as the line writes it.
    system: bool = False
    # Every line that names the file.
    lines: tuple[int, ...] = ()


class Improvement(Struct, frozen=True, kw_only=True, rename=INCLUDE_NAMES):
    """A removed include, and its share of what units no longer read. `line` is in the base."""

    includer: str
    included: str
    line: int | None
    pairs_removed: int
    units: int
    bytes_removed: int | None = None
    seconds_removed: float | None = None
    parsed_bytes_removed: int | None = None
    system: bool = False


class Cycle(Struct, frozen=True):
    """A new include cycle: its files in order, and the new include that closes it."""

    files: tuple[str, ...]
    closed_by: Include


class Growth(Struct, frozen=True, kw_only=True):
    """How the clean build differs from the base's. New units are growth, never a regression."""

    pairs_delta: int
    units_added: int
    units_removed: int
    pairs_in_new_units: int
    # Pairs that the units on both sides gained and lost, with renames followed.
    pairs_gained: int
    pairs_lost: int


class Violation(Struct, frozen=True):
    rule: str
    message: str
    path: str | None = None
    line: int | None = None


class Verdict(Struct, frozen=True):
    """`enforced` is false in informational mode and under an override; a failure then exits 0."""

    status: BudgetStatus = "not_configured"
    violations: tuple[Violation, ...] = ()
    enforced: bool = True
    override: str | None = None
    # Why the status is `inconclusive` or `no_baseline`.
    reason: str | None = None
    # The same as a stable code, and how to get a verdict.
    cause: str | None = None
    next_step: str | None = None
    # The budget's `require_verdict`: if enforced, those two statuses exit 2.
    required: bool = False

    @property
    def blocks(self) -> bool:
        return self.status == "fail" and self.enforced

    @property
    def blocks_unjudged(self) -> bool:
        return self.required and self.enforced


class Report(Struct, frozen=True, kw_only=True):
    project: str | None = None
    variant: str = DEFAULT_VARIANT
    commit: str | None = None
    base: Base | None = None
    basis: Basis
    # How a scan decided which #if branches to follow.
    scan_method: str | None = None
    complete: bool
    total_units: int
    total_pairs: int
    # What a clean build parses, system files too, and how that differs from the base.
    parsed_bytes: int | None = None
    parsed_bytes_delta: int | None = None
    timing: Timing | None = None
    rebuild: Rebuild | None = None
    changed: tuple[ChangedFile, ...] | None = None
    total_headers: int
    headers: tuple[HeaderRow, ...]
    growth: Growth | None = None
    regressions: tuple[Regression, ...] | None = None
    improvements: tuple[Improvement, ...] | None = None
    new_cycles: tuple[Cycle, ...] | None = None
    budget: Verdict = Verdict()
    warnings: tuple[Notice, ...] = ()


def examples(items: Sequence[str], shown: int = 3) -> str:
    """The first few of `items`, for a message."""
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + more
