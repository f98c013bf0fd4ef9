"""Choose moves by what they save, prove them in batches, and find the move to blame when a batch fails."""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from math import inf

from buildimpact.fixes.planning.graph import mask_of
from buildimpact.fixes.planning.planner import Cut, Move, Plan, Planner, RefusedError
from buildimpact.fixes.project.survey import Unit
from buildimpact.fixes.proof.checks import Check
from buildimpact.fixes.proof.prover import Failure, Prover

# A batch costs about one build whatever its size. The first is small, so that a short run has a result.
_FIRST_BATCH = 12
_GROWTH = 8
# How often a move is planned anew with what a compiler's error has taught.
_MOST_LESSONS = 4


class Search:
    """`proved` is always a plan whose every check has passed, so the search may be stopped at any moment."""

    def __init__(
        self,
        planner: Planner,
        prover: Prover,
        checks: Sequence[Check],
        candidates: Iterable[Cut],
        advance: Callable[[int, int], None],
    ) -> None:
        self._planner, self._prover, self._checks, self._advance = planner, prover, checks, advance
        self.proved = planner.start
        # The cuts that are not made yet and that no compiler has rejected.
        self.open = set(candidates) - planner.kept.keys()
        self.rejected: dict[Cut, str] = {}
        self._lessons: Counter[Cut] = Counter()
        # What each unit that has been compiled reads in the proved plan.
        self.reads: dict[Unit, frozenset[str]] = {}
        # The most checks that the batch being chosen may reach.
        self._room = inf

    def run(self, affordable: Callable[[], float]) -> None:
        """`affordable` estimates how many checks there is still time for."""
        size = _FIRST_BATCH
        while moves := self._choose(size, affordable()) or (self._room < inf and self._choose(1, inf)):
            self._prove(moves)
            size *= _GROWTH

    def _with(self, plan: Plan, move: Move) -> Plan | None:
        """The plan after as much of the move as is of use, if that can be made and saves something."""
        self._advance(0, 0)
        with suppress(RefusedError):
            longer = self._planner.with_move(plan, move)
            if longer.steps[-1].saving.size_bytes <= 0:
                return None
            useful = self._planner.useful_cuts(longer) if len(move) > 1 else move
            return longer if useful == move else self._with(plan, useful)
        return None

    def _choose(self, most: int, room: float) -> list[Move]:
        self._room = room if room < len(self._checks) else inf
        plan, remaining, moves = self.proved, set(self.open), list[Move]()
        # One cut opens the next, so every cut is weighed again until none saves anything.
        count = -1
        while count < len(moves) < most:
            count = len(moves)
            singles = [(cut,) for cut in sorted(remaining)]
            for longer in self._best_first(plan, [*singles, *self._joint_moves(plan, remaining)]):
                plan = longer
                moves.append(plan.steps[-1].cuts)
                remaining -= set(moves[-1])
                if len(moves) == most:
                    break
        return moves

    def _best_first(self, plan: Plan, moves: Sequence[Move]) -> Iterator[Plan]:
        """Ever longer plans. A saving is worked out again only when its move comes to the top."""
        weighed = (self._with(plan, move) for move in moves)
        heap = [_ranked(each) for each in weighed if each]
        heapq.heapify(heap)
        made: set[Cut] = set()
        while heap:
            move = tuple(cut for cut in heapq.heappop(heap)[2] if cut not in made)
            if longer := move and self._with(plan, move):
                if heap and _ranked(longer) > heap[0]:
                    heapq.heappush(heap, _ranked(longer))
                    continue
                if self._room < inf and len(self._reached(longer)) > self._room:
                    continue
                plan = longer
                made.update(plan.steps[-1].cuts)
                yield plan

    def _joint_moves(self, plan: Plan, remaining: set[Cut]) -> Iterator[Move]:
        """All cuts of one header. A unit that has it in two ways loses it only if both go."""
        by_target = defaultdict(list)
        for cut in sorted(remaining):
            by_target[self._planner.links[cut].targets].append(cut)
        for cuts in by_target.values():
            # Includers come first, so that a cut below does not add what is about to be cut above.
            cuts.sort(key=lambda cut: -plan.graph.possible[cut.node].bit_count())
            self._advance(0, 0)
            accepted, longer = [], plan
            for cut in cuts if len(cuts) > 1 else ():
                with suppress(RefusedError):
                    longer = self._planner.with_move(longer, (cut,))
                    accepted.append(cut)
            if len(accepted) > 1:
                yield tuple(accepted)

    def _prove(self, moves: Sequence[Move]) -> None:
        while True:
            plan = self.proved
            for move in moves:
                plan = self._with(plan, tuple(cut for cut in move if cut in self.open)) or plan
            checks = self._reached(plan)
            failure = self._prover.first_failure(checks, plan.edits, self._advance)
            if failure is None:
                break
            self._blame(failure, plan)
        self.reads |= {each.unit: self._prover.reads(each, plan.edits) for each in checks if each.unit}
        self.proved = plan
        self.open -= {cut for step in plan.steps for cut in step.cuts}

    def _reached(self, plan: Plan) -> list[Check]:
        """The checks that may read a file whose edits differ from the proved ones."""
        graph = self.proved.graph
        paths = {path for path, edits in plan.edits.items() if edits != self.proved.edits.get(path)}
        mask = mask_of(graph.ids[path] for path in paths)
        return [
            check
            for check in self._checks
            if (
                not paths.isdisjoint(self.reads.get(check.unit, check.unit.reads))
                if check.unit
                else graph.possible[graph.ids[check.path]] & mask
            )
        ]

    def _blame(self, failure: Failure, plan: Plan) -> None:
        """Halve the batch with the one check that failed, and learn from the cut found, or drop it."""
        plans = [self.proved]
        for cut in (cut for step in plan.steps[len(self.proved.steps) :] for cut in step.cuts):
            plans.append(self._planner.with_move(plans[-1], (cut,)))
        failures = {len(plans) - 1: failure}

        def fails(at: int) -> bool:
            if failure.check not in self._reached(plans[at]):
                return False
            if found := self._prover.first_failure([failure.check], plans[at].edits):
                failures[at] = found
            return bool(found)

        at = bisect_left(range(len(plans)), True, 1, len(plans) - 1, key=fails)
        [cut] = plans[at].steps[-1].cuts
        self._lessons[cut] += 1
        if self._lessons[cut] > _MOST_LESSONS or not self._learn(failures[at], plans[at - 1], plans[at]):
            self.open.discard(cut)
            self.rejected[cut] = failures[at].reason

    def _learn(self, failure: Failure, before: Plan, after: Plan) -> bool:
        """Whether the names in the compiler's message lead to another form of the same move."""
        graph, step = before.graph, after.steps[-1]
        nodes = (graph.ids.get(path, -1) for path in dict.fromkeys(failure.places))
        for node in filter(graph.files.__contains__, nodes):
            self._planner.needs.learn(node, failure.names)
            try:
                if self._planner.with_move(before, step.cuts).steps[-1] != step:
                    return True
            except RefusedError:
                return False
        return False


def _ranked(plan: Plan) -> tuple[int, int, Move]:
    """Orders plans by what their last step saves, the best first."""
    step = plan.steps[-1]
    return -step.saving.size_bytes, len(step.cuts), step.cuts
