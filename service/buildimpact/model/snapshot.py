"""One project's units, dependencies and timings at one commit.

Two things are kept apart. What each unit reads (`units_by_file`) decides every count. Direct includes only
explain counts. A compiler's records are never merged into one graph and closed, because a header under
`#ifdef` would be charged to the units that skip it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec
from pyroaring import FrozenBitMap

from buildimpact.errors import past_limit
from buildimpact.model.closure import NO_UNITS, Includes, UnitSets, entries_explaining, iter_readers
from buildimpact.model.paths import is_source, is_system
from buildimpact.schemas.report import Basis, Notice
from buildimpact.settings import Limits

# "implied": older maps say only what a file reaches; `includes` holds the fewest edges that explain it.
IncludeKind = Literal["direct", "implied", "none"]


class Unit(msgspec.Struct, frozen=True, array_like=True):
    """One compilation."""

    # Its identity across snapshots: the output relative to the build folder, else `source`, `source#2`, ...
    key: str
    source: str
    # Files read without an #include line: -include, /FI, a precompiled header.
    forced: tuple[str, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """Files are keyed by path. A set of units is a bitmap of positions in `units`. Never mutate a field."""

    basis: Basis
    units: tuple[Unit, ...]
    # For each file, the units that read it, its own among them. None: whatever `includes` reaches.
    recorded: UnitSets | None = None
    include_kind: IncludeKind = "none"
    # No target repeats. A file that includes nothing may be left out.
    includes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Parallel to `includes`, for the files whose line numbers are known.
    lines: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    size_bytes: Mapping[str, int] = field(default_factory=dict)
    # By unit key, as logged: cache hits and gaps are repaired on reading.
    seconds: Mapping[str, float] = field(default_factory=dict)
    # By unit key. Commands themselves may hold secrets, so they are never kept.
    command_hashes: Mapping[str, str] = field(default_factory=dict)
    # Files that the build writes, with a hash of their content, or "" where that was not at hand.
    generated: Mapping[str, str] = field(default_factory=dict)
    # Globs of files that count, but whose includes the team cannot edit.
    third_party: tuple[str, ...] = ()
    # Files known only by their name or the end of their path.
    partial_paths: frozenset[str] = frozenset()
    # The root was guessed from the paths themselves, so it may lie below the repository's.
    root_guessed: bool = False
    # Windows records lose letter case.
    ignore_case: bool = False
    complete: bool = True
    warnings: tuple[Notice, ...] = ()

    @cached_property
    def units_by_file(self) -> UnitSets:
        """For each file that at least one unit reads, those units."""
        if self.recorded is not None:
            return self.recorded
        return dict(iter_readers(self.includes, self.entries))

    @cached_property
    def entries(self) -> UnitSets:
        """The files that units read without an include leading there, and those units."""
        starts: dict[str, list[int]] = defaultdict(list)
        for position, unit in enumerate(self.units):
            for path in (unit.source, *unit.forced):
                starts[path].append(position)
        entries = {path: FrozenBitMap(positions) for path, positions in starts.items()}
        if self.recorded is None:
            return entries
        read = {path: units & self.recorded.get(path, NO_UNITS) for path, units in entries.items()}
        return entries_explaining(self.includes, read, self.recorded)

    @cached_property
    def headers(self) -> list[str]:
        """The files that some unit reads other than as its own source."""
        own = Counter(unit.source for unit in self.units)
        return [path for path, units in self.units_by_file.items() if len(units) > own.get(path, 0)]

    @cached_property
    def total_pairs(self) -> int:
        return count_pairs(self.units_by_file)

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each unit's position, by its key."""
        return {unit.key: position for position, unit in enumerate(self.units)}

    def line(self, includer: str, included: str) -> int | None:
        lines = self.lines.get(includer)
        targets = self.includes.get(includer, ())
        return (lines[targets.index(included)] or None) if lines and included in targets else None

    def enforce(self, limits: Limits) -> None:
        """Refuse a snapshot past a limit. A closure stops as soon as it passes the limit on pairs."""
        if len(self.units) > limits.units:
            raise past_limit("the input", limits.units, "units", "units")
        known = self.__dict__.get("units_by_file", self.recorded)
        readers, pairs = {}, 0
        for path, units in known.items() if known else iter_readers(self.includes, self.entries):
            readers[path] = units
            pairs += len(units)
            if pairs > limits.pairs:
                raise past_limit("the input", limits.pairs, "pairs", "pairs")
            if len(path) > limits.path_length:
                raise past_limit("the input", limits.path_length, "characters in a path", "path_length")
        if self.recorded is None:
            self.__dict__["units_by_file"] = readers


def count_pairs(readers: UnitSets) -> int:
    """Files outside the source root make no pairs."""
    return sum(len(units) for path, units in readers.items() if not is_system(path))


def numbered(key: str, seen: Counter[str]) -> str:
    """`key`, then `key#2`, and so on."""
    seen[key] += 1
    return key if seen[key] == 1 else f"{key}#{seen[key]}"


def units_of(sources: Iterable[str]) -> tuple[Unit, ...]:
    """Units known only by their sources, one for each time that a source is named."""
    seen: Counter[str] = Counter()
    return tuple(Unit(numbered(source, seen), source) for source in sources)


def default_sources(files: Iterable[str], includes: Includes) -> Sequence[str]:
    """Without a list of units: the files with a source extension that no other file includes."""
    included = {target for path, targets in includes.items() for target in targets if target != path}
    return sorted(path for path in files if is_source(path) and path not in included)
