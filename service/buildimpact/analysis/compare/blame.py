"""What changed between two snapshots, and the includes that did it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import include_at, reachable, shortest_route
from buildimpact.analysis.compare.alignment import match_units, pairs_only_in, usable_renames
from buildimpact.analysis.compare.renames import same_graph
from buildimpact.lazy import cached_property
from buildimpact.model.closure import UnitSets, components
from buildimpact.model.paths import is_system
from buildimpact.model.reach import count_pairs
from buildimpact.model.records import Edge
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.rewriting import with_paths
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Cycle, Growth, Improvement, Include, Regression

_NO_GROWTH = Growth(
    pairs_delta=0, units_added=0, units_removed=0, pairs_in_new_units=0, pairs_gained=0, pairs_lost=0
)


@dataclass(frozen=True)
class Blame:
    """All but `growth` is None unless both snapshots have includes of one kind."""

    growth: Growth
    regressions: tuple[Regression, ...] | None = None
    improvements: tuple[Improvement, ...] | None = None
    new_cycles: tuple[Cycle, ...] | None = None
    # Costly or not, and those in new files too.
    new_includes: tuple[Include, ...] | None = None


def blame(
    base: Snapshot,
    head: Snapshot,
    *,
    renames: Mapping[str, str],
    seconds: Sequence[float] | None,
    only_in: Container[str] | None,
) -> Blame:
    """Compare `head` with `base`. `seconds` is by the head's positions and prices both sides.

    With `only_in`, includes in other files are taken as given: they are never blamed, nor new.
    """
    comparable = base.include_kind == head.include_kind != "none"
    renames = usable_renames(base, renames)
    base = with_paths(base, renames)
    if same_graph(base, head):
        return Blame(_NO_GROWTH, (), (), (), ()) if comparable else Blame(_NO_GROWTH)
    matched = match_units(base, head)
    before = _Side(base, head, matched)
    after = _Side(head, base, {new: old for old, new in matched.items()})
    growth = Growth(
        pairs_delta=head.total_pairs - base.total_pairs,
        units_added=len(head.units) - len(matched),
        units_removed=len(base.units) - len(matched),
        pairs_in_new_units=after.pairs_in_own_units(),
        pairs_gained=count_pairs(after.extra),
        pairs_lost=count_pairs(before.extra),
    )
    if not comparable:
        return Blame(growth)

    old_paths = {new: old for old, new in renames.items()}

    def in_scope(edges: Iterable[Edge]) -> list[Edge]:
        return [
            (path, target)
            for path, target in edges
            if only_in is None or path in only_in or old_paths.get(path, path) in only_in
        ]

    added, removed = in_scope(after.own_includes), in_scope(before.own_includes)
    suspects = [*added, *in_scope(after.own_lines)], [*removed, *in_scope(before.own_lines)]
    regressions, improvements = _price(before, after, *suspects, seconds, old_paths)
    new_includes = tuple(include_at(head, edge) for edge in added)
    return Blame(growth, regressions, improvements, _new_cycles(head, new_includes), new_includes)


class _Side:
    """What one snapshot has that the other lacks. `matched` leads from its positions to the other's."""

    def __init__(self, snapshot: Snapshot, other: Snapshot, matched: Mapping[int, int]) -> None:
        self.snapshot = snapshot
        self.other = other
        self.matched = matched
        self.kept = FrozenBitMap(matched)

    @cached_property
    def own_includes(self) -> list[Edge]:
        theirs = self.other.includes
        edges: list[Edge] = []
        for path, targets in self.snapshot.includes.items():
            # No commit edits a system file, and a compiler's records only guess at their includes.
            if targets != theirs.get(path, ()) and not (
                is_system(path) and self.snapshot.basis == "compiler"
            ):
                # Implied includes come and go as others do, so only a file newly reached counts.
                implied = self.snapshot.include_kind == "implied"
                known = reachable(theirs, [path]) if implied else set(theirs.get(path, ()))
                edges.extend((path, target) for target in targets if target not in known)
        return sorted(edges, key=lambda edge: edge[0])

    @property
    def own_lines(self) -> list[Edge]:
        """The includes of both sides that have more lines here. A further line may escape an #if."""
        return [
            (path, target)
            for path, lines in (self.snapshot.lines.items() if self.extra else ())
            if lines != self.other.lines.get(path, lines)
            for target, own in zip(self.snapshot.includes[path], lines, strict=True)
            if len(own) > len(self.other.lines_of(path, target)) > 0
        ]

    @cached_property
    def extra(self) -> UnitSets:
        """The pairs of units on both sides that only this side has."""
        from_other = Renumbering({theirs: ours for ours, theirs in self.matched.items()})
        return pairs_only_in(self.snapshot, self.other, self._may_differ(), self.kept, from_other)

    def _may_differ(self) -> Iterable[str]:
        """Where both sides are closures, only the files below a changed include or a changed start."""
        if self.snapshot.recorded is not None or self.other.recorded is not None:
            return self.snapshot.units_by_file
        starts = [target for _, target in self.own_includes]
        for ours, theirs in self.matched.items():
            unit, was = self.snapshot.units[ours], self.other.units[theirs]
            if unit.source != was.source or unit.forced != was.forced:
                starts += (unit.source, *unit.forced)
        return sorted(reachable(self.snapshot.includes, starts))

    def pairs_in_own_units(self) -> int:
        own = self.kept.flip(0, len(self.snapshot.units))
        if not own:
            return 0
        readers = self.snapshot.units_by_file
        return sum(own.intersection_cardinality(readers[path]) for path in readers if not is_system(path))


def _price(
    before: _Side,
    after: _Side,
    added: Sequence[Edge],
    removed: Sequence[Edge],
    seconds: Sequence[float] | None,
    old_paths: Mapping[str, str],
) -> tuple[tuple[Regression, ...], tuple[Improvement, ...]]:
    if not (added and after.extra) and not (removed and before.extra):
        return (), ()
    # Most commits change no pair, and their reports start faster without numpy.
    from buildimpact.analysis.compare.shares import share_out
    from buildimpact.analysis.cost.parse_weights import ParseCosts

    base, head = before.snapshot, after.snapshot
    costs = None if seconds is None else ParseCosts.fitted(head, seconds)
    base_costs = costs and costs.carried_to(base, before.matched)
    regressions = tuple(
        Regression(
            includer=share.edge[0],
            included=head.name_of(share.edge[1]),
            line=include_at(head, share.edge, after.extra[share.edge[1]]).line,
            lines=include_at(head, share.edge).lines,
            pairs_added=share.pairs,
            units=share.units,
            bytes_added=share.size_bytes,
            seconds_added=share.seconds,
            parsed_bytes_added=share.parsed_bytes,
            system=is_system(share.edge[1]),
        )
        for share in share_out(head, after.extra, set(added), costs)
    )
    improvements = tuple(
        Improvement(
            includer=old_paths.get(share.edge[0], share.edge[0]),
            included=old_paths.get(share.edge[1], base.name_of(share.edge[1])),
            line=include_at(base, share.edge, before.extra[share.edge[1]]).line,
            pairs_removed=share.pairs,
            units=share.units,
            bytes_removed=share.size_bytes,
            seconds_removed=share.seconds,
            parsed_bytes_removed=share.parsed_bytes,
            system=is_system(share.edge[1]),
        )
        for share in share_out(base, before.extra, set(removed), base_costs)
    )
    return regressions, improvements


def _new_cycles(head: Snapshot, new_includes: Sequence[Include]) -> tuple[Cycle, ...]:
    """The shortest cycle through each new include that lies on one, each cycle once."""
    groups = components(head.includes, (include.included for include in new_includes))
    tangles = {path: members for members in map(frozenset, groups) if len(members) > 1 for path in members}
    cycles: dict[frozenset[str], Cycle] = {}
    for include in new_includes:
        tangle = tangles.get(include.included, frozenset())
        if include.includer in tangle and include.includer != include.included:
            route = shortest_route(head.includes, [include.included], include.includer, lambda *_: True)
            assert route is not None
            cycles.setdefault(frozenset(route), Cycle((include.includer, *route[:-1]), include))
    return tuple(cycles.values())
