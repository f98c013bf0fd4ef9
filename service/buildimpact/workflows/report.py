"""What does a change rebuild, which includes are to blame, and is it within the budget?"""

from collections.abc import Sequence

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.paging import Page
from buildimpact.schemas.report import Report
from buildimpact.workflows.subject import Subject


def report_on(
    subject: Subject,
    page: Page,
    *,
    base: str | None = None,
    changed: Sequence[str] | None = None,
    jobs: int = DEFAULT_JOBS,
) -> Report:
    paths = None if changed is None else tuple(dict.fromkeys(filter(None, changed)))
    return subject.assess(base, paths).report(page, jobs)
