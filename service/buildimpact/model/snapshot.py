"""One project's units, dependencies and timings at one commit.

Two things are kept apart. What each unit reads (`units_by_file`) decides every count. Direct includes only
explain counts. A compiler's records are never merged into one graph and closed, because a header under
`#ifdef` would be charged to the units that skip it.

Linux has 400,000 includes, so they are held in columns, and `Snapshot.include` gives one as a record.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Literal

from pyroaring import FrozenBitMap

from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, Includes, UnitSets
from buildimpact.model.paths import is_source, is_system
from buildimpact.model.reach import Reach
from buildimpact.model.records import Edge, Include, IncludeLine, Step, Unit
from buildimpact.model.registered_test import RegisteredTest
from buildimpact.schemas.report import Basis, Notice
from buildimpact.settings import Limits

# "implied": older maps say only what a file reaches; `includes` holds the fewest edges that explain it.
IncludeKind = Literal["direct", "implied", "none"]

# What is known of the system files. "unrecorded": the input leaves some or all out, as -MMD does. "unread":
# it names them, but they were not at hand. "known": their sizes and includes are there.
SystemCost = Literal["unrecorded", "unread", "known"]

# For each of a file's includes, the lines that name it.
Lines = tuple[tuple[int, ...], ...]

# In `doubts`, in place of a unit's key.
ALL_UNITS = "*"
# In `probes`, for the file that a macro names.
ANY_NAME = "*"


@dataclass(frozen=True)
class Snapshot:
    """Files are keyed by path. A set of units is a bitmap of positions in `units`. Never mutate a field.

    A system file has its absolute path, and makes no pairs.
    """

    basis: Basis
    units: tuple[Unit, ...]
    # For each file, the units that read it, its own among them. None: whatever `includes` reaches.
    recorded: UnitSets | None = None
    include_kind: IncludeKind = "none"
    # No target repeats. A file that includes nothing may be left out.
    includes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Parallel to `includes`, for the files whose line numbers are known.
    lines: Mapping[str, Lines] = field(default_factory=dict)
    # The units that are recorded to read both files, but for which a false condition hides this line.
    skipped: Mapping[IncludeLine, FrozenBitMap] = field(default_factory=dict)
    # Likewise, those for which the condition could not be decided. They are taken to follow the line.
    undecided: Mapping[IncludeLine, FrozenBitMap] = field(default_factory=dict)
    # A scan's includes that only another configuration would follow, and those of the files behind them.
    inactive: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    size_bytes: Mapping[str, int] = field(default_factory=dict)
    # A file takes as long to parse as plain code of this percentage of its size does.
    parse_density: Mapping[str, int] = field(default_factory=dict)
    # The share of compile time that goes on reading headers, where clang's traces tell.
    header_share: float | None = None
    # For a system file, its name as an include writes it, such as `<regex>`.
    system_names: Mapping[str, str] = field(default_factory=dict)
    system_cost: SystemCost = "unrecorded"
    # Whether system files are listed among the headers. The first release kept them only for that.
    system_ranked: bool = True
    # By the key of a unit or a step, as logged: cache hits and gaps are repaired on reading.
    seconds: Mapping[str, float] = field(default_factory=dict)
    # By unit key. Commands themselves may hold secrets, so they are never kept.
    command_hashes: Mapping[str, str] = field(default_factory=dict)
    # Files that the build writes, with a hash of their content, or "" where that was not at hand.
    generated: Mapping[str, str] = field(default_factory=dict)
    # A step's key is its first output, relative to the build folder.
    steps: Mapping[str, Step] = field(default_factory=dict)
    # By the key of a unit or a step, the build system's name for the target that it belongs to.
    targets: Mapping[str, str] = field(default_factory=dict)
    # By the name that CTest or Meson gives each.
    tests: Mapping[str, RegisteredTest] = field(default_factory=dict)
    # By unit key, a code that says why the unit may read more than is known. ALL_UNITS stands for every key.
    doubts: Mapping[str, str] = field(default_factory=dict)
    # For a file, the names that it looks for without including them, as with __has_include.
    probes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Globs of files that count, but whose includes the team cannot edit.
    third_party: tuple[str, ...] = ()
    # Files known only by their name or the end of their path.
    partial_paths: frozenset[str] = frozenset()
    # The root was guessed from the paths themselves, so it may lie below the repository's.
    root_guessed: bool = False
    # A list named the units of a scan or of Doxygen's graphs. Without one they are `default_sources`.
    units_listed: bool = False
    # Windows records lose letter case.
    ignore_case: bool = False
    # How a scan decided conditions: see `scan_method.py`.
    scan_method: str = ""
    complete: bool = True
    warnings: tuple[Notice, ...] = ()
    # Spares working `reach` out again. It is ignored unless it is of this very graph.
    known_reach: Reach | None = field(default=None, compare=False, repr=False)

    @cached_property
    def reach(self) -> Reach:
        known, not_following = self.known_reach, self._on_every_line(self.skipped)
        if (
            known
            and known.units is self.units
            and known.includes is self.includes
            and known.recorded is self.recorded
            and known.not_following == not_following
        ):
            return known
        return Reach(self.units, self.includes, self.recorded, not_following)

    @cached_property
    def units_by_file(self) -> UnitSets:
        """For each file that at least one unit reads, those units."""
        return self.reach.units_by_file

    @property
    def entries(self) -> UnitSets:
        """The files that units read without an include leading there, and those units."""
        return self.reach.entries

    @cached_property
    def headers(self) -> list[str]:
        """The files that some unit reads other than as its own source."""
        return self.reach.headers if self.system_ranked else list(filterfalse(is_system, self.reach.headers))

    def name_of(self, path: str) -> str:
        """What a report calls a file: a system file as an include writes it, and any other by its path."""
        return self.system_names.get(path, path)

    @property
    def total_pairs(self) -> int:
        return self.reach.total_pairs

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Each unit's position, by its key."""
        return {unit.key: position for position, unit in enumerate(self.units)}

    def include(self, includer: str, target: str) -> Include:
        followers = assumed = self.followers(includer, target)
        lines = self.lines_of(includer, target)
        for line in lines:
            place = IncludeLine(includer, target, line)
            assumed &= self.skipped.get(place, NO_UNITS) | self.undecided.get(place, NO_UNITS)
        return Include(includer, target, lines, followers, assumed if lines else NO_UNITS)

    def followers(self, includer: str, target: str) -> FrozenBitMap:
        """The units that follow an include."""
        return self.units_by_file.get(includer, NO_UNITS) & self.reach.let_through(includer, target)

    def lines_of(self, includer: str, target: str) -> tuple[int, ...]:
        lines, targets = self.lines.get(includer), self.includes.get(includer, ())
        return lines[targets.index(target)] if lines and target in targets else ()

    def line(self, includer: str, target: str, units: FrozenBitMap | None = None) -> int | None:
        """The first line of an include that its followers, or those of them among `units`, really follow."""
        lines = self.lines_of(includer, target)
        if len(lines) > 1 and self.skipped:
            units = self.followers(includer, target) if units is None else units
            for line in lines:
                if units - self.skipped.get(IncludeLine(includer, target, line), NO_UNITS):
                    return line
        return lines[0] if lines else None

    def enforce(self, limits: Limits) -> None:
        self.reach.enforce(limits)

    def _on_every_line(self, by_line: Mapping[IncludeLine, FrozenBitMap]) -> dict[Edge, FrozenBitMap]:
        found = {}
        for (includer, target, _), units in by_line.items():
            for line in self.lines_of(includer, target):
                units &= by_line.get(IncludeLine(includer, target, line), NO_UNITS)
            if units:
                found[includer, target] = units
        return found


def default_sources(files: Iterable[str], includes: Includes) -> Sequence[str]:
    """Without a list of units: the files with a source extension that no other file includes."""
    included = {target for path, targets in includes.items() for target in targets if target != path}
    return sorted(path for path in files if is_source(path) and path not in included)
