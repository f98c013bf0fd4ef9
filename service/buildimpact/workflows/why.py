"""How do units come to read a header, and what does it cost?"""

from msgspec.structs import replace

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.paging import Page
from buildimpact.analysis.why import explain_header
from buildimpact.schemas.explanation import HeaderReport
from buildimpact.workflows.subject import Subject


def explain(
    subject: Subject, header: str, page: Page, *, unit: str | None = None, jobs: int = DEFAULT_JOBS
) -> HeaderReport:
    """`header` and `unit` are as the user typed them. The page applies to the includers and to the units."""
    snapshot = subject.snapshot
    if unit is not None and unit not in snapshot.positions:
        unit = subject.file_named(unit)
    path = subject.file_named(header)
    report = explain_header(snapshot, path, unit=unit, seconds=subject.seconds, jobs=jobs, limit=0, offset=0)
    _, units = replace(page, sort=None).select(report.units, ("source", "key"))
    if report.includers is None:
        return replace(report, units=tuple(units))
    total, includers = page.select(report.includers)
    return replace(report, units=tuple(units), total_includers=total, includers=tuple(includers))
