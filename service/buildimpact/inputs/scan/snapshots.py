"""Snapshots of a changing tree. Each shares with the one before it whatever did not change."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from pyroaring import FrozenBitMap

from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.scan.file_graph import FileGraph, Node
from buildimpact.inputs.scan.gated import followed, gated_readers
from buildimpact.inputs.scan.history.incremental_closure import reread
from buildimpact.inputs.scan.parallel_lexing import Loader
from buildimpact.inputs.scan.setup import ScanSetup
from buildimpact.inputs.scan.units import DefaultUnits, Found, ListedUnits
from buildimpact.inputs.scan.warnings import Unfollowed, include_notices, tree_notices
from buildimpact.model.closure import UnitSets, iter_readers, union
from buildimpact.model.paths import glob_matcher
from buildimpact.model.reach import Reach
from buildimpact.model.records import Unit
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice
from buildimpact.sources.git.objects import Entry

_GRAPH_FIELDS = ("units", "includes", "recorded")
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
            DefaultUnits(self._graph, self._excluded)
            if setup.units is None
            else ListedUnits(self._graph, self._excluded, setup.units)
        )
        self._found = Found()
        self._unfollowed: dict[str, tuple[Unfollowed, ...]] = {}
        self._include_notices: tuple[Notice, ...] = ()
        self._alone = cache(lambda position: FrozenBitMap((position,)))
        self._empty = Snapshot("scan", (), include_kind="direct", third_party=options.rules.third_party)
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
        former = {path: targets for path, targets in former.items() if path in last.units_by_file}

        if len(self._setup.searches) > 1:
            redo = bool(former) or units is not last.units
        else:
            new_units = () if units is last.units else set(units) ^ set(last.units)
            redo = max(len(former), len(new_units)) > _FEW_CHANGES
        # A missing source has no node to go stale when it comes back.
        redo = redo or last is self._empty or not last.complete or bool(self._found.missing)
        self._last = self._finished(self._whole(units) if redo else self._edited(units, stale, former))
        return self._without_excluded(last) if self._rules.exclude else self._last

    def _without_excluded(self, before: Snapshot) -> Snapshot:
        """Excluded headers are followed, since what they include is still read, but are not counted."""
        if self._last.units_by_file is before.units_by_file:
            self._shown = replace(self._last, recorded=self._shown.recorded, known_reach=self._shown.reach)
        else:
            self._shown = apply_rules(self._last, self._rules)
        return self._shown

    def _whole(self, units: tuple[Unit, ...]) -> Snapshot:
        graph = self._graph
        reached = graph.behind(path for unit in units for path in (unit.source, *unit.forced))
        nodes = {path: graph.nodes[path] for path in sorted(reached) if path in graph.nodes}
        snapshot = replace(
            self._empty,
            units=units,
            includes={path: node.targets for path, node in nodes.items() if node.targets},
            lines={path: node.lines for path, node in nodes.items() if node.targets},
        )
        if len(self._setup.searches) > 1:
            snapshot = self._by_search_path(snapshot, nodes)
            nodes = {path: node for path, node in nodes.items() if path in snapshot.units_by_file}
        self._note({path: node.unfollowed for path, node in nodes.items() if node.unfollowed})
        snapshot = replace(snapshot, size_bytes={path: node.size_bytes for path, node in nodes.items()})
        snapshot.enforce(self._limits)
        return snapshot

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
                if node.searches:
                    # Which of these includes units follow has not changed, or this would be no edit.
                    if taken := last.includes.get(path):
                        includes[path] = taken
                        lines[path] = tuple(node.lines[node.targets.index(each)] for each in taken)
                elif node.targets:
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

    def _by_search_path(self, snapshot: Snapshot, nodes: Mapping[str, Node]) -> Snapshot:
        """Let each unit follow only the includes that its own search path resolves."""
        positions = defaultdict(list)
        for position, search in enumerate(self._found.searches):
            positions[search].append(position)
        users = {search: FrozenBitMap(each) for search, each in positions.items()}
        gate = cache(lambda searches: union([users[each] for each in searches if each in users]))
        gates = {(path, target): gate(each) for path, node in nodes.items() for target, each in node.searches}
        readers = gated_readers(snapshot.includes, snapshot.entries, gates)
        includes, lines = followed(snapshot.includes, snapshot.lines, gates, readers)
        is_closure = all(readers[path] == units for path, units in iter_readers(includes, snapshot.entries))
        return replace(snapshot, includes=includes, lines=lines, recorded=None if is_closure else readers)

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
            for name in (*_GRAPH_FIELDS, "lines", "size_bytes")
            if (old := getattr(last, name)) is (new := getattr(snapshot, name)) or old == new
        }
        graph = {name: same.get(name, getattr(snapshot, name)) for name in _GRAPH_FIELDS}
        reach = last.reach
        if not same.keys() >= graph.keys():
            reach = Reach(**graph, units_by_file=snapshot.units_by_file, entries=snapshot.entries)
        warnings = (*notices, *self._include_notices)
        return replace(snapshot, complete=not found.missing, warnings=warnings, known_reach=reach, **same)


def _same_edges(before: Node, after: Node | None) -> bool:
    return after is not None and before.targets == after.targets and before.searches == after.searches
