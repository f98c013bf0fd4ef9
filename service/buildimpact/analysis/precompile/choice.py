"""Choose the headers that one set of units should precompile.

A precompiled header spares each unit the files in it that the unit reads. It costs every unit a little for
all that it holds, needed or not, and it has to be built once. Headers share most of their files, so each is
judged by what it adds to those already chosen.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.parse_weights import Floats, ParseCosts, positions
from buildimpact.analysis.precompile.groups import Hazards, current_headers, files_needed
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, reached_from, union
from buildimpact.model.paths import glob_matcher, is_system
from buildimpact.schemas.precompile import Excluded

# Each is a multiple of the time to parse the same files as text. They are fitted to gcc 12's builds.
_SPARED = 1.0
_LOADING = 0.08
_BUILDING = 4.0
# A header that changes the saving by less than this share of the units' time is not worth its line.
_LEAST_GAIN = 0.003
# A shorter history does not show which headers are stable.
FEWEST_COMMITS = 5
_CPP_LIBRARY = re.compile(r"<[a-z_]+>")
_PLAIN_HEADER = (".h", ".hh", ".hpp", ".hxx")


@dataclass(frozen=True)
class Choice:
    # Paths in the snapshot. System headers come first, and a project header after those that it includes.
    headers: tuple[str, ...]
    # By position, the seconds that each unit saves. Building the header is apart.
    saved: Floats
    building_seconds: float
    left_out: tuple[Excluded, ...] = ()

    @property
    def net_seconds(self) -> float:
        return float(self.saved.sum()) - self.building_seconds


@dataclass(frozen=True)
class Chooser:
    """All savings are against the build as it is, with the precompiled header that `maker` compiles."""

    costs: ParseCosts
    seconds: Floats
    units: FrozenBitMap
    maker: int | None
    targets: Collection[str | None]
    # The files that each recent commit changed.
    recent: Sequence[frozenset[str]] | None
    hazards: Hazards

    @cached_property
    def current(self) -> list[str]:
        return [] if self.maker is None else current_headers(self.costs.snapshot, self.maker)

    def choose(self) -> Choice:
        """Add or drop one header at a time, the best first, for as long as that gains enough."""
        least = _LEAST_GAIN * float(self.seconds[positions(self.units)].sum())
        chosen, left_out = list(self.current), dict[str, str]()
        for header in self.current:
            others = [each for each in chosen if each != header]
            if reason := self._too_often_edited(others, header):
                chosen, left_out[header] = others, reason
        while True:
            holds = self._holds
            count = holds[[self._rows[each] for each in chosen]].sum(axis=0)
            added, alone = holds @ (self._values * (count == 0)), holds @ (self._values * (count == 1))
            # What the project precompiles already stays, unless it does harm.
            gains = {
                header: (-alone[row] + (-least if header in self.current else least / 2))
                if header in chosen
                else added[row] - least
                for header, row in self._rows.items()
                if header not in left_out
            }
            best = max(gains, key=gains.__getitem__, default=None)
            if best is None or gains[best] <= 0:
                break
            if best in chosen:
                chosen.remove(best)
            elif reason := self._too_often_edited(chosen, best):
                left_out[best] = reason
            else:
                chosen.append(best)
        # Some precompiled header must be worth its own compilation.
        choice = max((self.outcome(chosen), self.outcome([])), key=lambda each: each.net_seconds)
        reasons = tuple(
            Excluded(path, reason) for path, reason in left_out.items() if not self._is_inside(path, chosen)
        )
        return Choice(choice.headers, choice.saved, choice.building_seconds, reasons)

    def outcome(self, headers: Sequence[str]) -> Choice:
        name_of = self.costs.snapshot.name_of
        ordered = sorted(
            headers,
            key=lambda each: (0, name_of(each)) if is_system(each) else (len(self._closures[each]), each),
        )
        saved = self._saved(self._files(headers)) - self._saved(self._files(self.current))
        return Choice(tuple(ordered), saved, self._building(headers) - self._building(self.current))

    @cached_property
    def _needed(self) -> dict[str, FrozenBitMap]:
        return dict(files_needed(self.costs.snapshot, self.units, self.maker))

    @cached_property
    def _closures(self) -> dict[str, frozenset[str]]:
        """Each candidate, with the files that come with it wherever it is read."""
        snapshot = self.costs.snapshot
        readers, closures = snapshot.units_by_file, {}
        made = {path for step in snapshot.steps.values() if step.kind == "generate" for path in step.outputs}
        for header in sorted({*self._candidates(), *self.current}):
            its = readers[header] & self.units

            def brought(path: str, its: FrozenBitMap = its) -> list[str]:
                return [
                    each for each in snapshot.includes.get(path, ()) if its <= readers.get(each, NO_UNITS)
                ]

            closure = frozenset(reached_from([header], brought))
            # A generator may write something new at every commit, which no history shows.
            if header in self.current or closure.isdisjoint(made | self.hazards.configured):
                closures[header] = closure
        return closures

    def _candidates(self) -> Iterable[str]:
        snapshot, needed = self.costs.snapshot, self._needed
        is_third_party = glob_matcher(snapshot.third_party)
        named = {
            target for path in needed if not is_system(path) for target in snapshot.includes.get(path, ())
        }
        of_sources = {
            target for unit in self.units for target in snapshot.includes.get(snapshot.units[unit].source, ())
        }
        if not snapshot.units[self.units.min()].source.endswith((".c", ".m")):
            named -= self.hazards.wrapped
        for path in named & needed.keys():
            name, readers = snapshot.name_of(path), len(needed[path])
            # The standard library declares nothing that could clash in a unit that did not ask for it.
            # Other libraries' macros are likelier to clash than the project's own names.
            least_share = 0 if _CPP_LIBRARY.fullmatch(name) else 1 / 2 if is_system(path) else 1 / 3
            common = readers > 1 and readers >= least_share * len(self.units)
            if not common or not all(
                name in other[target]
                for other in self.hazards.elsewhere
                for target in self.targets
                if target in other
            ):
                continue
            if is_system(path):
                if path in snapshot.system_names and name not in ("<assert.h>", "<cassert>"):
                    yield path
            # A header that a source includes is the likeliest to compile by itself.
            elif path in of_sources and path.endswith(_PLAIN_HEADER) and path not in snapshot.generated:
                known = is_third_party(path) or len(self.recent or ()) >= FEWEST_COMMITS
                if known and path not in self.hazards.unguarded:
                    yield path

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {header: row for row, header in enumerate(self._closures)}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {path: column for column, path in enumerate(sorted(self._files(self._closures)))}

    @cached_property
    def _holds(self) -> Floats:
        """1 where a row's header brings a column's file."""
        holds = np.zeros((len(self._rows), len(self._columns)))
        for header, row in self._rows.items():
            holds[row, [self._columns[path] for path in self._closures[header]]] = 1
        return holds

    @cached_property
    def _values(self) -> Floats:
        """By column, the net seconds that precompiling the file saves."""
        rates, cost = self.costs.rates, self._rate * (_LOADING * len(self.units) + _BUILDING)
        spared = (rates[positions(self._needed.get(path, NO_UNITS))].sum() for path in self._columns)
        weights = np.array([self.costs.weight(path) for path in self._columns], dtype=float)
        values: Floats = weights * (_SPARED * np.fromiter(spared, float) - cost)
        return values

    @cached_property
    def _rate(self) -> float:
        return float(self.costs.rates[positions(self.units)].mean())

    def _files(self, headers: Iterable[str]) -> set[str]:
        return set[str]().union(*(self._closures[each] for each in headers))

    def _is_inside(self, path: str, headers: Iterable[str]) -> bool:
        return any(path in self._closures[each] for each in headers)

    def _parsing(self, files: Iterable[str]) -> float:
        return self._rate * sum(map(self.costs.weight, files))

    def _building(self, headers: Sequence[str]) -> float:
        """Any compilation also has to start, which takes about half as long as the quickest one."""
        starting = min(float(self.seconds[positions(self.units)].min()) / 2, 0.05)
        return _BUILDING * self._parsing(self._files(headers)) + starting if headers else 0.0

    def _saved(self, files: Collection[str]) -> Floats:
        """By position, against having no precompiled header."""
        weights = np.zeros(len(self.seconds))
        for path in files:
            weights[positions(self._needed.get(path, NO_UNITS))] += self.costs.weight(path)
        saved = _SPARED * weights * self.costs.rates
        saved[positions(self.units)] -= _LOADING * self._parsing(files)
        return saved

    def _too_often_edited(self, others: Sequence[str], header: str) -> str | None:
        """Whether the recent commits, and one clean build, would have taken longer with it than without."""
        new = self._closures[header] - self._files(others)
        edits = sum(not new.isdisjoint(changed) for changed in self.recent or ())
        if not edits or self._replayed([*others, header]) <= self._replayed(others):
            return None
        commits = len(self.recent or ())
        return f"{edits:,} of the last {commits:,} commits changed it, or a file that it includes."

    def _replayed(self, headers: Sequence[str]) -> float:
        files = self._files(headers)
        seconds = self.seconds + self._saved(self._files(self.current)) - self._saved(files)
        clean = float(seconds[positions(self.units)].sum()) + self._building(headers)
        return clean + sum(
            float(seconds[positions(rebuilt)].sum()) if files.isdisjoint(changed) else clean
            for changed, rebuilt in zip(self.recent or (), self._rebuilt, strict=True)
        )

    @cached_property
    def _rebuilt(self) -> list[FrozenBitMap]:
        needed = self._needed
        return [union([needed[path] for path in changed if path in needed]) for changed in self.recent or ()]
