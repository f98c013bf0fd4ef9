"""Put the choices of all targets together: which gain enough, and which can share one header."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from buildimpact.analysis.cost.parse_weights import Floats, ParseCosts, positions
from buildimpact.analysis.precompile.choice import Choice, Chooser
from buildimpact.analysis.precompile.groups import Group, Hazards, find_groups
from buildimpact.lazy import cached_property
from buildimpact.model.closure import union
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.precompile import NoAdvice, TargetAdvice

# A smaller share of a target's compile time is lost in the error of the estimate.
_LEAST_SHARE = 0.05
# Without timings: the seconds for a byte of header, and how much more a byte of a unit's own source takes.
_USUAL_RATE = 2e-7
_OWN_FACTOR = 15
_STATIC_ENDINGS = (".a", ".lib")


@dataclass(frozen=True)
class Advised:
    advice: TargetAdvice
    group: Group
    # The advice's headers, as paths of the snapshot.
    paths: tuple[str, ...]
    # Also without timings, where it serves only to weigh targets against each other.
    seconds_saved: float


@dataclass(frozen=True)
class Adviser:
    """`snapshot` has system files. `timings` are its units' seconds, and `recent` its last commits' files."""

    snapshot: Snapshot
    timings: Sequence[float] | None
    recent: Sequence[frozenset[str]] | None
    hazards: Hazards
    may_reuse: bool

    @cached_property
    def seconds(self) -> Floats:
        if self.timings:
            return np.array(self.timings)
        snapshot = self.snapshot
        sizes = np.array(
            [_OWN_FACTOR * snapshot.size_bytes.get(unit.source, 0) for unit in snapshot.units], float
        )
        for path, readers in snapshot.units_by_file.items():
            sizes[positions(readers)] += snapshot.size_bytes.get(path, 0)
        seconds: Floats = sizes * _USUAL_RATE
        return seconds

    def advise(self) -> Iterator[Advised | NoAdvice]:
        alike: dict[object, list[Group]] = defaultdict(list)
        for number, group in enumerate(self._groups):
            if not group.units:
                first = group.skipped[0]
                reason = f"No unit could use a precompiled header. {first.path}: {first.reason}"
                yield NoAdvice(group.target, group.language, len(group.everyone), reason)
            elif group.maker is not None:
                alike["using", group.maker].append(group)
            else:
                shares = self.may_reuse and group.command and self._languages[group.target] == 1
                alike[(group.language, group.command) if shares else number].append(group)
        for groups in alike.values():
            yield from self._already_sharing(groups) if groups[0].maker is not None else self._alike(groups)

    @cached_property
    def _groups(self) -> list[Group]:
        return list(find_groups(self.snapshot, self.hazards))

    @cached_property
    def _languages(self) -> dict[str | None, int]:
        """CMake reuses a target's precompiled headers for all languages or for none."""
        counts: dict[str | None, int] = defaultdict(int)
        for group in self._groups:
            counts[group.target] += 1
        return counts

    @cached_property
    def _costs(self) -> ParseCosts:
        return ParseCosts.fitted(self.snapshot, self.seconds.tolist())

    def _chooser(self, groups: Sequence[Group]) -> Chooser:
        units, targets = union([each.units for each in groups]), [each.target for each in groups]
        return Chooser(self._costs, self.seconds, units, groups[0].maker, targets, self.recent, self.hazards)

    def _alike(self, groups: list[Group]) -> Iterator[Advised | NoAdvice]:
        """Targets with one command line. Reusing makes a target depend on the owner, so only leaves do."""
        alone = {group: self._chooser([group]).choose() for group in groups}
        leaves = [group for group in groups if group.target in self._leaves]
        others = [group for group in groups if group not in leaves]
        owner = max(others or leaves, key=lambda group: alone[group].net_seconds)
        sharing = [owner, *(group for group in leaves if group != owner)]
        while len(sharing) > 1:
            shared = self._chooser(sharing).choose()
            better_off = [
                each for each in sharing[1:] if _saved(shared, each) <= max(alone[each].net_seconds, 0)
            ]
            if not better_off:
                break
            sharing = [each for each in sharing if each not in better_off]
        gain = (
            shared.net_seconds - sum(alone[each].net_seconds for each in sharing) if len(sharing) > 1 else 0
        )
        if gain > 0 and shared.net_seconds >= _LEAST_SHARE * sum(map(self._time, sharing)):
            yield from (self._advised(group, shared, owner) for group in sharing)
            groups = [group for group in groups if group not in sharing]
        for group in groups:
            if alone[group].headers and alone[group].net_seconds >= _LEAST_SHARE * self._time(group):
                yield self._advised(group, alone[group], group)
            else:
                yield NoAdvice(group.target, group.language, len(group.everyone), _no_gain(group))

    def _already_sharing(self, groups: list[Group]) -> Iterator[Advised]:
        chooser, maker = self._chooser(groups), groups[0].maker
        assert maker is not None
        choice = chooser.choose()
        if choice.net_seconds < _LEAST_SHARE / 2 * sum(map(self._time, groups)) and not choice.left_out:
            choice = chooser.outcome(chooser.current)
        making = self.snapshot.targets.get(self.snapshot.units[maker].key)
        owner = next((group for group in groups if group.target == making), groups[0])
        return (self._advised(group, choice, owner, chooser.current) for group in groups)

    @cached_property
    def _leaves(self) -> set[str]:
        """Programs and shared libraries that no step reads. What needs a static library is not recorded."""
        snapshot = self.snapshot
        read = {name for step in snapshot.steps.values() for name in step.inputs}
        links = {
            key: step
            for key, step in snapshot.steps.items()
            if step.kind == "link" and key in snapshot.targets
        }
        needed = {
            snapshot.targets[key]
            for key, step in links.items()
            if key.endswith(_STATIC_ENDINGS) or not read.isdisjoint(step.outputs)
        }
        return {snapshot.targets[key] for key in links} - needed

    def _time(self, group: Group) -> float:
        return float(self.seconds[positions(group.everyone)].sum())

    def _advised(
        self, group: Group, choice: Choice, owner: Group, current: list[str] | None = None
    ) -> Advised:
        saved = _saved(choice, group) - (choice.building_seconds if group == owner else 0)
        headers = tuple(dict.fromkeys(map(self.snapshot.name_of, choice.headers)))
        before = None if current is None else tuple(dict.fromkeys(map(self.snapshot.name_of, current)))
        advice = TargetAdvice(
            target=group.target,
            language=group.language,
            headers=headers,
            units=len(group.units),
            seconds_saved=round(saved, 3) if self.timings else None,
            share_saved=round(saved / (self._time(group) or 1), 4),
            reuse_from=None if group == owner else owner.target,
            current=before,
            add=None if before is None else tuple(each for each in headers if each not in before),
            drop=None if before is None else tuple(each for each in before if each not in headers),
            skipped_sources=group.skipped,
            left_out=choice.left_out if group == owner else (),
        )
        return Advised(advice, group, choice.headers, saved)


def _saved(choice: Choice, group: Group) -> float:
    return float(choice.saved[positions(group.units)].sum())


def _no_gain(group: Group) -> str:
    if len(group.units) < 4:
        return "It has too few units to repay building a precompiled header."
    return f"Its units share too little: the saving would be under {_LEAST_SHARE:.0%}."
