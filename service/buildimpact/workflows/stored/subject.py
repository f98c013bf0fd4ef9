"""A stored commit as the subject of a question."""

from collections.abc import Callable, Hashable, Sequence

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.cost.unit_seconds import Prices
from buildimpact.model.snapshot import Snapshot
from buildimpact.workflows.assessment import Assessment
from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.stored_change import stored_change
from buildimpact.workflows.subject import Subject, Value


class StoredSubject(Subject):
    def __init__(self, catalog: Catalog, project: str, variant: str, prefix: str) -> None:
        self._catalog = catalog
        self.loaded = catalog.view(project, variant, prefix)
        self.stored = self.loaded.stored

    @property
    def snapshot(self) -> Snapshot:
        return self.loaded.snapshot

    @property
    def prices(self) -> Prices | None:
        return self.loaded.prices

    def assess(self, base: str | None = None, changed: Sequence[str] | None = None) -> Assessment:
        return (
            self.loaded.against(base and base.lower()) if changed is None else self.loaded.estimate(changed)
        )

    def change_to_build(self, base: str | None, changed: Sequence[str] | None) -> ChangeToBuild:
        return stored_change(self.loaded, base and base.lower(), changed)

    def recent_edits(self, window: int) -> list[frozenset[str]] | None:
        return history.recent_edits(self._catalog, self.stored, window) if window else None

    def remember(self, key: Hashable, compute: Callable[[], Value], *, large: bool = False) -> Value:
        key = self.stored.revision, key
        if large:
            return self._catalog.cut_tables.get(key, compute)
        return self._catalog.remember(self.stored.project, self.stored.variant, key, compute)
