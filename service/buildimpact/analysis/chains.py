"""Searches along includes, for one file or a few."""

from collections import deque
from collections.abc import Callable, Iterable

from buildimpact.errors import InputError
from buildimpact.model.closure import NO_UNITS, Includes, reached_from
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Include


def require_direct_includes(snapshot: Snapshot) -> None:
    if snapshot.include_kind == "direct":
        return
    checkout = "Run the command in the project's git checkout, whose #include lines are then read"
    if snapshot.basis == "doxygen":
        raise InputError(
            "these Doxygen maps say what each file reaches, but not what it includes directly",
            hint=f"{checkout}, or supply Doxygen's XML (GENERATE_XML = YES) or its HTML pages.",
        )
    raise InputError(
        "compiler records say what each unit reads, but hold no direct includes",
        hint=f"{checkout}, or give the checkout itself as the input. `buildimpact push` sends them too.",
    )


def include_at(snapshot: Snapshot, edge: Edge) -> Include:
    """The include with its line. An implied one has none."""
    return Include(
        *edge, min(snapshot.lines_of(*edge), default=None) if snapshot.include_kind == "direct" else None
    )


def followed_includes(snapshot: Snapshot) -> dict[str, tuple[str, ...]]:
    """The includes that at least one unit follows."""
    readers = snapshot.units_by_file
    includes = {path: targets for path, targets in snapshot.includes.items() if path in readers}
    if snapshot.recorded is None:
        return includes
    return {
        path: tuple(each for each in targets if readers[path].intersect(readers.get(each, NO_UNITS)))
        for path, targets in includes.items()
    }


def reachable(
    includes: Includes, starts: Iterable[str], allowed: Callable[[str], bool] | None = None
) -> set[str]:
    """`starts`, and all that they include at any depth, by way of `allowed` files only."""
    return reached_from(starts, lambda path: filter(allowed, includes.get(path, ())))


def shortest_route(
    includes: Includes, starts: Iterable[str], goal: str, allowed: Callable[[str], bool]
) -> list[str] | None:
    """The fewest files from one of `starts` to `goal`, both ends among them. Earlier includes win ties."""
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    pending = deque(came_from)
    while pending and goal not in came_from:
        path = pending.popleft()
        for target in includes.get(path, ()):
            if target not in came_from and allowed(target):
                came_from[target] = path
                pending.append(target)
    if goal not in came_from:
        return None
    route = [goal]
    while (previous := came_from[route[-1]]) is not None:
        route.append(previous)
    return route[::-1]
