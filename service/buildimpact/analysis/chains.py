"""Searches along includes, for one file or a few."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace
from pyroaring import FrozenBitMap

from buildimpact.errors import InputError
from buildimpact.model.closure import Includes, includers_of, reached_from
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Include, Notice, examples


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


def include_at(snapshot: Snapshot, edge: Edge, units: FrozenBitMap | None = None) -> Include:
    """The include with its lines, and the one that `units` follow. An implied include has none."""
    if snapshot.include_kind != "direct":
        return Include(*edge)
    return Include(*edge, snapshot.line(*edge, units), snapshot.lines_of(*edge))


def as_written(snapshot: Snapshot, include: Include) -> Include:
    """The include for a reader: with `<regex>` in place of that file's path."""
    return replace(
        include, includer=snapshot.name_of(include.includer), included=snapshot.name_of(include.included)
    )


def followed_includes(snapshot: Snapshot) -> dict[str, tuple[str, ...]]:
    """The includes that at least one unit follows."""
    readers = snapshot.units_by_file
    includes = {path: targets for path, targets in snapshot.includes.items() if path in readers}
    if snapshot.recorded is None:
        return includes
    return {
        path: tuple(
            each for each in targets if readers[path].intersect(snapshot.reach.let_through(path, each))
        )
        for path, targets in includes.items()
    }


def undecided_conditions(snapshot: Snapshot, leading_to: Iterable[str]) -> list[Notice]:
    """A warning if an include on the way to these files is only assumed to be followed."""
    if not snapshot.undecided:
        return []
    on_the_way = reachable(includers_of(snapshot.includes), leading_to)
    places = [
        f"{includer}:{line}"
        for includer, target, line in sorted(snapshot.undecided)
        if target in on_the_way and snapshot.include(includer, target).assumed
    ]
    message = (
        "The #if around these includes could not be decided, so they are taken to be followed: "
        f"{examples(places)}. A chain may name the wrong line, and a saving may be off. Most conditions are "
        "decided where the build folder, with its compiler commands, and the system headers are at hand."
    )
    return [Notice("conditions_undecided", message)] if places else []


def reachable(
    includes: Includes, starts: Iterable[str], allowed: Callable[[str], bool] | None = None
) -> set[str]:
    """`starts`, and all that they include at any depth, by way of `allowed` files only."""
    return reached_from(starts, lambda path: filter(allowed, includes.get(path, ())))


def shortest_route(
    includes: Includes, starts: Iterable[str], goal: str, allowed: Callable[[str, str], bool]
) -> list[str] | None:
    """The fewest files from one of `starts` to `goal`, both ends among them. Earlier includes win ties."""
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    pending = deque(came_from)
    while pending and goal not in came_from:
        path = pending.popleft()
        for target in includes.get(path, ()):
            if target not in came_from and allowed(path, target):
                came_from[target] = path
                pending.append(target)
    if goal not in came_from:
        return None
    route = [goal]
    while (previous := came_from[route[-1]]) is not None:
        route.append(previous)
    return route[::-1]
