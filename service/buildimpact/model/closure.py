"""Reachability over includes. Guards make cycles legal and chains may be deep, so nothing here recurses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pyroaring import FrozenBitMap

Includes = Mapping[str, Sequence[str]]
UnitSets = Mapping[str, FrozenBitMap]
# For an includer and its target, the units that follow that include. None lets all through.
Gate = Callable[[str, str], FrozenBitMap | None]

NO_UNITS = FrozenBitMap()


def union(sets: Sequence[FrozenBitMap]) -> FrozenBitMap:
    if len(sets) > 1:
        return FrozenBitMap.union(*sets)
    return sets[0] if sets else NO_UNITS


def reached_from(starts: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    """`starts`, and all that they lead to. `successors` is asked once about each."""
    reached: set[str] = set()
    wave = set(starts)
    while wave:
        reached |= wave
        wave = set[str]().union(*map(successors, wave)) - reached
    return reached


def includers_of(includes: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """The graph reversed."""
    includers: dict[str, list[str]] = defaultdict(list)
    for path, targets in includes.items():
        for target in targets:
            includers[target].append(path)
    return dict(includers)


def components(includes: Includes, starts: Iterable[str]) -> list[list[str]]:
    """Group the files reachable from `starts` into cycles and single files, includers first (Tarjan)."""
    finished = 1 << 62
    low: dict[str, int] = {}
    stack: list[str] = []
    groups: list[list[str]] = []
    for start in starts:
        if start in low:
            continue
        low[start] = 0
        stack.append(start)
        trail = [(start, 0, iter(includes.get(start, ())))]
        while trail:
            path, depth, targets = trail[-1]
            for target in targets:
                seen = low.get(target)
                if seen is None:
                    low[target] = len(stack)
                    trail.append((target, len(stack), iter(includes.get(target, ()))))
                    stack.append(target)
                    break
                if seen < low[path]:
                    low[path] = seen
            else:
                trail.pop()
                if low[path] == depth:
                    groups.append(stack[depth:])
                    del stack[depth:]
                    for member in groups[-1]:
                        low[member] = finished
                elif low[path] < low[trail[-1][0]]:
                    low[trail[-1][0]] = low[path]
    groups.reverse()
    return groups


def iter_readers(includes: Includes, entries: UnitSets) -> Iterator[tuple[str, FrozenBitMap]]:
    """Yield each file with the units that reach it from `entries`, the files where units start."""
    incoming: dict[str, list[FrozenBitMap]] = defaultdict(list)
    for path, units in entries.items():
        incoming[path].append(units)
    for group in components(includes, entries):
        if len(group) == 1:
            units = union(incoming.pop(group[0]))
        else:
            units = union([each for path in group for each in incoming.pop(path, ())])
        for path in group:
            yield path, units
            for target in includes.get(path, ()):
                incoming[target].append(units)


def readers_through(includes: Includes, entries: UnitSets, gate: Gate) -> dict[str, FrozenBitMap]:
    """As `iter_readers`, but a unit follows only the includes that `gate` opens to it."""
    reached = dict(entries)
    for group in components(includes, entries):
        _pass_on(group, set(group), includes, gate, reached)
    return reached


def entries_explaining(
    includes: Includes, entries: UnitSets, recorded: UnitSets, gate: Gate
) -> dict[str, FrozenBitMap]:
    """Add to `entries` each file that a unit is recorded to read though no known include leads there.

    Those come from a macro, a precompiled header or a generator. No cut can remove them.
    """
    found = dict(entries)
    reached = dict(entries)
    for group in components(includes, recorded):
        members = set(group)
        _pass_on(group, members, includes, gate, reached)
        for path in group:
            if missing := recorded.get(path, NO_UNITS) - reached.get(path, NO_UNITS):
                found[path] = found.get(path, NO_UNITS) | missing
                reached[path] = recorded[path]
                _pass_on([path], members, includes, gate, reached)
    return found


def _pass_on(
    starts: list[str],
    cycle: set[str],
    includes: Includes,
    gate: Gate,
    reached: dict[str, FrozenBitMap],
) -> None:
    pending = list(starts)
    while pending:
        path = pending.pop()
        if not (units := reached.get(path)):
            continue
        for target in includes.get(path, ()):
            before = reached.get(target, NO_UNITS)
            followers = gate(path, target)
            after = before | (units if followers is None else units & followers)
            if len(after) > len(before):
                reached[target] = after
                if target in cycle:
                    pending.append(target)
