"""The system headers that a project names, by what each adds to a clean build."""

from collections.abc import Sequence

from msgspec.structs import replace

from buildimpact.analysis.chains import as_written, followed_includes, include_at
from buildimpact.analysis.cost.parse_weights import clean_build_costs
from buildimpact.analysis.cost.parsed_bytes import parsed_bytes
from buildimpact.analysis.cost.partial_cost import partial_cost_advice
from buildimpact.analysis.cuts.what_if import readers_after
from buildimpact.errors import InputError
from buildimpact.model.closure import UnitSets, includers_of
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import SystemHeader, SystemHeaderReport

_INCLUDES_NAMED = 3


def require_system_headers(snapshot: Snapshot) -> None:
    if snapshot.system_cost != "known":
        raise InputError("the cost of system headers is not known", hint=partial_cost_advice(snapshot))


def rank_system_headers(snapshot: Snapshot, seconds: Sequence[float] | None) -> SystemHeaderReport:
    """What two headers both bring counts for neither, so the rows add up to less than the total."""
    require_system_headers(snapshot)
    readers, costs = snapshot.units_by_file, clean_build_costs(snapshot, seconds)

    def cost_of(pairs: UnitSets) -> tuple[int, float | None]:
        size = parsed_bytes(snapshot, ((path, len(units)) for path, units in pairs.items()))
        return size or 0, round(costs.total(pairs), 3) if costs else None

    def row(path: str, includers: Sequence[str]) -> SystemHeader:
        left = readers_after(snapshot, [(each, path) for each in includers], unread=path)
        size, time = cost_of({each: readers[each] - units for each, units in left.items()})
        own = [each for each in includers if not is_system(each)]
        own.sort(key=lambda each: (-len(snapshot.followers(each, path)), each))
        return SystemHeader(
            rank=0,
            name=snapshot.name_of(path),
            path=path,
            units=len(readers[path]),
            parsed_bytes=size,
            compile_seconds=time,
            total_includes=len(own),
            includes=tuple(
                as_written(snapshot, include_at(snapshot, (each, path))) for each in own[:_INCLUDES_NAMED]
            ),
        )

    rows = [
        row(path, includers)
        for path, includers in includers_of(followed_includes(snapshot)).items()
        if is_system(path) and not all(map(is_system, includers))
    ]
    rows.sort(key=lambda each: (-(each.compile_seconds or 0), -each.parsed_bytes, each.name))
    system_bytes, system_seconds = cost_of({path: readers[path] for path in filter(is_system, readers)})
    return SystemHeaderReport(
        parsed_bytes=parsed_bytes(snapshot) or 0,
        system_bytes=system_bytes,
        compile_seconds=round(sum(seconds), 3) if seconds else None,
        system_seconds=system_seconds,
        total_headers=len(rows),
        headers=tuple(replace(each, rank=rank) for rank, each in enumerate(rows, 1)),
        warnings=snapshot.warnings,
    )
