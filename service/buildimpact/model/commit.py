"""What is known of a commit beside its snapshot."""

from datetime import datetime

import msgspec

from buildimpact.schemas.report import Basis, BudgetStatus


class Commit(msgspec.Struct, frozen=True, kw_only=True):
    """What the uploader says of a commit."""

    id: str
    parent: str | None = None
    # The commit to compare with, if not the parent.
    base: str | None = None
    # First-parent ancestors of the commit to compare with, nearest first.
    ancestors: tuple[str, ...] = ()
    # Paths changed since the commit to compare with; a rename lists both. None means unknown.
    changed: tuple[str, ...] | None = None
    # Old path to new path.
    renames: dict[str, str] = {}
    branch: str | None = None
    pull_request: str | None = None
    subject: str | None = None
    committed_at: datetime | None = None
    # The text of the repository's .buildimpact.toml.
    config: str | None = None
    # The reason given in a trailer for passing over the budget.
    override: str | None = None

    @property
    def compared_with(self) -> str | None:
        return self.base or self.parent


class Edit(msgspec.Struct, frozen=True, array_like=True):
    """One changed file's part in a commit's rebuild. A commit's shares add up to its rebuild."""

    path: str
    units: int
    share_units: float
    share_seconds: float | None
    is_header: bool


class Figures(msgspec.Struct, frozen=True, kw_only=True):
    """What history needs of a commit, so that it never loads a snapshot. Derived, so safe to drop."""

    total_units: int
    total_pairs: int
    total_bytes: int | None = None
    total_seconds: float | None = None
    pairs_delta: int | None = None
    rebuild_units: int | None = None
    rebuild_seconds: float | None = None
    budget_status: BudgetStatus = "not_configured"
    edits: tuple[Edit, ...] = ()
    # The commit that the deltas are against, and the headers whose units moved since then.
    compared_with: str | None = None
    header_deltas: dict[str, int] = {}
    # The uploader's renames, and those inferred from the two snapshots.
    renames: dict[str, str] = {}


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    """A stored commit, without its snapshot."""

    project: str
    variant: str
    commit: Commit
    basis: Basis
    complete: bool
    received_at: datetime
    # Differs whenever this commit's snapshot or fields are replaced, and never repeats.
    revision: str
    has_timings: bool
    # None until computed, and again once a commit that they depend on is written or deleted.
    figures: Figures | None
