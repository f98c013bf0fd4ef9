"""The warnings which say that a snapshot may show another state of the project than its commit's."""

from dataclasses import replace

from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice

_CODES = frozenset(
    {
        "build_outdated",
        "plan_outdated",
        "link_retargeted",
        "records_lag",
        "records_contradicted",
        "records_unterminated",
        "doxygen_forms_differ",
    }
)


def staleness(snapshot: Snapshot) -> Notice | None:
    """The first such warning."""
    return next((each for each in snapshot.warnings if each.code in _CODES), None)


def for_history(snapshot: Snapshot) -> Snapshot:
    """A stale snapshot is stored as incomplete, so it replaces no sound one and trends mark it."""
    return replace(snapshot, complete=False) if snapshot.complete and staleness(snapshot) else snapshot
