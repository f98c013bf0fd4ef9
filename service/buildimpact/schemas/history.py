"""Projects, their commits, and what edits have cost over time."""

from datetime import datetime

from msgspec import Struct

from buildimpact.schemas.report import Basis, BudgetStatus, Notice


class Variant(Struct, frozen=True):
    name: str
    commits: int
    last_received_at: datetime


class Project(Struct, frozen=True, kw_only=True):
    name: str
    # Null until set. History then follows `ci_default_branch`, which the latest upload from CI named.
    default_branch: str | None = None
    ci_default_branch: str | None = None
    repository_url: str | None = None
    public: bool = False
    variants: tuple[Variant, ...] = ()

    @property
    def trunk(self) -> str | None:
        return self.default_branch or self.ci_default_branch


class Branch(Struct, frozen=True):
    name: str
    # The commit that it is at.
    head: str


class CommitRow(Struct, frozen=True, kw_only=True):
    """`pairs_delta` and the rebuild are the commit's own. The budget judged all that changed since `base`."""

    commit: str
    parent: str | None
    branch: str | None
    pull_request: str | None
    subject: str | None
    committed_at: datetime | None
    received_at: datetime
    basis: Basis
    complete: bool
    total_units: int
    total_pairs: int
    total_bytes: int | None
    total_seconds: float | None
    pairs_delta: int | None
    rebuild_units: int | None
    rebuild_seconds: float | None
    budget_status: BudgetStatus
    base: str | None = None
    # The reason given for passing over the budget. With the status `fail`, the budget was overridden.
    override: str | None = None
    # Null unless the basis is a scan. Totals can be compared only between rows of one basis and method.
    scan_method: str | None = None
    # What a clean build parses, system files too, and the commit's own part in that.
    parsed_bytes: int | None = None
    parsed_bytes_delta: int | None = None

    @property
    def overridden(self) -> bool:
        return self.budget_status == "fail" and self.override is not None


class CommitPage(Struct, frozen=True):
    project: str
    variant: str
    total_commits: int
    commits: tuple[CommitRow, ...]
    warnings: tuple[Notice, ...] = ()


class Hotspot(Struct, frozen=True, kw_only=True):
    """A header or folder. `rebuilds` is its even share of the units that the window's commits rebuilt."""

    rank: int
    path: str
    edits: int
    rebuilds: float
    share: float | None
    compile_seconds: float | None
    # The units that editing it rebuilds at the newest commit; null for a folder.
    units: int | None


class Gap(Struct, frozen=True):
    """The chain lacks `missing`, which `after` names as its parent. `commits` is null if unknown."""

    after: str
    missing: str
    commits: int | None


class HotspotReport(Struct, frozen=True, kw_only=True):
    project: str | None = None
    variant: str | None = None
    branch: str | None = None
    newest: str | None
    oldest: str | None
    commits: int
    # The branch's stored commits before the window, which are not counted. Null for a local scan.
    older_commits: int | None = None
    # Headers, sources and other causes add up to the total.
    total_rebuilds: int
    header_rebuilds: float
    source_rebuilds: float
    other_rebuilds: float
    total_seconds: float | None
    total_headers: int
    headers: tuple[Hotspot, ...]
    total_folders: int
    folders: tuple[Hotspot, ...]
    gaps: tuple[Gap, ...] = ()
    warnings: tuple[Notice, ...] = ()
