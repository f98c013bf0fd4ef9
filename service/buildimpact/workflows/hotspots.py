"""Which headers and folders have cost the most rebuilds?"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from buildimpact.analysis.rebuild.hotspots import rank_hotspots
from buildimpact.model.closure import UnitSets
from buildimpact.model.history.commit import Commit, Figures
from buildimpact.schemas.history import Gap, HotspotReport
from buildimpact.schemas.report import Notice, examples


@dataclass(frozen=True)
class BranchHistory:
    """A branch's recent commits, scanned from a checkout or read from the store."""

    branch: str | None
    # Newest first.
    commits: Sequence[tuple[Commit, Figures]]
    # Of the newest commit.
    units_by_file: UnitSets
    gaps: Sequence[Gap] = ()
    warnings: Sequence[Notice] = ()


def find_hotspots(history: BranchHistory) -> HotspotReport:
    """Every row; `select_hotspots` pages them."""
    ranked = rank_hotspots(history.commits, history.units_by_file)
    warnings = [*history.warnings, *ranked.warnings]
    if history.gaps:
        message = (
            f"The branch's history has gaps before {examples([gap.after[:8] for gap in history.gaps])}, and "
            "the edits in them are not counted. Upload every commit, or use `buildimpact backfill`."
        )
        warnings.append(Notice("history_gaps", message))
    return replace(ranked, branch=history.branch, gaps=tuple(history.gaps), warnings=tuple(warnings))
