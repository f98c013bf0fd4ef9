"""The whole wait for a change: its compilations, generators and links, in the order that they need."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from msgspec.structs import replace
from pyroaring import FrozenBitMap

from buildimpact.analysis.cost.unit_seconds import Prices
from buildimpact.analysis.rebuild.downstream import StepGraph
from buildimpact.analysis.rebuild.impact import Impact
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.paths import clean
from buildimpact.model.records import StepKind
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import PathStep, Rebuild

# These nearly always leave their outputs as they were, so what follows them does not run.
_STOPPING: tuple[StepKind, ...] = ("configure", "symbols")


@dataclass(frozen=True)
class Work:
    """The units and steps that run, by their keys."""

    snapshot: Snapshot
    seconds: Mapping[str, float]
    # For each, those that cannot start before it ends.
    followers: Mapping[str, list[str]]
    # Steps that no log has timed.
    untimed: int

    def added_to(self, rebuild: Rebuild, jobs: int) -> Rebuild:
        steps = self.snapshot.steps
        links = [key for key in self.seconds if key in steps and steps[key].kind in ("link", "symbols")]
        others = (self.seconds.keys() & steps.keys()).difference(links)
        path = self.critical_path()
        return replace(
            rebuild,
            links=sum(steps[key].kind == "link" for key in links),
            link_seconds=self._total(links),
            generate_seconds=self._total(others),
            build_seconds=round(self.span(jobs), 3),
            critical_path_seconds=self._total(path),
            critical_path=tuple(map(self._described, path)),
            untimed_steps=self.untimed,
        )

    def span(self, jobs: int) -> float:
        """From the first start to the last end. Of the work that is ready, the longest chain starts first."""
        remaining, waiting_for = self._remaining, self._prerequisites()
        ready = [(-remaining[key], key) for key in self.seconds if not waiting_for[key]]
        heapq.heapify(ready)
        running: list[tuple[float, str]] = []
        now = 0.0
        while ready or running:
            while ready and len(running) < jobs:
                _, key = heapq.heappop(ready)
                heapq.heappush(running, (now + self.seconds[key], key))
            now, ended = heapq.heappop(running)
            for key in self.followers.get(ended, ()):
                waiting_for[key] -= 1
                if not waiting_for[key]:
                    heapq.heappush(ready, (-remaining[key], key))
        # No build tool accepts a cycle, but an upload may hold one. Its steps count one after another.
        return now + math.fsum(self.seconds[key] for key, count in waiting_for.items() if count)

    def critical_path(self) -> list[str]:
        """The longest chain. No number of jobs makes the build shorter than this."""
        remaining, path = self._remaining, []
        choices: Iterable[str] = remaining
        while choices := [key for key in choices if key in remaining]:
            path.append(max(choices, key=lambda key: (remaining[key], key)))
            choices = self.followers.get(path[-1], ())
        return path

    def _prerequisites(self) -> dict[str, int]:
        counts = dict.fromkeys(self.seconds, 0)
        for followers in self.followers.values():
            for key in followers:
                counts[key] += 1
        return counts

    @cached_property
    def _remaining(self) -> dict[str, float]:
        """For each, the seconds of the longest chain that starts with it."""
        waiting_for = self._prerequisites()
        order = [key for key, count in waiting_for.items() if not count]
        for ended in order:
            for key in self.followers.get(ended, ()):
                waiting_for[key] -= 1
                if not waiting_for[key]:
                    order.append(key)
        remaining: dict[str, float] = {}
        for key in reversed(order):
            after = (remaining.get(each, 0) for each in self.followers.get(key, ()))
            remaining[key] = self.seconds[key] + max(after, default=0)
        return remaining

    def _total(self, keys: Iterable[str]) -> float:
        return round(math.fsum(self.seconds[key] for key in keys), 3)

    def _described(self, key: str) -> PathStep:
        snapshot, seconds = self.snapshot, round(self.seconds[key], 3)
        if step := snapshot.steps.get(key):
            return PathStep(step.kind, key, snapshot.targets.get(key), seconds)
        source = snapshot.units[snapshot.positions[key]].source
        return PathStep("compile", source, snapshot.targets.get(key), seconds)


def work_of(impact: Impact, prices: Prices, base: Snapshot | None) -> Work | None:
    """`base` is a real build of the very base, if there is one. None if no step has a time."""
    head = impact.head
    if not (timed := {key: seconds for key, seconds in prices.steps.items() if key in head.steps}):
        return None
    steps = _steps_to_run(impact, base)
    by_kind = defaultdict(list)
    for key, seconds in timed.items():
        by_kind[head.steps[key].kind].append(seconds)
    typical = {kind: fmean(each) for kind, each in by_kind.items()}
    seconds_of = {key: timed.get(key, typical.get(head.steps[key].kind, 0.0)) for key in steps}
    seconds_of.update((head.units[position].key, prices.seconds[position]) for position in impact.rebuilt)
    return Work(head, seconds_of, _followers(head, impact.rebuilt, steps), len(set(steps) - timed.keys()))


def _steps_to_run(impact: Impact, base: Snapshot | None) -> list[str]:
    head = impact.head
    # A link that lost an object runs again, though none of its inputs is newer.
    altered = {
        key
        for key, step in (head.steps.items() if base and base.steps else ())
        if step.kind not in _STOPPING and base and base.steps.get(key) != step
    }
    files = {*map(clean, impact.units), *impact.files.values(), *impact.changed_generated}
    files.update(path for key in altered for path in head.steps[key].outputs)
    reached = StepGraph(head).downstream(files, impact.rebuilt, stop_at=_STOPPING)
    return sorted(reached.steps | altered)


def _followers(snapshot: Snapshot, units: FrozenBitMap, keys: list[str]) -> dict[str, list[str]]:
    steps = {key: snapshot.steps[key] for key in keys}
    compiled = [snapshot.units[position] for position in units]
    makers = {unit.key: unit.key for unit in compiled}
    makers.update(
        (path, key) for key, step in steps.items() if step.kind != "configure" for path in step.outputs
    )
    followers: dict[str, set[str]] = defaultdict(set)
    for key, step in steps.items():
        for maker in {makers[name] for name in step.inputs if name in makers} - {key}:
            followers[maker].add(key)
        if step.kind == "configure":
            followers[key].update(other for other, each in steps.items() if each.kind != "configure")
            followers[key].update(unit.key for unit in compiled)
        else:
            readers = (snapshot.units_by_file.get(path, NO_UNITS) & units for path in step.outputs)
            followers[key].update(snapshot.units[position].key for each in readers for position in each)
    precompiling = {unit.source: unit.key for unit in compiled}
    for unit in compiled:
        for path in unit.forced:
            if path in precompiling and path != unit.source:
                followers[precompiling[path]].add(unit.key)
    return {key: sorted(each) for key, each in followers.items()}
