"""Snapshots of a changing tree. Each shares with the one before it whatever did not change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from pyroaring import FrozenBitMap

from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.scan.by_command import CommandWalks
from buildimpact.inputs.scan.file_graph import FileGraph, Node
from buildimpact.inputs.scan.history.incremental_closure import reread
from buildimpact.inputs.scan.parallel_lexing import Loader
from buildimpact.inputs.scan.setup import ScanSetup
from buildimpact.inputs.scan.units import DefaultUnits, Found, ListedUnits
from buildimpact.inputs.scan.warnings import Unfollowed, include_notices, tree_notices
from buildimpact.model.closure import UnitSets, reached_from
from buildimpact.model.paths import glob_matcher
from buildimpact.model.reach import Reach
from buildimpact.model.records import Unit
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice
from buildimpact.sources.git.objects import Entry

_GRAPH_FIELDS = ("units", "includes", "recorded")
_OTHER_FIELDS = ("lines", "size_bytes", "inactive")
# Past this many changed files or units, a full closure is faster than following each change.
_FEW_CHANGES = 100


class Scan:
    """Starts at an empty tree, and moves by `advance`."""

    def __init__(self, options: ReadOptions, setup: ScanSetup) -> None:
        self._limits = options.limits
        self._rules = options.rules
        self._setup = setup
        exclude = options.rules.exclude
        self._excluded = cache(glob_matcher(exclude)) if exclude else frozenset[str]().__contains__
        self._graph = FileGraph(setup, self._excluded)
        self._finder = (
            DefaultUnits(self._graph, self._excluded, options.limits)
            if setup.units is None
            else ListedUnits(self._graph, self._excluded, setup.units)
        )
        self._found = Found()
        self._walks: CommandWalks | None = None
        self._unfollowed: dict[str, tuple[Unfollowed, ...]] = {}
        self._include_notices: tuple[Notice, ...] = ()
        self._alone = cache(lambda position: FrozenBitMap((position,)))
        self._empty = Snapshot(
            "scan",
            (),
            include_kind="direct",
            third_party=options.rules.third_party,
            scan_method=setup.method,
            units_listed=setup.units is not None,
        )
        self._last = self._shown = self._empty

    def advance(self, changes: Mapping[str, Entry | None], load: Loader, *, past: bool = False) -> Snapshot:
        """The snapshot after `changes`, where None deletes. In the `past`, listed sources may be absent."""
        graph, last = self._graph, self._last
        stale, names = graph.update(changes)
        graph.read(stale, load)
        former = {
            path: node.targets for path, node in stale.items() if not _same_edges(node, graph.nodes.get(path))
        }
        if former or names is None or names or last is self._empty or not last.complete:
            self._found = self._finder.find(changes, names, load, past)
        units = last.units if self._found.units == last.units else self._found.units
        # A missing source has no node to go stale when it comes back.
        is_new = last is self._empty or not last.complete or bool(self._found.missing)
        if self._setup.searches:
            snapshot = self._by_command(units, walk=is_new or bool(former) or units is not last.units)
        else:
            former = {path: targets for path, targets in former.items() if path in last.units_by_file}
            new_units = () if units is last.units else set(units) ^ set(last.units)
            redo = is_new or max(len(former), len(new_units)) > _FEW_CHANGES
            snapshot = self._closure(units) if redo else self._edited(units, stale, former)
        self._last = self._finished(
            replace(snapshot, inactive=self._inactive(snapshot), known_reach=snapshot.reach)
        )
        return self._without_excluded(last) if self._rules.exclude else self._last

    def _without_excluded(self, before: Snapshot) -> Snapshot:
        """Excluded headers are followed, since what they include is still read, but are not counted."""
        if self._last.units_by_file is before.units_by_file:
            self._shown = replace(self._last, recorded=self._shown.recorded, known_reach=self._shown.reach)
        else:
            self._shown = apply_rules(self._last, self._rules)
        return self._shown

    def _whole(self, units: tuple[Unit, ...]) -> Snapshot:
        """With every include of the graph that leads on from the units."""
        graph = self._graph
        reached = graph.behind(path for unit in units for path in (unit.source, *unit.forced))
        nodes = {path: graph.nodes[path] for path in sorted(reached) if path in graph.nodes}
        return replace(
            self._empty,
            units=units,
            includes={path: node.targets for path, node in nodes.items() if node.targets},
            lines={path: node.lines for path, node in nodes.items() if node.targets},
            size_bytes={path: node.size_bytes for path, node in nodes.items()},
        )

    def _closure(self, units: tuple[Unit, ...]) -> Snapshot:
        snapshot, nodes = self._whole(units), self._graph.nodes
        snapshot.enforce(self._limits)
        self._note({path: nodes[path].unfollowed for path in snapshot.size_bytes if nodes[path].unfollowed})
        return snapshot

    def _by_command(self, units: tuple[Unit, ...], *, walk: bool) -> Snapshot:
        wide = self._whole(units)
        if walk or self._walks is None:
            # The walks cost as much as the pairs, so those are limited first.
            wide.enforce(self._limits)
            self._walks = CommandWalks(self._graph, self._setup, wide, self._found.listed)
        snapshot = self._walks.narrowed(wide)
        size_bytes = {path: size for path, size in wide.size_bytes.items() if path in snapshot.units_by_file}
        self._note({path: problems for path in size_bytes if (problems := self._walks.unfollowed(path))})
        return replace(snapshot, size_bytes=size_bytes, known_reach=snapshot.reach)

    def _inactive(self, snapshot: Snapshot) -> dict[str, tuple[str, ...]]:
        """The includes that no unit follows, of the files that some unit would read if all were followed."""
        nodes, read = self._graph.nodes, snapshot.size_bytes
        inactive = {}

        def unread_targets(path: str) -> list[str]:
            kept = snapshot.includes.get(path, ())
            if left_out := [each for each in nodes[path].targets + nodes[path].inactive if each not in kept]:
                inactive[path] = tuple(left_out)
            return [each for each in left_out if each not in read]

        reached_from(
            read if self._setup.searches else self._graph.with_inactive & read.keys(), unread_targets
        )
        return inactive

    def _edited(
        self, units: tuple[Unit, ...], stale: Iterable[str], former: Mapping[str, tuple[str, ...]]
    ) -> Snapshot:
        last, nodes = self._last, self._graph.nodes
        readers, entries, touched = last.units_by_file, last.entries, set(stale)
        if former or units is not last.units:
            entries = entries if units is last.units else self._entries(units)
            readers = reread(last, units, entries, self._graph, former)
            touched |= readers.keys() ^ last.units_by_file.keys()
        includes, lines, size_bytes = dict(last.includes), dict(last.lines), dict(last.size_bytes)
        unfollowed = dict(self._unfollowed)
        for path in sorted(touched):
            for field in (includes, lines, size_bytes, unfollowed):
                field.pop(path, None)
            if path in readers and (node := nodes.get(path)):
                size_bytes[path] = node.size_bytes
                if node.targets:
                    includes[path], lines[path] = node.targets, node.lines
                if node.unfollowed:
                    unfollowed[path] = node.unfollowed
        self._note(unfollowed)
        reach = Reach(units, includes, units_by_file=readers, entries=entries)
        return replace(
            last, units=units, includes=includes, lines=lines, size_bytes=size_bytes, known_reach=reach
        )

    def _entries(self, units: tuple[Unit, ...]) -> UnitSets:
        if self._setup.units is None:
            return {unit.source: self._alone(position) for position, unit in enumerate(units)}
        return Reach(units, {}).entries

    def _note(self, unfollowed: dict[str, tuple[Unfollowed, ...]]) -> None:
        if unfollowed != self._unfollowed:
            self._unfollowed, self._include_notices = unfollowed, tuple(include_notices(unfollowed))

    def _finished(self, snapshot: Snapshot) -> Snapshot:
        """Add the warnings, and take over the last snapshot's objects where they are equal."""
        last, found = self._last, self._found
        submodules = () if self._setup.searches else self._graph.lookup.submodules
        notices = tree_notices(
            has_units=bool(found.units),
            missing=found.missing,
            unforced=found.unforced,
            absent_dirs=self._setup.absent_dirs,
            submodules=[path for path in submodules if not self._excluded(path)],
        )
        same = {
            name: old
            for name in (*_GRAPH_FIELDS, *_OTHER_FIELDS)
            if (old := getattr(last, name)) is (new := getattr(snapshot, name)) or old == new
        }
        graph = {name: same.get(name, getattr(snapshot, name)) for name in _GRAPH_FIELDS}
        reach = last.reach
        if not same.keys() >= graph.keys() or snapshot.reach.not_following != reach.not_following:
            reach = Reach(
                **graph,
                not_following=snapshot.reach.not_following,
                units_by_file=snapshot.units_by_file,
                entries=snapshot.entries,
            )
        warnings = (*notices, *self._include_notices)
        return replace(snapshot, complete=not found.missing, warnings=warnings, known_reach=reach, **same)


def _same_edges(before: Node, after: Node | None) -> bool:
    return after is not None and all(
        getattr(before, name) == getattr(after, name)
        for name in ("targets", "inactive", "directives", "meanings")
    )
