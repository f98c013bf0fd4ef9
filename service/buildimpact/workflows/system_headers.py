"""Which system headers cost a clean build most, and which lines bring them?"""

from msgspec.structs import replace

from buildimpact.analysis.cost.system_headers import rank_system_headers
from buildimpact.analysis.paging import Page
from buildimpact.schemas.explanation import SystemHeaderReport
from buildimpact.workflows.subject import Subject


def costliest_system_headers(subject: Subject, page: Page) -> SystemHeaderReport:
    report = subject.remember(
        "system headers", lambda: rank_system_headers(subject.snapshot, subject.seconds)
    )
    total, headers = page.select(report.headers, ("name", "path"))
    return replace(report, total_headers=total, headers=tuple(headers))
