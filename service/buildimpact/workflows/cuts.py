"""Which includes would save the most if they were removed?"""

from msgspec.structs import replace

from buildimpact.analysis.cuts.plan import plan_cuts
from buildimpact.analysis.cuts.table import all_cuts, cut_report
from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.schemas.explanation import CutReport
from buildimpact.workflows.subject import Subject


def best_cuts(
    subject: Subject, page: Page, *, third_party: bool = False, plan: int = 0, window: int = RECENT_COMMITS
) -> CutReport:
    """`plan` also chooses that many cuts to make together. A `window` of 0 leaves history out."""
    snapshot, seconds, recent = subject.snapshot, subject.seconds, subject.recent_edits(window)
    # The key holds all that the table depends on, so an upload of another commit does not discard it.
    key = tuple(seconds or ()), tuple(recent or ())
    table = subject.remember(key, lambda: all_cuts(snapshot, seconds=seconds, recent=recent), large=True)
    report = cut_report(
        snapshot,
        table,
        third_party=third_party,
        search=page.search,
        sort=page.sort,
        limit=page.limit,
        offset=page.offset,
    )
    if not plan:
        return report
    chosen = subject.remember(
        ("plan", plan, third_party, window, page.sort),
        lambda: plan_cuts(
            snapshot, table, plan, seconds=seconds, recent=recent, third_party=third_party, sort=page.sort
        ),
    )
    return replace(report, plan=chosen)
