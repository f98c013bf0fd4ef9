"""The joint effect of removing and adding includes."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import (
    as_written,
    include_at,
    reachable,
    require_direct_includes,
    shortest_route,
    undecided_conditions,
)
from buildimpact.analysis.compare.renames import files_of
from buildimpact.analysis.cost.parsed_bytes import parsed_bytes, project_bytes
from buildimpact.analysis.cost.partial_cost import partial_cost
from buildimpact.analysis.cuts.included_sources import follow_sources
from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.closure import NO_UNITS, Includes, UnitSets, components, union
from buildimpact.model.paths import is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import Effect, HeaderShift, Measure
from buildimpact.schemas.report import Include, Notice

if TYPE_CHECKING:
    from buildimpact.analysis.cost.parse_weights import ParseCosts

CAVEAT = (
    "A saving does not prove that the code compiles without the include. "
    "A file that loses a header may need a forward declaration, or its own include of it."
)


def what_if(
    snapshot: Snapshot,
    *,
    remove: Iterable[Edge],
    add: Iterable[Edge],
    seconds: Sequence[float] | None,
    recent: Sequence[Collection[str]] | None,
    limit: int,
) -> Effect:
    """`limit` caps the headers listed, the most changed first; 0 means all."""
    # `why` uses this module too, and starts faster without numpy.
    from buildimpact.analysis.cost.parse_weights import clean_build_costs

    require_direct_includes(snapshot)
    removed, added = (list(dict.fromkeys((one, other) for one, other in edges)) for edges in (remove, add))
    _check(snapshot, removed, added)
    after, unit_changes = follow_sources(
        snapshot, readers_after(snapshot, removed, added), _edited(snapshot, removed, added), removed, added
    )
    saved = saved_by(snapshot, after, seconds, recent, clean_build_costs(snapshot, seconds))
    before = {path: snapshot.units_by_file.get(path, NO_UNITS) for path in after}
    shifts = [HeaderShift(path, len(before[path]), len(after[path])) for path in after if not is_system(path)]
    shifts.sort(key=lambda shift: (-abs(shift.units_after - shift.units_before), shift.path))
    below = reachable(snapshot.includes, (included for _, included in removed))
    return Effect(
        removed=tuple(as_written(snapshot, include_at(snapshot, edge)) for edge in removed),
        added=tuple(as_written(snapshot, Include(*edge)) for edge in added),
        units=len(union([before[path] ^ after[path] for path in after])),
        pairs_before=snapshot.total_pairs,
        pairs_delta=-int(saved["pairs_saved"]),
        bytes_delta=-int(saved["bytes_saved"]) if "bytes_saved" in saved else None,
        rebuilds_delta=-int(saved["rebuilds_spared"]) if "rebuilds_spared" in saved else None,
        seconds_delta=round(0.0 - saved["seconds_spared"], 3) if "seconds_spared" in saved else None,
        parsed_bytes_delta=-int(saved["parsed_bytes_saved"]) if "parsed_bytes_saved" in saved else None,
        clean_seconds_delta=round(0.0 - saved["seconds_saved"], 3) if "seconds_saved" in saved else None,
        recent_commits=None if recent is None else len(recent),
        total_headers=len(shifts),
        headers=tuple(shifts[: limit or None]),
        caveat=CAVEAT,
        warnings=(
            *snapshot.warnings,
            *unit_changes,
            *_doubts(snapshot, added),
            *undecided_conditions(snapshot, below),
            *partial_cost(snapshot),
        ),
    )


def _edited(snapshot: Snapshot, removed: Collection[Edge], added: Collection[Edge]) -> Includes:
    includes, gone = dict(snapshot.includes), set(removed)
    for path in {includer for includer, _ in gone}:
        includes[path] = tuple(each for each in includes[path] if (path, each) not in gone)
    for includer, included in added:
        includes[includer] = (*includes.get(includer, ()), included)
    return includes


def readers_after(
    snapshot: Snapshot, removed: Collection[Edge], added: Collection[Edge] = (), *, unread: str | None = None
) -> dict[str, FrozenBitMap]:
    """The new readers of each file whose readers change. Only files below the edits are visited.

    The file `unread` also stops being an entry, but for the units whose source it is.
    """
    readers, gone, new = snapshot.units_by_file, set(removed), set(added)
    includes = _edited(snapshot, gone, added)
    entries = snapshot.entries
    if unread and unread in entries:
        own = FrozenBitMap(each for each in entries[unread] if snapshot.units[each].source == unread)
        entries = {**entries, unread: own}
    below = reachable(includes, {included for _, included in gone | new} | ({unread} if unread else set()))

    def passing(units: FrozenBitMap, includer: str, included: str) -> FrozenBitMap:
        if snapshot.recorded is None or (includer, included) in new:
            return units
        old, allowed = readers.get(includer, NO_UNITS), snapshot.reach.let_through(includer, included)
        # A unit new to a file has no record of it, so it follows the includes that any other does.
        if new and (not old or old.intersect(allowed)):
            return (units & allowed) | (units - old)
        return units & allowed

    arriving: dict[str, list[FrozenBitMap]] = defaultdict(list)
    for path, targets in includes.items():
        if path not in below and (units := readers.get(path)):
            for target in below.intersection(targets):
                arriving[target].append(passing(units, path, target))
    after = {path: union([entries.get(path, NO_UNITS), *arriving[path]]) for path in below}
    for group in components(includes, sorted(below)):
        cycle, pending = set(group), group[::-1]
        while pending:
            path = pending.pop()
            for target in includes.get(path, ()):
                if not (units := passing(after[path], path, target)).issubset(after[target]):
                    after[target] |= units
                    if target in cycle:
                        pending.append(target)
    return {path: units for path, units in after.items() if units != readers.get(path, NO_UNITS)}


def saved_by(
    snapshot: Snapshot,
    after: UnitSets,
    seconds: Sequence[float] | None,
    recent: Sequence[Collection[str]] | None,
    costs: "ParseCosts | None" = None,
) -> dict[Measure, float]:
    """Each known measure of what the new readers `after` save. A cost is negative."""
    readers = snapshot.units_by_file
    fewer = {path: len(readers.get(path, NO_UNITS)) - len(units) for path, units in after.items()}
    saved: dict[Measure, float] = {"pairs_saved": sum(fewer[path] for path in fewer if not is_system(path))}
    if (size := project_bytes(snapshot, fewer.items())) is not None:
        saved["bytes_saved"] = size
    if (size := parsed_bytes(snapshot, fewer.items())) is not None:
        saved["parsed_bytes_saved"] = size
    if costs:
        lost = {path: readers.get(path, NO_UNITS) - units for path, units in after.items()}
        gained = {path: units - readers.get(path, NO_UNITS) for path, units in after.items()}
        saved["seconds_saved"] = costs.total(lost) - costs.total(gained)
    if not recent:
        return saved
    rebuilds, times = 0, []
    for changed in recent:
        if not after.keys().isdisjoint(changed):
            old = union([readers.get(path, NO_UNITS) for path in changed])
            new = union([after.get(path, readers.get(path, NO_UNITS)) for path in changed])
            rebuilds += len(old) - len(new)
            if seconds is not None:
                times.append(sum(map(seconds.__getitem__, old - new)))
                # A unit that the edit makes has never been timed.
                times.append(
                    -sum(seconds[each] if each < len(seconds) else fmean(seconds) for each in new - old)
                )
    saved["rebuilds_spared"] = rebuilds
    if seconds is not None:
        saved["seconds_spared"] = math.fsum(times)
    return saved


def check_removal(snapshot: Snapshot, includer: str, included: str) -> None:
    if included not in snapshot.includes.get(includer, ()):
        route = shortest_route(snapshot.includes, [includer], included, lambda *_: True)
        way = " > ".join(map(snapshot.name_of, (route or [])[1:]))
        raise NotFoundError(
            f"{includer} has no include of {snapshot.name_of(included)}",
            hint=f"It gets that file by way of {way}. Remove one of those includes."
            if way
            else "Name the includer first. `buildimpact why` lists a header's includers.",
        )


def _check(snapshot: Snapshot, removed: Sequence[Edge], added: Sequence[Edge]) -> None:
    for edge in removed:
        check_removal(snapshot, *edge)
    files = files_of(snapshot) if added else set()
    for includer, included in added:
        for path in (includer, included):
            if path not in files:
                raise NotFoundError(
                    f"the input has no file {path}", hint="Give its path from the source root."
                )
        if includer == included:
            raise InputError(f"{includer} would include itself", hint="Name two different files.")
        if included in snapshot.includes.get(includer, ()):
            raise InputError(
                f"{includer} already includes {snapshot.name_of(included)}", hint="Add only new includes."
            )


def _doubts(snapshot: Snapshot, added: Sequence[Edge]) -> list[Notice]:
    if not added or snapshot.recorded is None:
        return []
    message = (
        "The counts are estimates, because the compiler has not seen the added includes. A unit that gains "
        "a header is assumed to take the same #if branches in it as other units. "
        "Build the change for exact counts."
    )
    return [Notice("added_includes_estimated", message)]
