"""One stored commit with its snapshot, its timings and its base, each loaded when it is first needed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import msgspec

from buildimpact.analysis.compare.toolchain import on_one_toolchain
from buildimpact.analysis.cost.steadying import RECENT_BUILDS, EarlierBuild
from buildimpact.analysis.cost.unit_seconds import Prices, price_units
from buildimpact.errors import NotFoundError
from buildimpact.lazy import cached_property
from buildimpact.model.history.commit import Commit, Figures, Stored
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import parse_config
from buildimpact.schemas.report import Base, Notice
from buildimpact.store.store import Store
from buildimpact.workflows.assessment import Assessment, Baseline
from buildimpact.workflows.stored.lineage import ancestry, changes_between, find_base, own_step

# How many ancestors are searched for timings.
_LOOK_BACK = 1000
# Scans rarely come with timings, and a backfill would search its whole history for each commit.
_LOOK_BACK_OF_A_SCAN = 16
_NOT_ONE_CHANGE = Notice(
    "budget_not_applied",
    "A budget judges one change, and these two commits span several, so there is no verdict. "
    "Each commit's own report has its verdict.",
)


class Overtaken(NotFoundError):
    """A commit was replaced or deleted between reading its fields and loading its snapshot."""


def _load(store: Store, stored: Stored) -> Snapshot:
    """Refuse a snapshot that a later upload put in place: `stored` holds the earlier one's changed files."""
    if cached := store.cache.get(stored.revision):
        return cached
    with suppress(NotFoundError):
        snapshot = store.load(stored)
        if store.find(stored.project, stored.variant, stored.commit.id).revision == stored.revision:
            return snapshot
    raise Overtaken(f"commit {stored.commit.id[:8]} was replaced or deleted just now", hint="Ask again.")


@dataclass(frozen=True)
class LoadedCommit:
    """Reads the store lazily and keeps what it finds, so it is valid until the variant's next write."""

    store: Store
    stored: Stored

    @cached_property
    def snapshot(self) -> Snapshot:
        return _load(self.store, self.stored)

    @cached_property
    def prices(self) -> Prices | None:
        return price_units(self.snapshot, self._earlier_timings(), self._recent_builds())

    def _recent_builds(self) -> list[EarlierBuild]:
        snapshot = self.snapshot
        # The seconds of a build that the first release read stay as they were reported.
        is_of_first_release = (
            snapshot.basis == "compiler" and snapshot.system_ranked and snapshot.system_cost == "unrecorded"
        )
        if not self.stored.has_timings or is_of_first_release:
            return []
        ancestors = islice(ancestry(self.store, self.stored, 4 * RECENT_BUILDS), 1, None)
        timed = list(islice((each for each in ancestors if each.has_timings), RECENT_BUILDS))
        return [
            EarlierBuild(seconds, partial(self._on_this_toolchain, each))
            for each, seconds in zip(timed, self.store.timings(timed), strict=True)
        ]

    def _on_this_toolchain(self, stored: Stored) -> Snapshot | None:
        """Another compiler has another speed, which is no matter of load."""
        earlier = _load(self.store, stored)
        return None if on_one_toolchain(earlier, self.snapshot).toolchain_changed else earlier

    def _earlier_timings(self) -> Iterator[Mapping[str, float]]:
        brief = self.stored.basis == "scan" and not self.stored.has_timings
        ancestors = islice(
            ancestry(self.store, self.stored, _LOOK_BACK_OF_A_SCAN if brief else _LOOK_BACK), 1, None
        )
        timed = (each for each in ancestors if each.has_timings)
        size = 4
        while batch := list(islice(timed, size)):
            yield from self.store.timings(batch)
            size *= 4

    @cached_property
    def assessment(self) -> Assessment:
        """The commit against its own base."""
        return self.assess_as(self.stored.commit)

    def assess_as(self, commit: Commit) -> Assessment:
        """The snapshot against the base that `commit` names, with its changed files and its budget."""
        base = find_base(self.store, self.stored.project, self.stored.variant, commit)
        return replace(
            self.estimate(commit.changed),
            baseline=Baseline(_load(self.store, base[0]), base[1]) if base else None,
            known_renames=commit.renames,
            budget=parse_config(commit.config).budget,
            override=commit.override,
        )

    def figures(self) -> Figures:
        """What the commit did by itself, with the verdict of its gate."""
        gated, step = self.assessment.figures(), own_step(self.stored)
        if step == self.stored.commit:
            return gated
        return msgspec.structs.replace(
            replace(self.assess_as(step), budget=None).figures(),
            budget_status=gated.budget_status,
            since_base=gated if step.changed is None and gated.rebuild_units is not None else None,
        )

    def against(self, prefix: str | None) -> Assessment:
        """The commit against any other of its variant, or its own base."""
        if prefix is None:
            return self.assessment
        base = self.store.find(self.stored.project, self.stored.variant, prefix)
        if base.commit.id == self.stored.commit.compared_with:
            return self.assessment
        branches = self.store.branches(self.stored.project, self.stored.variant)
        changed, renames = changes_between(self.store, branches, base, self.stored) or (None, {})
        baseline = Baseline(_load(self.store, base), Base(base.commit.id, base.commit.id, 0))
        compared = replace(self.assessment, baseline=baseline, changed=changed, known_renames=renames)
        if compared.budget is None or branches.is_one_change(base.commit.id, self.stored.commit.id):
            return compared
        return replace(compared, budget=None, warnings=(_NOT_ONE_CHANGE,))

    def estimate(self, changed: Sequence[str] | None) -> Assessment:
        """A change not yet made, on top of the commit."""
        return Assessment(
            head=self.snapshot,
            prices=self.prices,
            changed=changed,
            project=self.stored.project,
            variant=self.stored.variant,
            commit=self.stored.commit.id,
        )
