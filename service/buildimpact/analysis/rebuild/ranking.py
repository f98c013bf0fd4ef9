"""Headers by what editing them rebuilds."""

from collections.abc import Mapping

from buildimpact.analysis.cost.unit_seconds import Prices, share
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import HeaderRow


def rank_headers(
    snapshot: Snapshot, prices: Prices | None, deltas: Mapping[str, int] | None
) -> list[HeaderRow]:
    """Every header, without `wall_seconds`: that is costly, and left for the rows that are returned."""
    readers = snapshot.units_by_file
    costs = [
        (path, len(readers[path]), prices.total(readers[path]) if prices else None)
        for path in snapshot.headers
    ]
    costs.sort(key=lambda cost: (-(cost[2] or 0), -cost[1], cost[0]))
    total = len(snapshot.units)
    return [
        HeaderRow(
            rank,
            path,
            units,
            share(units, total),
            seconds,
            None,
            None if deltas is None else deltas.get(path, 0),
        )
        for rank, (path, units, seconds) in enumerate(costs, 1)
    ]


def header_deltas(base: Snapshot, head: Snapshot, renames: Mapping[str, str]) -> dict[str, int]:
    """Headers whose units differ from the base's. A new one counts from 0; a moved one does not."""
    if base.units_by_file is head.units_by_file:
        return {}
    earlier = {new: old for old, new in renames.items()}
    before, after = base.units_by_file, head.units_by_file
    deltas = (
        (path, len(after[path]) - len(before.get(earlier.get(path, path), ()))) for path in head.headers
    )
    return {path: delta for path, delta in deltas if delta}
