"""A change, as the question of what it affects needs it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import AffectedRules
from buildimpact.schemas.report import Notice


@dataclass(frozen=True, kw_only=True)
class ChangeToBuild:
    # Of the code before the change, or after it.
    snapshot: Snapshot
    rules: AffectedRules
    paths: Sequence[str] = ()
    # Those of `paths` that may have come or gone. They can alter a unit that is not recorded to read them.
    come_or_gone: Collection[str] = ()
    # Inputs of steps that the snapshot says nothing of, so that any change may reach them.
    unknown_inputs: Collection[str] = ()
    # What is known to make any list too short, such as a base that cannot be found.
    obstacles: Sequence[Notice] = ()
    # Likewise, but only if the change holds a file that is not ignored.
    gaps: Sequence[Notice] = ()
    warnings: Sequence[Notice] = ()
    commit: str | None = None
    base: str | None = None
