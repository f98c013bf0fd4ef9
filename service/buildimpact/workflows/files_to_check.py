"""Which files may need an include of their own once one is cut?"""

from buildimpact.analysis.chains import as_written, include_at, require_direct_includes
from buildimpact.analysis.cuts.files_to_check import Losers
from buildimpact.analysis.cuts.what_if import check_removal
from buildimpact.analysis.paging import Page
from buildimpact.analysis.typed_includes import existing_include
from buildimpact.errors import InputError
from buildimpact.schemas.explanation import FilesToCheck
from buildimpact.workflows.subject import Subject


def files_to_check(subject: Subject, include: str, page: Page) -> FilesToCheck:
    """`include` is typed as `a.h -> b.h` or `a.h:12`."""
    if page.sort:
        raise InputError(
            "the files to check cannot be sorted",
            hint="They are always listed nearest first. Leave out `sort`.",
        )
    snapshot = subject.snapshot
    require_direct_includes(snapshot)
    edge = existing_include(snapshot, include, subject.file_named)
    check_removal(snapshot, *edge)
    losers = subject.remember("losers", lambda: Losers(snapshot), large=True)
    wanted = (page.search or "").casefold()
    paths = [path for path in losers.paths(*edge)[1] if wanted in path.casefold()]
    return FilesToCheck(
        include=as_written(snapshot, include_at(snapshot, edge)),
        total_files=len(paths),
        files=tuple(losers.loss(path, *edge) for path in paths[page.offset :][: page.limit or None]),
    )
