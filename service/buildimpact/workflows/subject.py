"""What every question is asked of: a local input or a stored commit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.cost.unit_seconds import Prices
from buildimpact.analysis.cuts.unread_headers import with_unread_header
from buildimpact.analysis.path_matching import find_file, knows
from buildimpact.errors import NotFoundError
from buildimpact.model.snapshot import Snapshot
from buildimpact.workflows.assessment import Assessment

Value = TypeVar("Value")


class Subject(ABC):
    @property
    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @property
    @abstractmethod
    def prices(self) -> Prices | None: ...

    @property
    def seconds(self) -> Sequence[float] | None:
        """Each unit's compile time, by its position."""
        return self.prices.seconds if self.prices else None

    @abstractmethod
    def assess(self, base: str | None = None, changed: Sequence[str] | None = None) -> Assessment:
        """The snapshot with its base and its changed files. `changed` alone is a change not yet made."""

    @abstractmethod
    def change_to_build(self, base: str | None, changed: Sequence[str] | None) -> ChangeToBuild:
        """As `assess`, but what cannot be found out is an obstacle in the result, and no error."""

    @abstractmethod
    def recent_edits(self, window: int) -> list[frozenset[str]] | None:
        """The files that each of the last `window` commits changed, by today's names. None if unknown."""

    def file_named(self, typed: str) -> str:
        """The snapshot's file that a user means by a path, or by a unique ending of one."""
        return find_file(self.snapshot, typed)

    def with_header(self, snapshot: Snapshot, includer: str, typed: str) -> tuple[Snapshot, str]:
        """The file that `includer` would get by a new include, and `snapshot` with it if no unit reads it."""
        try:
            return snapshot, typed if knows(snapshot, typed) else self.file_named(typed)
        except NotFoundError as error:
            return with_unread_header(snapshot, typed, error)

    def remember(self, key: Hashable, compute: Callable[[], Value], *, large: bool = False) -> Value:
        """Compute a result, or reuse it where questions are asked repeatedly. Few `large` ones are kept."""
        return compute()
