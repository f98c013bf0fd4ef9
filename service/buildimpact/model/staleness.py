"""The warnings which say that a snapshot may show another state of the project than its commit's."""

from dataclasses import replace

from buildimpact.model.history.commit import Commit
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples

# The checkout shows that the records are out of date.
_CERTAIN = ("build_outdated", "plan_outdated", "link_retargeted", "records_contradicted")
# These may have an innocent cause. They withhold a verdict, but leave the figures.
_SUSPECTED = (
    "build_predates_commit",
    "checkout_differs",
    "records_lag",
    "records_unterminated",
    "maps_outdated",
    "doxygen_forms_differ",
)
STALE_CODES = _CERTAIN + _SUSPECTED


def staleness(snapshot: Snapshot, *, certain: bool = False) -> Notice | None:
    """The first such warning."""
    codes = _CERTAIN if certain else STALE_CODES
    return next((each for each in snapshot.warnings if each.code in codes), None)


def checked_against_commit(snapshot: Snapshot, commit: Commit, last_built_ns: int) -> Snapshot:
    """Warn if the commit changes files that units read, and nothing was compiled after it was made."""
    made = commit.committed_at
    if not (made and 0 < last_built_ns < made.timestamp() * 10**9):
        return snapshot
    if not (read := [path for path in commit.changed or () if path in snapshot.units_by_file]):
        return snapshot
    message = (
        f"Nothing was compiled after the commit was made, though it changes {examples(read)}. Upload after a "
        "build that succeeded, or use `buildimpact push`, which compares the records with the checkout."
    )
    return replace(snapshot, warnings=(Notice("build_predates_commit", message), *snapshot.warnings))


def for_history(snapshot: Snapshot) -> Snapshot:
    """A stale snapshot is stored as incomplete, so it replaces no sound one and trends mark it."""
    return replace(snapshot, complete=False) if staleness(snapshot, certain=True) else snapshot
