"""The one place that decides whether what is known of a change supports a verdict.

A rule of the budget asks `Evidence` for what it measures, and gets `LacksEvidenceError` if that is unknown.
What it does get may still be too low. That can prove a violation, but a pass needs `confirm` as well.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from buildimpact.analysis.compare.comparison import Comparison
from buildimpact.model.scan_method import described
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.staleness import staleness
from buildimpact.schemas.report import BudgetStatus, Cycle, Notice, Rebuild, Regression, examples

# Warnings that explain why the base or the changed files are unknown.
_NO_HISTORY = ("git_refused", "shallow_clone", "base_unknown", "base_not_fetched", "no_checkout")
# Warnings that leave no rule with anything to guard.
_NOTHING_SEEN = ("no_units", "root_unknown", "budget_glob_unmatched")
# Warnings under which a base that was worked back from the head may hide growth.
_GROWTH_UNSEEN = ("link_changed", "conditions_changed")
# Warnings under which `rebuild` may be too low.
_REBUILD_TOO_LOW = (
    "changed_unmatched",
    "changed_not_a_file",
    "build_scripts_changed",
    "modules_not_followed",
    "assembler_not_followed",
)


@dataclass(frozen=True)
class Doubt:
    """Why there is no verdict, and how to get one."""

    cause: str
    reason: str
    next_step: str
    status: BudgetStatus = "inconclusive"

    @classmethod
    def of(cls, notice: Notice, status: BudgetStatus = "inconclusive") -> "Doubt":
        """A warning's last sentence says what to do."""
        reason, _, next_step = notice.message.rpartition(". ")
        return cls(notice.code, f"{reason}." if reason else next_step, next_step, status)


class LacksEvidenceError(Exception):
    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt.reason)
        self.doubt = doubt


_INCOMPLETE = Doubt(
    "incomplete",
    "This snapshot covers only part of the build.",
    "Supply what the warnings say is missing, and try again.",
)
_NO_BASE = Doubt(
    "no_baseline",
    "There is no snapshot of the base to compare with.",
    "Push the base's build too, or run in the git checkout with --base.",
    "no_baseline",
)
_BASE_INCOMPLETE = Doubt(
    "base_incomplete",
    "The base's snapshot covers only part of the build.",
    "Build the base in full and push it again, or rebase onto a later commit.",
)
_BASE_STALE = Doubt(
    "base_stale",
    "The base's snapshot came from records that seem out of date, so the base's own changes would count "
    "as this one's.",
    "Build the base and push it again, or rebase onto a later commit.",
)
_BLIND_STAND_IN = Doubt(
    "base_distant",
    "The base has no snapshot. An older commit can stand in only if the changed files are known.",
    "Push the base's build, or give the changed files.",
)
_NO_INCLUDES = Doubt(
    "includes_unknown",
    "The budget needs the direct includes of both the commit and its base.",
    "Push both from the checkout, so that their files can be scanned.",
)
_NO_CHANGES = Doubt(
    "changes_unknown",
    "The budget needs the list of changed files.",
    "Run in a git checkout that holds the base, or give the changed files.",
)
_NO_TIMINGS = Doubt(
    "timings_unknown", "A budget in seconds needs timings.", "Build with Ninja, and supply its .ninja_log."
)
_CACHED_TIMINGS = Doubt(
    "timings_look_cached",
    "Most timings look like hits of a compiler cache, so the seconds are too low.",
    "Push one build that was made without the cache.",
)


def obstacle(
    head: Snapshot, base: Snapshot | None, *, estimated: bool, warnings: Sequence[Notice]
) -> Doubt | None:
    """Why two snapshots cannot be compared. An `estimated` base was worked back from this very head."""
    if (stale := staleness(head, certain=True)) and not estimated:
        return Doubt.of(stale)
    if not head.complete:
        return _INCOMPLETE
    if base is None:
        if notice := _first(_NO_HISTORY, (*head.warnings, *warnings)):
            return Doubt.of(notice, "inconclusive" if notice.code == "git_refused" else "no_baseline")
        return _NO_BASE
    if staleness(base, certain=True) and not estimated:
        return _BASE_STALE
    if not base.complete:
        return _BASE_INCOMPLETE
    if base.basis != head.basis:
        reason = f"The base was counted from {base.basis} input, and this commit from {head.basis} input."
        return Doubt("basis_differs", reason, "Push the same kind of input for both, or use two variants.")
    if base.scan_method != head.scan_method:
        before, now = described(base.scan_method), described(head.scan_method)
        reason = f"The base was scanned {before}, and this commit {now}."
        return Doubt("scan_method_differs", reason, "Push the base again, or run backfill with --rescan.")
    return None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    head: Snapshot
    # Or the `obstacle` to one.
    compared: Comparison | Doubt
    estimated_base: bool
    # Both are None if the changed files are unknown.
    changed: Collection[str] | None
    rebuild: Rebuild | None
    cached_timings: bool
    # All of the report's.
    warnings: Sequence[Notice]

    def comparison(self) -> Comparison:
        if isinstance(self.compared, Doubt):
            raise LacksEvidenceError(self.compared)
        if not self.compared.adjacent and self.changed is None:
            raise LacksEvidenceError(_BLIND_STAND_IN)
        if staleness(self.compared.base) and not self.estimated_base:
            raise LacksEvidenceError(_BASE_STALE)
        return self.compared

    def need_includes(self, *, direct: bool = False) -> None:
        """Unless they must be `direct`, those that older Doxygen maps imply will do."""
        includes = self.comparison().blame.new_includes
        if includes is None or (direct and self.head.include_kind != "direct"):
            raise LacksEvidenceError(_NO_INCLUDES)

    def need_system_includes(self) -> None:
        if self.comparison().head.system_cost != "known":
            reason = "The budget needs system headers, and the commit's or the base's are not known."
            advice = "Read both builds where they were made, compiled with -MD or with --preprocess."
            raise LacksEvidenceError(Doubt("system_cost_partial", reason, advice))

    def need_priced_includes(self) -> None:
        if notice := _first(["system_includes_added"], self.warnings):
            raise LacksEvidenceError(Doubt.of(notice))

    def regressions(self, *, timed: bool = False) -> Sequence[Regression]:
        if (regressions := self.comparison().blame.regressions) is None:
            raise LacksEvidenceError(_NO_INCLUDES)
        if timed and any(each.seconds_added is None for each in regressions):
            raise LacksEvidenceError(_NO_TIMINGS)
        return regressions

    def new_cycles(self) -> Sequence[Cycle]:
        if (cycles := self.comparison().blame.new_cycles) is None:
            raise LacksEvidenceError(_NO_INCLUDES)
        return cycles

    def rebuilt(self, measure: str) -> float:
        """`measure` is a field of `Rebuild`."""
        if self.rebuild is None:
            notice = _first(_NO_HISTORY, self.warnings)
            raise LacksEvidenceError(Doubt.of(notice) if notice else _NO_CHANGES)
        amount: float | None = getattr(self.rebuild, measure)
        if amount is None:
            raise LacksEvidenceError(_NO_TIMINGS)
        return amount

    def confirm(self, *, of_rebuild: bool, timed: bool) -> None:
        """Raise unless a rule that found no violation would have seen one."""
        if notice := staleness(self.head) or _first(_NOTHING_SEEN, self.warnings):
            raise LacksEvidenceError(Doubt.of(notice))
        if not self.head.complete:
            raise LacksEvidenceError(_INCOMPLETE)
        if notice := _first(_REBUILD_TOO_LOW if of_rebuild else _GROWTH_UNSEEN, self.warnings):
            raise LacksEvidenceError(Doubt.of(notice))
        if timed and self.cached_timings:
            raise LacksEvidenceError(_CACHED_TIMINGS)
        if vanished := self._vanished_sources():
            reason = f"The base compiled {examples(vanished)}, and nothing in the change explains the loss."
            next_step = "Supply all the records, with build.ninja or compile_commands.json to list the units."
            raise LacksEvidenceError(Doubt("units_vanished", reason, next_step))

    def _vanished_sources(self) -> list[str]:
        """Without a list of units, only the base shows that records were cut off between two units."""
        compared, head = self.compared, self.head
        if isinstance(compared, Doubt) or not compared.adjacent or self.changed is None:
            return []
        if (
            head.basis != "compiler"
            or head.command_hashes
            or _first(["build_scripts_changed"], self.warnings)
        ):
            return []
        sources = {unit.source for unit in compared.base.units}
        return sorted(sources.difference(head.units_by_file, compared.renames, self.changed))


def _first(codes: Collection[str], warnings: Sequence[Notice]) -> Notice | None:
    return next((each for each in warnings if each.code in codes), None)
