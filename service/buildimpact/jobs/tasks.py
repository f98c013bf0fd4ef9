"""The slow work that a request may ask for. It is the same whether the request or a worker does it."""

from msgspec import Struct

from buildimpact.analysis.paging import Page
from buildimpact.errors import LimitError
from buildimpact.render.formats import Format
from buildimpact.schemas.explanation import CutReport
from buildimpact.schemas.report import Report
from buildimpact.settings import Limits
from buildimpact.workflows.cuts import best_cuts
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.subject import StoredSubject
from buildimpact.workflows.stored.upload import Upload, record


class Task(Struct, frozen=True, kw_only=True):
    project: str
    variant: str
    commit: str
    page: Page
    # The format in which the job's result is rendered when it is polled.
    form: Format


class UploadTask(Task, frozen=True, kw_only=True, tag="upload"):
    jobs: int


class CutsTask(Task, frozen=True, kw_only=True, tag="cuts"):
    third_party: bool
    plan: int
    window: int


class Recorded(Struct, frozen=True):
    report: Report
    created: bool


def out_of_memory() -> LimitError:
    """For a process under a cap on memory, which input below every limit may still reach."""
    return LimitError(
        "the request needs more memory than the service has",
        hint="Pack only the records, or send them with `buildimpact push`, which reads them where they are.",
    )


def record_upload(catalog: Catalog, task: UploadTask, upload: Upload, limits: Limits) -> Recorded:
    view, created = record(catalog, upload, limits)
    return Recorded(view.assessment.report(task.page, task.jobs), created)


def rank_cuts(catalog: Catalog, task: CutsTask) -> CutReport:
    def rank() -> CutReport:
        subject = StoredSubject(catalog, task.project, task.variant, task.commit)
        return best_cuts(subject, task.page, third_party=task.third_party, plan=task.plan, window=task.window)

    return catalog.despite_deletions(task.project, task.variant, rank)
