"""The two ends of a local change."""

from dataclasses import dataclass, field

from buildimpact.schemas.report import Notice
from buildimpact.sources.git.changes import Change


@dataclass(frozen=True)
class CommitRange:
    """The two ends of the change to assess, and what git says of it."""

    # None: uncommitted work, or no checkout.
    commit: str | None = None
    base: str | None = None
    change: Change | None = None
    override: str | None = None
    warnings: list[Notice] = field(default_factory=list)
