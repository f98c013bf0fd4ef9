"""A head and a base side by side, and the includes that the change between them wrote or moved."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from buildimpact.analysis.chains import include_at
from buildimpact.analysis.compare.blame import Blame
from buildimpact.lazy import cached_property
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Include


@dataclass(frozen=True)
class Comparison:
    """A head and a base that may be compared."""

    base: Snapshot
    head: Snapshot
    blame: Blame
    deltas: Mapping[str, int]
    renames: Mapping[str, str]
    # False when the base is an older stand-in. Other commits' growth then lies between the two.
    adjacent: bool
    # The changed files, as the snapshots name them. None: unknown.
    touched: Container[str] | None

    @cached_property
    def _old_paths(self) -> Mapping[str, str]:
        return {new: old for old, new in self.renames.items()}

    def old_path(self, path: str) -> str:
        return self._old_paths.get(path, path)

    @cached_property
    def written_includes(self) -> list[Include]:
        """The new includes, less those of untouched files that the base lacks only for want of a reader."""
        return [
            each
            for each in self.blame.new_includes or ()
            if self.touched is None
            or each.includer in self.touched
            or each.includer in self.head.generated
            or self.old_path(each.includer) in self.base.units_by_file
        ]

    @cached_property
    def moved_includes(self) -> list[Include]:
        """Those from or to a file that this change moved."""
        moved = {path for path in self._old_paths if self.touched is None or path in self.touched}
        return [
            include_at(self.head, (path, target))
            for path, targets in (self.head.includes.items() if moved else ())
            for target in targets
            if path in moved or target in moved
        ]
