"""Judge what a commit made worse against the repository's budget."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from pyroaring import FrozenBitMap

from buildimpact.analysis.chains import reachable
from buildimpact.analysis.compare.alignment import successors
from buildimpact.analysis.compare.comparison import Comparison
from buildimpact.analysis.compare.evidence import Doubt, Evidence, LacksEvidenceError
from buildimpact.model.banned import banned_matcher, is_bare_name, is_header_name
from buildimpact.model.closure import NO_UNITS, includers_of
from buildimpact.model.paths import glob_matcher
from buildimpact.repo_config import Budget, ReachBudget
from buildimpact.schemas.report import Include, Regression, Verdict, Violation
from buildimpact.toolchain.standard_headers import STANDARD_HEADERS

_MOST_NAMED = 5


def judge(budget: Budget, evidence: Evidence, override: str | None) -> Verdict:
    """A violation outweighs a rule that cannot be judged."""
    rules = [rule for rule in _RULES if getattr(budget, rule) not in (None, ())]
    if not rules:
        return Verdict()
    violations: list[Violation] = []
    doubts: list[Doubt] = []
    for rule in rules:
        try:
            violations += _RULES[rule](budget, evidence)
            evidence.confirm(of_rebuild=rule.startswith("max_rebuild"), timed="seconds" in rule)
        except LacksEvidenceError as lack:
            doubts.append(lack.doubt)
    if violations:
        return Verdict("fail", tuple(violations), not (budget.informational or override), override)
    if not doubts:
        return Verdict("pass", enforced=not budget.informational)
    doubt = min(doubts, key=lambda each: each.status == "no_baseline")
    excuse = override if budget.require_verdict else None
    return Verdict(
        doubt.status,
        enforced=not (budget.informational or excuse),
        override=excuse,
        reason=doubt.reason,
        cause=doubt.cause,
        next_step=doubt.next_step,
        required=budget.require_verdict,
    )


def _rebuilt_units(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    if (units := evidence.rebuilt("units")) > (limit := budget.max_rebuild_units or 0):
        yield Violation("max_rebuild_units", f"The change rebuilds {units:,} units; the budget is {limit:,}.")


def _rebuilt_seconds(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    if (seconds := evidence.rebuilt("compile_seconds")) > (limit := budget.max_rebuild_seconds or 0):
        yield Violation(
            "max_rebuild_seconds", f"The change takes {seconds:,} s to compile; the budget is {limit:,} s."
        )


def _pairs(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    comparison = evidence.comparison()
    blame = comparison.blame
    if comparison.adjacent:
        added = blame.growth.pairs_gained - blame.growth.pairs_lost
    else:
        removed = sum(each.pairs_removed for each in blame.improvements or ())
        added = sum(each.pairs_added for each in evidence.regressions()) - removed
    if added > (limit := budget.max_pairs_added or 0):
        total = f"The change adds {added:,} pairs; the budget is {limit:,}."
        yield from _charged(
            "max_pairs_added",
            total,
            [each for each in blame.regressions or () if each.pairs_added or not each.system],
            lambda each: f"{each.pairs_added:,}" if each.pairs_added else "less than 1",
        )


def _seconds(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    comparison = evidence.comparison()
    regressions = evidence.regressions(timed=True)
    removed = sum(each.seconds_removed or 0 for each in comparison.blame.improvements or ())
    added = sum(each.seconds_added or 0 for each in regressions) - removed
    if added > (limit := budget.max_seconds_added or 0):
        total = f"The change adds about {added:,.2f} s to a clean build; the budget is {limit:,g} s."
        slowest = sorted(regressions, key=lambda each: -(each.seconds_added or 0))
        yield from _charged("max_seconds_added", total, slowest, lambda each: f"{each.seconds_added:,.2f} s")
    # A scan never has system headers. Nor have the first release's builds, whose verdicts stand.
    if comparison.head.basis == "compiler" and not comparison.head.system_ranked:
        evidence.need_system_includes()
    evidence.need_priced_includes()


def _charged(
    rule: str, total: str, regressions: Sequence[Regression], amount: Callable[[Regression], str]
) -> Iterator[Violation]:
    for each in regressions[:_MOST_NAMED]:
        yield Violation(
            rule, f"{total} The include of {each.included} adds {amount(each)}.", each.includer, each.line
        )
    if not regressions:
        yield Violation(rule, f"{total} No new include is known to account for them.")


def _cycles(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    comparison = evidence.comparison()
    written = {(each.includer, each.included): each for each in comparison.written_includes}
    found = []
    for cycle in evidence.new_cycles():
        route = (*cycle.files, cycle.files[0])
        if closer := next(filter(None, map(written.get, pairwise(route))), None):
            message = f"New include cycle: {' -> '.join(route)}."
            found.append(Violation("max_new_cycles", message, closer.includer, closer.line))
    if len(found) > (budget.max_new_cycles or 0):
        yield from found


def _forbidden(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    comparison = evidence.comparison()
    evidence.need_includes(direct=True)
    old_path, head = comparison.old_path, comparison.head
    for rule in budget.forbid:
        is_includer, is_included = glob_matcher([rule.includer]), banned_matcher(rule.included, head)
        newly_covered = [
            each
            for each in comparison.moved_includes
            if not (is_includer(old_path(each.includer)) and is_included(old_path(each.included)))
        ]
        for each in dict.fromkeys((*comparison.written_includes, *newly_covered)):
            if is_includer(each.includer) and is_included(each.included):
                why = rule.reason or f"{rule.includer} may not include {rule.included}"
                message = f"The include of {head.name_of(each.included)} is forbidden: {why.rstrip('.')}."
                yield Violation("forbid", message, each.includer, each.line)
    names = (rule.included for rule in budget.forbid)
    if any(is_header_name(each) or (each in STANDARD_HEADERS and is_bare_name(each, head)) for each in names):
        evidence.need_system_includes()


def _reach(budget: Budget, evidence: Evidence) -> Iterator[Violation]:
    comparison = evidence.comparison()
    head = comparison.head
    over = {}
    for rule in budget.reach:
        matches = glob_matcher([rule.path])
        for path, delta in sorted(comparison.deltas.items()):
            if delta > 0 and matches(path) and (limit := _passed_limit(rule, path, comparison)):
                units = len(head.units_by_file[path])
                over[path] = f"{path} now reaches {units:,} units (+{delta:,}); the budget is {limit}."
    if over and not comparison.adjacent:
        evidence.need_includes()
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


_RULES = {
    "max_pairs_added": _pairs,
    "max_seconds_added": _seconds,
    "max_new_cycles": _cycles,
    "reach": _reach,
    "forbid": _forbidden,
    "max_rebuild_units": _rebuilt_units,
    "max_rebuild_seconds": _rebuilt_seconds,
}
