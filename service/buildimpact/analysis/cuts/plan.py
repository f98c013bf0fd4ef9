"""The best few cuts together. Savings do not add up: one cut may empty another, or make it possible.

Each round takes the include that saves most on top of those before it. Where two includes are a file's
only ways in, and save more together than the next two rounds would, it takes both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from pyroaring import FrozenBitMap

from buildimpact.analysis.cuts.files_to_check import Losers
from buildimpact.analysis.cuts.savings import Recent
from buildimpact.analysis.cuts.table import CutTable, cut_of
from buildimpact.analysis.cuts.what_if import readers_after, saved_by, what_if
from buildimpact.errors import InputError, LimitError
from buildimpact.model.closure import UnitSets, union
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, Cut, CutPlan, Measure

# Past this size, evenly spaced units nominate each round's candidates. Their savings are exact all the same.
_NOMINATING_PAIRS = 1_000_000
_SHORTLIST = 3
_HEADERS_LISTED = 20


def plan_cuts(
    snapshot: Snapshot,
    table: CutTable,
    count: int,
    *,
    seconds: Sequence[float] | None,
    recent: Recent | None,
    third_party: bool,
    sort: str | None = None,
) -> CutPlan:
    """At most `count` cuts: fewer if no more save anything. `table` has the same seconds and history."""
    if count < 1:
        raise InputError("a plan needs at least one cut", hint=f"Ask for 1 to {MAX_PLAN_STEPS}.")
    if count > MAX_PLAN_STEPS:
        raise LimitError(
            f"a plan has at most {MAX_PLAN_STEPS} cuts",
            hint="Ask for fewer. Once you have made those cuts, plan again.",
        )
    planner = _Planner(snapshot, table, seconds, recent, third_party, table.measure(sort, third_party))
    state = planner.state(())
    steps: list[Cut] = []
    while len(steps) < count and (move := planner.next_move(state, count - len(steps))):
        for include in move:
            before, state = state, planner.state((*state.includes, include))
            steps.append(replace(planner.step(before, state), needs_next=include != move[-1]))
    edges = list(map(table.savings.edge, state.includes))
    effect = what_if(snapshot, remove=edges, add=(), seconds=seconds, recent=recent, limit=_HEADERS_LISTED)
    return CutPlan(tuple(steps), effect)


@dataclass(frozen=True)
class _State:
    """Some includes cut, by their numbers, and the exact result."""

    includes: tuple[int, ...]
    after: UnitSets
    saved: dict[Measure, float]
    score: tuple[float, ...]


class _Planner:
    def __init__(
        self,
        snapshot: Snapshot,
        table: CutTable,
        seconds: Sequence[float] | None,
        recent: Recent | None,
        third_party: bool,
        measure: Measure,
    ) -> None:
        self.snapshot, self.table, self.seconds, self.recent = snapshot, table, seconds, recent
        self.shown = table.shown(third_party) & ~(table.own_headers | table.of_sources)
        self.measures: list[Measure] = [measure] if measure == "pairs_saved" else [measure, "pairs_saved"]
        ranking = table.ranking(measure, third_party)
        self.ranking = ranking[self.shown[ranking]]
        self.stride = snapshot.total_pairs // _NOMINATING_PAIRS + 1
        self._nominees: dict[frozenset[int], tuple[list[int], list[tuple[int, int]]]] = {}
        self._states: dict[frozenset[int], _State] = {}

    def next_move(self, state: _State, room: int) -> tuple[int, ...]:
        """One include, two that work together, or none if nothing more is saved."""
        # Later rounds never return to fewer cuts, and each state holds bitmaps.
        self._states = {cut: each for cut, each in self._states.items() if cut.issuperset(state.includes)}
        single = self._best_single(state)
        if room > 1 and (twos := self._nominate(state)[1]):
            pair = max((self.state((*state.includes, *two)) for two in twos), key=lambda each: each.score)
            # Two steps save at least what the first does, so most pairs lose without a look ahead.
            if pair.score > single.score and pair.score > self._best_single(single).score:
                return pair.includes[-2:]
        return single.includes[len(state.includes) :]

    def state(self, includes: tuple[int, ...]) -> _State:
        if (known := self._states.get(frozenset(includes))) is None:
            after = readers_after(self.snapshot, [self.table.savings.edge(each) for each in includes])
            saved = saved_by(self.snapshot, after, self.seconds, self.recent, self.table.savings.costs)
            known = _State(includes, after, saved, tuple(round(saved[each], 6) for each in self.measures))
            self._states[frozenset(includes)] = known
        return _State(includes, known.after, known.saved, known.score)

    def step(self, before: _State, after: _State) -> Cut:
        *earlier, edge = map(self.table.savings.edge, after.includes)
        readers = self.snapshot.units_by_file
        units = union([before.after.get(path, readers[path]) - left for path, left in after.after.items()])
        saved = {measure: after.saved[measure] - before.saved[measure] for measure in after.saved}
        losers = Losers(self.snapshot, earlier) if earlier else self.table.losers
        return cut_of(self.snapshot, edge, len(units), saved, losers)

    def _best_single(self, state: _State) -> _State:
        """`state` itself if no one include saves more."""
        singles = self._nominate(state)[0]
        # A sample may miss a cut that saves much in few units, which the table of all units knows.
        leading = [
            int(each) for each in self.ranking[: len(state.includes) + 1] if each not in state.includes
        ]
        options = [self.state((*state.includes, each)) for each in dict.fromkeys((*leading[:1], *singles))]
        return max([state, *options], key=lambda each: each.score)

    def _nominate(self, state: _State) -> tuple[list[int], list[tuple[int, int]]]:
        """The most promising single includes, and pairs of them."""
        key = frozenset(state.includes)
        if key not in self._nominees:
            if not self.shown.any():
                return [], []
            units = FrozenBitMap(range(0, len(self.snapshot.units), self.stride))
            groups, saved = self.table.savings.alone_and_in_twos(units, state.includes, self.measures)
            alone = groups[:, 0] == groups[:, 1]
            own = np.zeros((len(self.shown), len(self.measures)))
            own[groups[alone, 0]] = saved[alone]
            saved[~alone] += own[groups[~alone]].sum(axis=1)
            order = np.lexsort(-saved.T[::-1].round(6))
            order = order[self.shown[groups[order]].all(axis=1)]
            singles = groups[order[alone[order]], 0][: 1 if self.stride == 1 else _SHORTLIST].tolist()
            twos = [(one, other) for one, other in groups[order[~alone[order]]][:_SHORTLIST].tolist()]
            self._nominees[key] = singles, twos
        return self._nominees[key]
