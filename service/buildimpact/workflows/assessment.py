"""One commit or change, with all that is known around it. Local and stored reports both come from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import mul

import msgspec

from buildimpact.analysis.compare.blame import blame
from buildimpact.analysis.compare.budget import judge
from buildimpact.analysis.compare.comparison import Comparison
from buildimpact.analysis.compare.evidence import Doubt, Evidence, obstacle
from buildimpact.analysis.compare.renames import infer_renames
from buildimpact.analysis.compare.toolchain import Sides, on_one_toolchain
from buildimpact.analysis.cost.parsed_bytes import parsed_bytes
from buildimpact.analysis.cost.partial_cost import partial_cost
from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS, Prices
from buildimpact.analysis.paging import Page
from buildimpact.analysis.path_matching import Matcher, match_changed
from buildimpact.analysis.rebuild.impact import Impact, measure_impact
from buildimpact.analysis.rebuild.ranking import header_deltas, rank_headers
from buildimpact.analysis.rebuild.wait import Work, work_of
from buildimpact.lazy import cached_property
from buildimpact.model.budget_globs import check_without_checkout
from buildimpact.model.history.commit import Figures
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import Budget
from buildimpact.schemas.report import DEFAULT_VARIANT, Base, HeaderRow, Notice, Rebuild, Report, Verdict


@dataclass(frozen=True)
class Baseline:
    snapshot: Snapshot
    found: Base
    # Worked back from the head and the checkout, so its commands and generated files say nothing.
    estimated: bool = False


@dataclass(frozen=True, kw_only=True)
class Assessment:
    head: Snapshot
    # Both sides are priced with this one table, so a slow runner is never a regression.
    prices: Prices | None = None
    baseline: Baseline | None = None
    changed: Sequence[str] | None = None
    match: Matcher = match_changed
    known_renames: Mapping[str, str] = field(default_factory=dict)
    budget: Budget | None = None
    override: str | None = None
    project: str | None = None
    variant: str = DEFAULT_VARIANT
    commit: str | None = None
    warnings: Sequence[Notice] = ()

    def report(self, page: Page, jobs: int = DEFAULT_JOBS) -> Report:
        head, prices, impact = self.head, self.prices, self._impact
        total_headers, rows = page.select(self._ranking)
        if prices:
            rows = [
                msgspec.structs.replace(row, wall_seconds=prices.wall(head.units_by_file[row.path], jobs))
                for row in rows
            ]
        blamed = self._comparison.blame if self._comparison else None
        return Report(
            project=self.project,
            variant=self.variant,
            commit=self.commit,
            base=self.baseline.found if self.baseline else None,
            basis=head.basis,
            scan_method=head.scan_method or None,
            complete=head.complete,
            total_units=len(head.units),
            total_pairs=head.total_pairs,
            parsed_bytes=self._parsed_bytes,
            parsed_bytes_delta=self._parsed_bytes_delta,
            timing=prices.summary(jobs) if prices else None,
            rebuild=self._rebuild(jobs),
            changed=impact.changed_files(prices) if impact else None,
            total_headers=total_headers,
            headers=tuple(rows),
            growth=blamed.growth if blamed else None,
            regressions=blamed.regressions if blamed else None,
            improvements=blamed.improvements if blamed else None,
            new_cycles=blamed.new_cycles if blamed else None,
            budget=self._verdict,
            warnings=self._warnings,
        )

    def figures(self) -> Figures:
        head, prices, impact, base = self.head, self.prices, self._impact, self._comparable
        return Figures(
            total_units=len(head.units),
            total_pairs=head.total_pairs,
            total_bytes=_total_bytes(head),
            total_seconds=round(sum(prices.seconds), 3) if prices else None,
            pairs_delta=head.total_pairs - base.snapshot.total_pairs if base else None,
            parsed_bytes=self._parsed_bytes,
            parsed_bytes_delta=self._parsed_bytes_delta,
            rebuild_units=len(impact.rebuilt) if impact else None,
            rebuild_seconds=prices.total(impact.rebuilt) if impact and prices else None,
            budget_status=self._verdict.status,
            edits=impact.edits(prices) if impact else (),
            compared_with=base.found.commit if base else None,
            header_deltas=self._deltas or {},
            renames=dict(self._renames),
        )

    @cached_property
    def _parsed_bytes(self) -> int | None:
        return parsed_bytes(self.head)

    @cached_property
    def _parsed_bytes_delta(self) -> int | None:
        before = parsed_bytes(self._comparable.snapshot) if self._comparable else None
        return None if self._parsed_bytes is None or before is None else self._parsed_bytes - before

    @cached_property
    def _obstacle(self) -> Doubt | None:
        """Why the head cannot be compared with a base."""
        base, estimated = (
            (self.baseline.snapshot, self.baseline.estimated) if self.baseline else (None, False)
        )
        return obstacle(self.head, base, estimated=estimated, warnings=self.warnings)

    @property
    def _comparable(self) -> Baseline | None:
        return None if self._obstacle else self.baseline

    @property
    def _adjacent(self) -> bool:
        return self._comparable is not None and self._comparable.found.distance == 0

    @cached_property
    def _renames(self) -> Mapping[str, str]:
        base = self._comparable
        return infer_renames(base.snapshot, self.head, self.known_renames) if base else self.known_renames

    @cached_property
    def _deltas(self) -> dict[str, int] | None:
        return (
            header_deltas(self._comparable.snapshot, self.head, self._renames) if self._comparable else None
        )

    @cached_property
    def _ranking(self) -> list[HeaderRow]:
        return rank_headers(self.head, self.prices, self._deltas)

    @cached_property
    def _impact(self) -> Impact | None:
        if self.changed is None:
            return None
        base = self.baseline.snapshot if self.baseline else None
        recorded = self.baseline is not None and not self.baseline.estimated
        return measure_impact(
            self.head, self.changed, base, adjacent=self._adjacent and recorded, match=self.match
        )

    @cached_property
    def _sides(self) -> Sides | None:
        return on_one_toolchain(self._comparable.snapshot, self.head) if self._comparable else None

    @cached_property
    def _work(self) -> Work | None:
        if self._impact is None or self.prices is None:
            return None
        built = self.baseline if self._adjacent and self.baseline and not self.baseline.estimated else None
        return work_of(self._impact, self.prices, built.snapshot if built else None)

    def _rebuild(self, jobs: int) -> Rebuild | None:
        rebuild = self._impact.rebuild(self.prices, jobs) if self._impact else None
        return self._work.added_to(rebuild, jobs) if rebuild and self._work else rebuild

    @cached_property
    def _comparison(self) -> Comparison | None:
        if self._sides is None:
            return None
        base, head, toolchain_changed, _ = self._sides
        touched = set(self._impact.files.values()) if self._impact else None
        # Other commits lie between a stand-in base and this change. Their includes are not its fault.
        only_in = None if self._adjacent else touched or set()
        if toolchain_changed and touched is not None:
            # Another compiler may take another branch of an #if, in a file that nobody edited.
            only_in = touched
        seconds = self.prices.seconds if self.prices else None
        blamed = blame(base, head, renames=self._renames, seconds=seconds, only_in=only_in)
        return Comparison(base, head, blamed, self._deltas or {}, self._renames, self._adjacent, touched)

    @cached_property
    def _verdict(self) -> Verdict:
        if self.budget is None:
            return Verdict()
        compared = self._comparison or self._obstacle
        assert compared
        evidence = Evidence(
            head=self.head,
            compared=compared,
            estimated_base=self.baseline is not None and self.baseline.estimated,
            changed=self.changed,
            rebuild=self._impact.rebuild(self.prices, 1) if self._impact else None,
            cached_timings=self.prices is not None and self.prices.look_cached,
            warnings=self._warnings,
        )
        return judge(self.budget, evidence, self.override)

    @cached_property
    def _warnings(self) -> tuple[Notice, ...]:
        found = [*self.head.warnings, *self.warnings]
        found += self._impact.warnings if self._impact else ()
        found += self.prices.warnings() if self.prices else ()
        if self.budget and self.head.complete:
            earlier = self.baseline.snapshot if self.baseline else None
            found += check_without_checkout(self.budget, self.head, earlier)
        if self.baseline and (doubt := self._obstacle):
            message = f"The commit cannot be compared with its base. {doubt.reason} {doubt.next_step}"
            found.append(Notice("base_not_comparable", message))
        if self._sides and self._sides.head.include_kind != "none":
            found += self._sides.warnings
        elif self.head.basis == "compiler" and self.head.include_kind == "direct":
            found += partial_cost(self.head)
        if self.baseline and (base := self.baseline.found).distance:
            message = (
                f"The base {base.requested[:8]} has no snapshot, so its ancestor {base.commit[:8]} stands "
                f"in, at a distance of {base.distance:,}. Only includes in the changed files are blamed. "
                "Upload every commit of the base branch."
            )
            found.append(Notice("base_distant", message))
        return tuple(found)


def _total_bytes(snapshot: Snapshot) -> int | None:
    """The project's bytes that a clean build parses, over the files whose size is known."""
    sizes = snapshot.size_bytes
    if not sizes:
        return None
    readers = snapshot.units_by_file
    # A backfill asks at every commit, and a scan reads no system file.
    paths = readers if snapshot.basis == "scan" else [path for path in readers if not is_system(path)]
    return sum(map(mul, map(sizes.get, paths, repeat(0)), map(len, map(readers.__getitem__, paths))))
