"""The slow work that a request may ask for. It is the same in a request, a helper and a worker."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct

from buildimpact import errors
from buildimpact.analysis.paging import Page
from buildimpact.errors import BuildImpactError, LimitError
from buildimpact.model.history.commit import Figures, Stored
from buildimpact.render.formats import Format
from buildimpact.schemas.report import Report
from buildimpact.settings import Limits
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.upload import Upload, record


class UploadTask(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str] = "upload"

    project: str
    variant: str
    commit: str
    page: Page
    # The format in which the job's result is rendered when it is polled.
    form: Format
    jobs: int


class Recorded(Struct, frozen=True):
    report: Report
    created: bool


def portable(error: BuildImpactError) -> BuildImpactError:
    """The error as a class of `errors`, which another process can make again from its message and hint."""
    kind = next(each for each in type(error).__mro__ if each.__module__ == errors.__name__)
    plain: BuildImpactError = kind(error.message, hint=error.hint)
    return plain


def out_of_memory() -> LimitError:
    """For a process under a cap on memory, which input below every limit may still reach."""
    return LimitError(
        "the request needs more memory than the service has",
        hint="Pack only the records, or send them with `buildimpact push`, which reads them where they are.",
    )


def record_upload(catalog: Catalog, task: UploadTask, upload: Upload, limits: Limits) -> Recorded:
    assessment, created = record(catalog, upload, limits)
    return Recorded(assessment.report(task.page, task.jobs), created)


def compute_figures(catalog: Catalog, commits: Sequence[Stored], seen: str | None) -> list[Figures]:
    """The commits are read again, because the call before this one may have saved their figures."""
    current = (catalog.store.find(each.project, each.variant, each.commit.id) for each in commits)
    pairs = zip(commits, current, strict=True)
    return catalog.figures([new if new.revision == old.revision else old for old, new in pairs], seen)
