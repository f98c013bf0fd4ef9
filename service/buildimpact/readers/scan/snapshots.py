"""Snapshots of a changing tree. Each shares with the one before it whatever did not change."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from pyroaring import FrozenBitMap

from buildimpact.graph.closure import iter_readers, union
from buildimpact.graph.paths import glob_matcher, is_source
from buildimpact.graph.snapshot import Snapshot, Unit
from buildimpact.readers.reading import ReadOptions
from buildimpact.readers.scan.gated import followed, gated_readers
from buildimpact.readers.scan.graph import FileGraph, Node
from buildimpact.readers.scan.listed import Plan, unit_keys
from buildimpact.readers.scan.loading import Loader
from buildimpact.readers.scan.lookup import folded_name, is_c_family
from buildimpact.readers.scan.notices import include_notices, tree_notices
from buildimpact.reports.report import Notice
from buildimpact.sources.git_objects import Entry

_SHARED_FIELDS = ("units", "includes", "recorded", "lines", "size_bytes", "warnings")
# What `Snapshot` derives from the first three of those.
_DERIVED = ("readers", "entries", "headers", "total_pairs", "positions")


class _Units(NamedTuple):
    units: tuple[Unit, ...] = ()
    # Each unit's place in `Plan.searches`.
    searches: tuple[int, ...] = ()
    missing: tuple[str, ...] = ()
    unforced: frozenset[str] = frozenset()


class Scan:
    """Starts at an empty tree, and moves by `advance`."""

    def __init__(self, options: ReadOptions, plan: Plan) -> None:
        self._options = options
        self._plan = plan
        matches = glob_matcher(options.rules.exclude)
        self._excluded = cache(matches) if options.rules.exclude else frozenset[str]().__contains__
        self._graph = FileGraph(plan, self._excluded)
        self._listed = [each for each in plan.units or () if not self._excluded(each.source)]
        self._listed_names = {
            folded_name(path)
            for each in self._listed
            for path in (each.source, *(tried[0] for tried in each.forced))
        }
        # Without a list of units: the files that may be units, or may include what would else be one.
        self._seeds: set[str] = set()
        self._found = _Units()
        self._last: Snapshot | None = None

    def advance(self, changes: Mapping[str, Entry | None], load: Loader, *, past: bool = False) -> Snapshot:
        """The snapshot after `changes`, where None deletes. In the `past`, listed sources may be absent."""
        graph, last = self._graph, self._last
        submodules = set(graph.lookup.submodules)
        stale, names = graph.update(changes)
        graph.read([path for path in stale if path in graph.lookup.files], load)
        rebuild = (
            self._starts_changed(changes, names)
            or submodules != graph.lookup.submodules
            or (past and self._found.missing)
            or any(not _same_edges(node, graph.nodes.get(path)) for path, node in stale.items())
        )
        snapshot = self._build(load, past) if rebuild or last is None else self._edit(last, stale, load, past)
        self._last = _sharing(snapshot, last) if last else snapshot
        if "readers" not in self._last.__dict__:
            self._last.enforce(self._options.limits)
        return self._last

    def _starts_changed(self, changes: Collection[str], names: set[str] | None) -> bool:
        if self._plan.units is not None:
            return names is None or not names.isdisjoint(self._listed_names)
        lookup = self._graph.lookup
        if names is None:
            self._seeds, changes = set(), lookup.files
        before = self._seeds.intersection(changes)
        after = {
            path
            for path in changes
            if is_c_family(path)
            and path in lookup.files
            and not (self._excluded(path) or lookup.is_built(path))
        }
        self._seeds ^= before ^ after
        return names is None or before != after

    def _edit(self, last: Snapshot, stale: Collection[str], load: Loader, past: bool) -> Snapshot:
        """No include changed: only lines, sizes and warnings can differ."""
        lines, size_bytes = dict(last.lines), dict(last.size_bytes)
        for path in stale:
            if path in size_bytes:
                node = self._graph.nodes[path]
                if node.searches:
                    return self._build(load, past)
                size_bytes[path] = node.size_bytes
                if node.lines:
                    lines[path] = node.lines
        return replace(last, lines=lines, size_bytes=size_bytes, warnings=self._warnings(size_bytes))

    def _build(self, load: Loader, past: bool) -> Snapshot:
        graph = self._graph
        self._found = found = (
            self._default_units(load) if self._plan.units is None else self._listed_units(past)
        )
        starts = {path for unit in found.units for path in (unit.source, *unit.forced)}
        nodes = {path: graph.nodes[path] for path in sorted(graph.reach(starts - set(found.missing), load))}
        snapshot = Snapshot(
            "scan",
            found.units,
            include_kind="direct",
            includes={path: node.targets for path, node in nodes.items() if node.targets},
            lines={path: node.lines for path, node in nodes.items() if node.targets},
            third_party=self._options.rules.third_party,
            complete=not found.missing,
        )
        if len(self._plan.searches) > 1:
            snapshot = self._by_search_path(snapshot, nodes)
            nodes = {path: node for path, node in nodes.items() if path in snapshot.readers}
        size_bytes = {path: node.size_bytes for path, node in nodes.items()}
        return replace(snapshot, size_bytes=size_bytes, warnings=self._warnings(size_bytes))

    def _default_units(self, load: Loader) -> _Units:
        nodes = self._graph.nodes
        known = self._graph.reach(self._seeds, load)
        included = set[str]().union(*[nodes[path].targets for path in known])
        return _Units(tuple(Unit(path, path) for path in sorted(self._seeds - included) if is_source(path)))

    def _listed_units(self, past: bool) -> _Units:
        lookup = self._graph.lookup

        @cache
        def first(paths: tuple[str, ...]) -> str | None:
            return next(filter(None, map(lookup.find, paths)), None) or lookup.find_folded(paths[0])

        placed = [(each, first((each.source,))) for each in self._listed]
        listed = [each._replace(source=path or each.source) for each, path in placed if path or not past]
        units = []
        for key, each in zip(unit_keys(listed), listed, strict=True):
            forced = [path for path in map(first, each.forced) if path and not self._excluded(path)]
            units.append(Unit(key, each.source, tuple(dict.fromkeys(forced))))
        return _Units(
            tuple(units),
            tuple(each.search for each in listed),
            tuple(each.source for each in listed if each.source not in lookup.files),
            frozenset(tried[0] for each in listed for tried in each.forced if not first(tried)),
        )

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

    def _warnings(self, read: Collection[str]) -> tuple[Notice, ...]:
        nodes, found = self._graph.nodes, self._found
        submodules = () if self._plan.searches else self._graph.lookup.submodules
        return (
            *tree_notices(
                has_units=bool(found.units),
                missing=found.missing,
                unforced=found.unforced,
                submodules=[path for path in submodules if not self._excluded(path)],
            ),
            *include_notices({path: each for path in read if (each := nodes[path].unfollowed)}),
        )


def _same_edges(before: Node, after: Node | None) -> bool:
    return after is not None and before.targets == after.targets and before.searches == after.searches


def _sharing(snapshot: Snapshot, last: Snapshot) -> Snapshot:
    same = {
        name: old
        for name in _SHARED_FIELDS
        if (old := getattr(last, name)) is (new := getattr(snapshot, name)) or old == new
    }
    snapshot = replace(snapshot, **same)
    if same.keys() >= set(_SHARED_FIELDS[:3]):
        snapshot.__dict__.update({name: last.__dict__[name] for name in _DERIVED if name in last.__dict__})
    return snapshot
