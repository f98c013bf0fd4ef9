"""Where no list names the units, a source is one unless a file includes it. An edit can make or end one."""

from collections.abc import Collection

from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import reachable
from buildimpact.model.closure import NO_UNITS, Includes, UnitSets
from buildimpact.model.paths import is_source, is_system
from buildimpact.model.records import Edge
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples


def may_be_unit(snapshot: Snapshot, path: str) -> bool:
    """Whether it depends on the includes of this file whether it is a unit."""
    return is_source(path) and not (snapshot.basis == "compiler" or snapshot.units_listed or is_system(path))


def with_new_units(
    snapshot: Snapshot, after: UnitSets, includes: Includes, sources: Collection[str]
) -> UnitSets:
    """`after`, with a further unit for each of `sources`. Their positions follow the snapshot's."""
    readers = dict(after)
    for position, source in enumerate(sources, len(snapshot.units)):
        for path in reachable(includes, [source]):
            readers[path] = readers.get(path, snapshot.units_by_file.get(path, NO_UNITS)) | FrozenBitMap(
                [position]
            )
    return readers


def follow_sources(
    snapshot: Snapshot,
    after: UnitSets,
    includes: Includes,
    removed: Collection[Edge],
    added: Collection[Edge],
) -> tuple[UnitSets, list[Notice]]:
    """The new readers `after`, once the units agree with the new `includes`, and a note of the change."""
    freed = {target for _, target in removed if may_be_unit(snapshot, target)}
    if freed:
        freed -= {target for path, targets in includes.items() for target in targets if target != path}
    taken = {target for _, target in added if may_be_unit(snapshot, target)}
    ended = FrozenBitMap(position for position, unit in enumerate(snapshot.units) if unit.source in taken)
    if ended:
        every = {**snapshot.units_by_file, **after}
        after = {**after, **{path: units - ended for path, units in every.items() if units.intersect(ended)}}
    kinds = (
        (sorted(freed), "No file would include {} any more, so each counts as a unit of its own."),
        (
            [snapshot.units[each].source for each in ended],
            "A file would include {}, so each is no longer a unit.",
        ),
    )
    advice = "If the build does otherwise, name its units with --units, or use a build's records."
    notices = [
        Notice("units_change", f"{text.format(examples(paths))} {advice}") for paths, text in kinds if paths
    ]
    return with_new_units(snapshot, after, includes, sorted(freed)), notices
