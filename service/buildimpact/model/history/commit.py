"""What is known of a commit beside its snapshot."""

from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile

import msgspec

from buildimpact.schemas.report import Basis, BudgetStatus


class BranchPush(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A branch was moved to a commit. With only `branch`, no more is known than that it was built there."""

    branch: str | None = None
    # By CI's clock. A rerun of the job gives the same time.
    pushed_at: datetime | None = None
    # After a force-push: the branch's previous tip, and any of its ancestors that went with it.
    discarded: tuple[str, ...] = ()
    # Puts a force-push in order where CI gives no time.
    received_at: datetime | None = None


class Submodule(msgspec.Struct, frozen=True):
    # As .gitmodules has it, without credentials. One that starts with a dot is relative to its parent's.
    url: str
    commit: str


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
    # As the three above, but for the parent. Given only where the base is another commit.
    parent_ancestors: tuple[str, ...] = ()
    parent_changed: tuple[str, ...] | None = None
    parent_renames: dict[str, str] = {}
    branch: str | None = None
    pushes: tuple[BranchPush, ...] = ()
    pull_request: str | None = None
    subject: str | None = None
    committed_at: datetime | None = None
    # The text of the repository's .buildimpact.toml.
    config: str | None = None
    # The reason given in a trailer for passing over the budget.
    override: str | None = None
    # For links to the forge: the source root's folder in the repository, such as `engine/`, and the
    # submodules by their folders from the repository's top.
    source_prefix: str = ""
    submodules: dict[str, Submodule] = {}

    @property
    def compared_with(self) -> str | None:
        return self.base or self.parent

    @property
    def has_other_base(self) -> bool:
        """Whether its gate judges more than the step from its parent."""
        return self.parent is not None and self.compared_with != self.parent

    @property
    def earlier(self) -> list[str]:
        """The commits that it is known to follow, nearest first."""
        if self.compared_with is None:
            return []
        named = (self.parent, *self.before_base(self.parent_ancestors), self.base, *self.ancestors)
        return [each for each in dict.fromkeys(named) if each and each != self.id]

    def before_base(self, ancestors: Iterable[str]) -> tuple[str, ...]:
        return tuple(takewhile(lambda each: each != self.compared_with, ancestors))

    def against_parent(self) -> "Commit":
        """The commit as a job that compares it with its parent would describe it."""
        if not self.has_other_base:
            return self
        return msgspec.structs.replace(
            self,
            base=None,
            ancestors=tuple(self.earlier[1:]),
            changed=self.parent_changed,
            renames=self.parent_renames,
        )


class Edit(msgspec.Struct, frozen=True, array_like=True):
    """One changed file's part in a commit's rebuild. A commit's shares add up to its rebuild."""

    path: str
    units: int
    share_units: float
    share_seconds: float | None
    is_header: bool


class Figures(msgspec.Struct, frozen=True, kw_only=True):
    """What history needs of a commit, so that it never loads a snapshot. Derived, so safe to drop.

    They compare the commit with its predecessor. Only `budget_status` is against the base of its gate.
    """

    total_units: int
    total_pairs: int
    total_bytes: int | None = None
    total_seconds: float | None = None
    pairs_delta: int | None = None
    # With system files, which `total_bytes` leaves out.
    parsed_bytes: int | None = None
    parsed_bytes_delta: int | None = None
    rebuild_units: int | None = None
    rebuild_seconds: float | None = None
    budget_status: BudgetStatus = "not_configured"
    edits: tuple[Edit, ...] = ()
    # The commit that the deltas are against, and the headers whose units moved since then.
    compared_with: str | None = None
    header_deltas: dict[str, int] = {}
    # The uploader's renames, and those inferred from the two snapshots.
    renames: dict[str, str] = {}
    # The figures against the gate's base, where the upload names only the files changed since then.
    since_base: "Figures | None" = None


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    """A stored commit, without its snapshot."""

    project: str
    variant: str
    commit: Commit
    basis: Basis
    scan_method: str
    complete: bool
    received_at: datetime
    # Differs whenever this commit's snapshot or fields are replaced, and never repeats.
    revision: str
    has_timings: bool
    # The nearest of the commit's first-parent ancestors that is stored.
    predecessor: str | None
    # None until computed, and again once a commit that they depend on is written or deleted.
    figures: Figures | None
