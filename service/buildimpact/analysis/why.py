"""Why units read a header, and its two costs."""

import math
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Literal

from pyroaring import BitMap, FrozenBitMap

from buildimpact.analysis.chains import (
    as_written,
    followed_includes,
    include_at,
    shortest_route,
    undecided_conditions,
)
from buildimpact.analysis.cost.parsed_bytes import parsed_bytes, project_bytes
from buildimpact.analysis.cost.partial_cost import partial_cost
from buildimpact.analysis.cost.unit_seconds import wall_seconds
from buildimpact.analysis.cuts.what_if import readers_after
from buildimpact.errors import NotFoundError
from buildimpact.model.closure import NO_UNITS, UnitSets, includers_of
from buildimpact.model.paths import is_system
from buildimpact.model.reach import count_pairs
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import (
    Chain,
    EditCost,
    HeaderReport,
    IncludeCost,
    Includer,
    Neighbour,
    Neighbourhood,
    UnitRow,
)

_NEIGHBOURHOOD_DEPTH = 2


def explain_header(
    snapshot: Snapshot,
    path: str,
    *,
    unit: str | None,
    seconds: Sequence[float] | None,
    jobs: int,
    limit: int,
    offset: int,
) -> HeaderReport:
    """`unit` is a key or a source; without it the chain is the shortest from any unit.

    `limit` and `offset` page both the includers and the units; `limit` 0 means all.
    """
    readers = _readers_of(snapshot, path)
    starts = readers if unit is None else _units_named(snapshot, unit, path)
    durations = None if seconds is None else [seconds[position] for position in readers]
    includers = cost = None
    if snapshot.include_kind != "none":
        direct = [each for each, targets in snapshot.includes.items() if path in targets and each != path]
        without = readers_after(snapshot, [(each, path) for each in direct], unread=path)
        includers = _ranked_includers(snapshot, path, direct, without)
        # Implied includes leave out the shortcuts past a header, so they overstate what only it brings.
        cost = _include_cost(snapshot, without, seconds) if snapshot.include_kind == "direct" else None
    order = sorted(readers, key=lambda each: (-seconds[each] if seconds else 0, snapshot.units[each].source))
    page = slice(offset, offset + limit if limit else None)
    return HeaderReport(
        path=path,
        system_name=snapshot.system_names.get(path),
        basis=snapshot.basis,
        complete=snapshot.complete,
        total_units=len(snapshot.units),
        edit_cost=EditCost(
            units=len(readers),
            share=len(readers) / len(snapshot.units),
            compile_seconds=None if durations is None else round(math.fsum(durations), 3),
            wall_seconds=None if durations is None else wall_seconds(durations, jobs),
        ),
        include_cost=cost,
        chain=_chain(snapshot, path, starts),
        total_includers=None if includers is None else len(includers),
        includers=None if includers is None else tuple(includers[page]),
        units=tuple(
            UnitRow(snapshot.units[each].key, snapshot.units[each].source, seconds[each] if seconds else None)
            for each in order[page]
        ),
        warnings=(
            *snapshot.warnings,
            *undecided_conditions(snapshot, [path]),
            *(partial_cost(snapshot) if cost else ()),
        ),
    )


def _readers_of(snapshot: Snapshot, path: str) -> FrozenBitMap:
    if readers := snapshot.units_by_file.get(path):
        return readers
    raise NotFoundError(
        f"no unit reads {path}",
        hint="Editing it rebuilds nothing. `buildimpact report` lists the headers that are read.",
    )


def _units_named(snapshot: Snapshot, name: str, path: str) -> FrozenBitMap:
    """A source compiled twice names both units, and only one of them may read the header."""
    named = FrozenBitMap(n for n, unit in enumerate(snapshot.units) if name in (unit.key, unit.source))
    if not named:
        raise NotFoundError(f"no unit is called {name}", hint="Name a compiled source, or its object file.")
    if not (reading := named & snapshot.units_by_file[path]):
        raise NotFoundError(
            f"{name} does not read {path}", hint="Name no unit, to see all the units that read it."
        )
    return reading


def _ranked_includers(
    snapshot: Snapshot, path: str, direct: Sequence[str], without: UnitSets
) -> list[Includer]:
    """An includer that a unit reaches only through the header itself brings that unit nothing."""
    followers = {each: snapshot.followers(each, path) for each in direct}
    brought = {each: without.get(each, units) & units for each, units in followers.items() if units}
    once, twice = BitMap(snapshot.entries.get(path, NO_UNITS)), BitMap()
    for units in brought.values():
        twice |= once & units
        once |= units
    rows = [
        Includer(
            snapshot.name_of(each),
            include_at(snapshot, (each, path)).line,
            len(units),
            units.difference_cardinality(twice),
            include_at(snapshot, (each, path)).lines,
        )
        for each, units in brought.items()
    ]
    return sorted(rows, key=lambda row: (-row.units, -row.only_units, row.path))


def _include_cost(snapshot: Snapshot, without: UnitSets, seconds: Sequence[float] | None) -> IncludeCost:
    brought = {path: snapshot.units_by_file[path] - left for path, left in without.items()}
    readings = [(path, len(units)) for path, units in brought.items()]
    return IncludeCost(
        pairs=count_pairs(brought),
        size_bytes=project_bytes(snapshot, readings),
        parsed_bytes=parsed_bytes(snapshot, readings),
        compile_seconds=None if seconds is None else _estimated_seconds(snapshot, brought, seconds),
    )


def _estimated_seconds(snapshot: Snapshot, pairs: UnitSets, seconds: Sequence[float]) -> float:
    # Only input with timings needs numpy.
    from buildimpact.analysis.cost.parse_weights import ParseCosts

    return round(ParseCosts.fitted(snapshot, seconds).total(pairs), 3)


def _chain(snapshot: Snapshot, path: str, among: FrozenBitMap) -> Chain:
    if snapshot.include_kind == "none":
        return Chain(snapshot.units[among.min()].key, "unknown", ())
    position = _nearest_unit(snapshot, path, among)
    unit = snapshot.units[position]

    def is_followed(includer: str, target: str) -> bool:
        return position in snapshot.reach.let_through(includer, target)

    route = shortest_route(snapshot.includes, [unit.source], path, is_followed)
    if forced := route is None:
        entries = sorted(file for file, units in snapshot.entries.items() if position in units)
        route = shortest_route(snapshot.includes, entries, path, is_followed)
    steps = (include_at(snapshot, edge, FrozenBitMap([position])) for edge in pairwise(route or ()))
    kind: Literal["forced", "direct", "implied"] = "forced" if forced else snapshot.include_kind
    return Chain(unit.key, kind, tuple(as_written(snapshot, step) for step in steps))


def _nearest_unit(snapshot: Snapshot, path: str, among: FrozenBitMap) -> int:
    """The unit whose source is fewest includes above `path`, by way of files that it reads."""
    if len(among) == 1:
        return among.min()
    includers = includers_of(snapshot.includes)
    seen, level = {path: among}, {path: among}
    while level:
        above: dict[str, FrozenBitMap] = {}
        for file, units in level.items():
            for includer in includers.get(file, ()):
                known = seen.get(includer, NO_UNITS)
                if fresh := (units & snapshot.followers(includer, file)) - known:
                    seen[includer] = known | fresh
                    above[includer] = above.get(includer, NO_UNITS) | fresh
        for file in sorted(above.keys() & snapshot.entries.keys()):
            for position in above[file] & snapshot.entries[file]:
                if snapshot.units[position].source == file:
                    return position
        level = above
    return among.min()


def neighbourhood(snapshot: Snapshot, path: str, cap: int) -> Neighbourhood | None:
    """At most `cap` files around a header, itself among them. None if the input has no includes.

    Includers and includes take turns: the nearest first, then those that most units read. Every file
    shown is joined to the header through others that are shown.
    """
    shown = {path: Neighbour(path, len(_readers_of(snapshot, path)), 0)}
    if snapshot.include_kind == "none":
        return None
    readers, includes = snapshot.units_by_file, followed_includes(snapshot)
    if not snapshot.system_ranked:
        # Most units read most system files, so those would crowd out the project's.
        includes = {
            file: tuple(each for each in targets if each == path or not is_system(each))
            for file, targets in includes.items()
            if not is_system(file)
        }
    met = {path}
    for distance in range(1, _NEIGHBOURHOOD_DEPTH + 1):
        top = {file for file in shown if shown[file].distance == 1 - distance}
        above = {file for file, targets in includes.items() if not top.isdisjoint(targets)}
        bottom = (file for file in shown if shown[file].distance == distance - 1)
        below = {target for file in bottom for target in includes.get(file, ())}
        met |= above | below
        sides = (sorted(side, key=lambda file: (-len(readers[file]), file)) for side in (above, below))
        for turn in zip_longest(*sides):
            for file, signed in zip(turn, (-distance, distance), strict=True):
                if file is not None and file not in shown and len(shown) < cap:
                    shown[file] = Neighbour(file, len(readers[file]), signed)
    edges = [(file, target) for file in shown for target in includes.get(file, ()) if target in shown]
    return Neighbourhood(
        files=tuple(shown.values()),
        includes=tuple(include_at(snapshot, edge) for edge in edges),
        implied=snapshot.include_kind == "implied",
        omitted=len(met) - len(shown),
    )
