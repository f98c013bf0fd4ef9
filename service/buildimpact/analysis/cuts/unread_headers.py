"""Add to a snapshot a header of the project that no unit reads, so that a what-if can include it."""

from dataclasses import replace

from buildimpact.analysis.chains import reachable
from buildimpact.errors import NotFoundError
from buildimpact.model.paths import clean, is_c_family, is_system
from buildimpact.model.reach import Reach
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice

# The codes of two warnings. With either, bytes and seconds are too low. With the first, so may pairs be.
HEADER_UNREAD, HEADER_INACTIVE = "header_unread", "header_inactive"


def with_unread_header(snapshot: Snapshot, typed: str, not_found: NotFoundError) -> tuple[Snapshot, str]:
    """The snapshot with that header, and its path. Raises `not_found` if `typed` is no such file's name."""
    path = clean(typed.strip('"'))
    if not is_c_family(path) or is_system(path):
        raise not_found
    unfollowed = snapshot.inactive.keys() | {
        each for targets in snapshot.inactive.values() for each in targets
    }
    fitting = [each for each in unfollowed if f"/{each}".endswith(f"/{path}")]
    if len(fitting) == 1:
        [path] = fitting
        behind = reachable(snapshot.inactive, fitting, lambda each: each not in snapshot.units_by_file)
        known = {each: snapshot.inactive.get(each, ()) for each in behind}
        message = (
            f"Only another configuration reads {path}, so its size is not known, and every branch of its "
            "conditions is counted. Make the change and record it for exact figures."
        )
        notice = Notice(HEADER_INACTIVE, message)
    else:
        known = {path: ()}
        message = (
            f"No unit reads {path}, so its size and its own includes are not known, and only the file itself "
            f"is counted. Name its includes as added ones too. If that is a slip: {not_found.hint}"
        )
        notice = Notice(HEADER_UNREAD, message)
    includes = {**snapshot.includes, **known}
    reach = Reach(
        snapshot.units,
        includes,
        snapshot.recorded,
        snapshot.reach.not_following,
        units_by_file=snapshot.units_by_file,
        entries=snapshot.entries,
    )
    return replace(
        snapshot, includes=includes, warnings=(*snapshot.warnings, notice), known_reach=reach
    ), path
