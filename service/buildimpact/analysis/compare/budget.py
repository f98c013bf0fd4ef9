"""Judge what a commit made worse against the repository's budget."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import include_at, reachable
from buildimpact.analysis.compare.alignment import successors
from buildimpact.analysis.compare.blame import Blame
from buildimpact.lazy import cached_property
from buildimpact.model.closure import NO_UNITS, includers_of
from buildimpact.model.paths import glob_matcher
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import Budget, ReachBudget
from buildimpact.schemas.report import BudgetStatus, Include, Rebuild, Regression, Verdict, Violation

_NEEDS_INCLUDES = "direct includes on both sides: push from the checkout, so that its files can be scanned"
_MOST_NAMED = 5

# Why there is no comparison.
Obstacle = tuple[BudgetStatus, str]


@dataclass(frozen=True)
class Comparison:
    """A head and a base that may be compared."""

    base: Snapshot
    head: Snapshot
    blame: Blame
    deltas: Mapping[str, int]
    renames: Mapping[str, str]
    # False when the base is an older stand-in. Other commits' growth then lies between the two.
    adjacent: bool
    # The changed files, as the snapshots name them. None: unknown.
    touched: Container[str] | None

    @cached_property
    def _old_paths(self) -> Mapping[str, str]:
        return {new: old for old, new in self.renames.items()}

    def old_path(self, path: str) -> str:
        return self._old_paths.get(path, path)

    @cached_property
    def written_includes(self) -> list[Include]:
        """The new includes, less those of untouched files that the base lacks only for want of a reader."""
        return [
            each
            for each in self.blame.new_includes or ()
            if self.touched is None
            or each.includer in self.touched
            or each.includer in self.head.generated
            or self.old_path(each.includer) in self.base.units_by_file
        ]

    @cached_property
    def moved_includes(self) -> list[Include]:
        """Those from or to a file that this change moved."""
        moved = {path for path in self._old_paths if self.touched is None or path in self.touched}
        return [
            include_at(self.head, (path, target))
            for path, targets in (self.head.includes.items() if moved else ())
            for target in targets
            if path in moved or target in moved
        ]


class _CannotJudgeError(Exception):
    """Says what a rule needs."""


def judge(
    budget: Budget,
    rebuild: Rebuild | None,
    comparison: Comparison | Obstacle,
    *,
    complete: bool,
    cached_timings: bool,
    override: str | None,
) -> Verdict:
    """A violation outweighs a rule that cannot be judged."""
    violations: list[Violation] = []
    doubts: list[Obstacle] = []
    for rule in (*_GROWTH_RULES, *_REBUILD_RULES):
        if getattr(budget, rule) in (None, ()):
            continue
        try:
            if rule in _REBUILD_RULES:
                violations += _rebuild_rule(rule, getattr(budget, rule), rebuild, complete)
            elif isinstance(comparison, Comparison):
                violations += _GROWTH_RULES[rule](budget, comparison)
            else:
                doubts.append(comparison)
            # Cache hits understate, so they can prove a violation but not its absence.
            if cached_timings and rule in _TIMED_RULES:
                raise _CannotJudgeError("the timings of a build that no compiler cache served")
        except _CannotJudgeError as need:
            doubts.append(("inconclusive", f"{rule} needs {need}."))
    if violations:
        return Verdict("fail", tuple(violations), not (budget.informational or override), override)
    if doubts:
        return Verdict(doubts[0][0], enforced=not budget.informational, reason=doubts[0][1])
    return Verdict("pass", enforced=not budget.informational)


def _rebuild_rule(rule: str, limit: float, rebuild: Rebuild | None, complete: bool) -> Iterator[Violation]:
    if rebuild is None:
        raise _CannotJudgeError("the list of changed files")
    field, measure = _REBUILD_RULES[rule]
    if (amount := getattr(rebuild, field)) is None:
        raise _CannotJudgeError("timings: supply a .ninja_log")
    if amount > limit:
        yield Violation(rule, f"The change rebuilds {amount:,} {measure}; the budget is {limit:,}.")
    elif not complete:
        raise _CannotJudgeError("a snapshot of the whole build")


def _pairs(budget: Budget, comparison: Comparison) -> Iterator[Violation]:
    blame = comparison.blame
    if comparison.adjacent:
        added = blame.growth.pairs_gained - blame.growth.pairs_lost
    elif blame.regressions is None:
        raise _CannotJudgeError(_NEEDS_INCLUDES)
    else:
        removed = sum(each.pairs_removed for each in blame.improvements or ())
        added = sum(each.pairs_added for each in blame.regressions) - removed
    if added > (limit := budget.max_pairs_added or 0):
        total = f"The change adds {added:,} pairs; the budget is {limit:,}."
        yield from _charged(
            "max_pairs_added",
            total,
            blame.regressions or (),
            lambda each: f"{each.pairs_added:,}" if each.pairs_added else "less than 1",
        )


def _seconds(budget: Budget, comparison: Comparison) -> Iterator[Violation]:
    regressions = comparison.blame.regressions
    if regressions is None:
        raise _CannotJudgeError(_NEEDS_INCLUDES)
    if any(each.seconds_added is None for each in regressions):
        raise _CannotJudgeError("timings: supply a .ninja_log")
    removed = sum(each.seconds_removed or 0 for each in comparison.blame.improvements or ())
    added = sum(each.seconds_added or 0 for each in regressions) - removed
    if added > (limit := budget.max_seconds_added or 0):
        total = f"The change adds about {added:,.2f} s to a clean build; the budget is {limit:,g} s."
        slowest = sorted(regressions, key=lambda each: -(each.seconds_added or 0))
        yield from _charged("max_seconds_added", total, slowest, lambda each: f"{each.seconds_added:,.2f} s")


def _charged(
    rule: str, total: str, regressions: Sequence[Regression], amount: Callable[[Regression], str]
) -> Iterator[Violation]:
    for each in regressions[:_MOST_NAMED]:
        yield Violation(
            rule, f"{total} The include of {each.included} adds {amount(each)}.", each.includer, each.line
        )
    if not regressions:
        yield Violation(rule, f"{total} No new include is known to account for them.")


def _cycles(budget: Budget, comparison: Comparison) -> Iterator[Violation]:
    if comparison.blame.new_cycles is None:
        raise _CannotJudgeError(_NEEDS_INCLUDES)
    written = {(each.includer, each.included): each for each in comparison.written_includes}
    found = []
    for cycle in comparison.blame.new_cycles:
        route = (*cycle.files, cycle.files[0])
        if closer := next(filter(None, map(written.get, pairwise(route))), None):
            message = f"New include cycle: {' -> '.join(route)}."
            found.append(Violation("max_new_cycles", message, closer.includer, closer.line))
    if len(found) > (budget.max_new_cycles or 0):
        yield from found


def _forbidden(budget: Budget, comparison: Comparison) -> Iterator[Violation]:
    if comparison.blame.new_includes is None or comparison.head.include_kind != "direct":
        raise _CannotJudgeError(_NEEDS_INCLUDES)
    old_path = comparison.old_path
    for rule in budget.forbid:
        is_includer, is_included = glob_matcher([rule.includer]), glob_matcher([rule.included])
        newly_covered = [
            each
            for each in comparison.moved_includes
            if not (is_includer(old_path(each.includer)) and is_included(old_path(each.included)))
        ]
        for each in dict.fromkeys((*comparison.written_includes, *newly_covered)):
            if is_includer(each.includer) and is_included(each.included):
                why = rule.reason or f"{rule.includer} may not include {rule.included}"
                message = f"The include of {each.included} is forbidden: {why.rstrip('.')}."
                yield Violation("forbid", message, each.includer, each.line)


def _reach(budget: Budget, comparison: Comparison) -> Iterator[Violation]:
    head = comparison.head
    over = {}
    for rule in budget.reach:
        matches = glob_matcher([rule.path])
        for path, delta in sorted(comparison.deltas.items()):
            if delta > 0 and matches(path) and (limit := _passed_limit(rule, path, comparison)):
                units = len(head.units_by_file[path])
                over[path] = f"{path} now reaches {units:,} units (+{delta:,}); the budget is {limit}."
    if over and not comparison.adjacent and comparison.blame.new_includes is None:
        raise _CannotJudgeError(_NEEDS_INCLUDES)
    culprits = _culprits(list(over), comparison) if over else {}
    for path, message in over.items():
        if culprit := culprits.get(path):
            yield Violation("reach", message, culprit.includer, culprit.line)
        elif comparison.adjacent:
            yield Violation("reach", message, path)


def _passed_limit(rule: ReachBudget, path: str, comparison: Comparison) -> str | None:
    units, total = len(comparison.head.units_by_file[path]), len(comparison.head.units)
    if rule.max_units is not None and units > rule.max_units:
        return f"{rule.max_units:,}"
    share_before = (units - comparison.deltas[path]) / (len(comparison.base.units) or 1)
    if rule.max_share is not None and units / total > max(rule.max_share, share_before):
        return f"{rule.max_share * 100:g}% of {total:,}"
    return None


def _culprits(headers: list[str], comparison: Comparison) -> dict[str, Include]:
    """For each header, the new include that leads most of its new units to it."""
    base, head = comparison.base, comparison.head
    survivors = successors(base, head)
    includers = includers_of(head.includes)
    culprits = {}
    for header in headers:
        old_units = [
            each
            for unit in base.units_by_file.get(comparison.old_path(header), ())
            for each in survivors[unit]
        ]
        gained = head.units_by_file[header] - FrozenBitMap(old_units)
        above = reachable(includers, [header])
        leads = {
            each: len(gained & head.units_by_file.get(each.includer, NO_UNITS))
            for each in comparison.blame.new_includes or ()
            if each.included in above
        }
        if any(leads.values()):
            culprits[header] = max(leads, key=leads.__getitem__)
    return culprits


_TIMED_RULES = ("max_seconds_added", "max_rebuild_seconds")
_REBUILD_RULES = {"max_rebuild_units": ("units", "units"), "max_rebuild_seconds": ("compile_seconds", "s")}
_GROWTH_RULES = {
    "max_pairs_added": _pairs,
    "max_seconds_added": _seconds,
    "max_new_cycles": _cycles,
    "reach": _reach,
    "forbid": _forbidden,
}
