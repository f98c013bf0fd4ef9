"""What would removing and adding these includes do?"""

from collections.abc import Sequence

from msgspec.structs import replace

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.analysis.typed_includes import existing_include, halves, include_between
from buildimpact.model.records import Edge
from buildimpact.schemas.explanation import Effect
from buildimpact.workflows.report import report_on
from buildimpact.workflows.subject import Subject


def joint_effect(
    subject: Subject,
    remove: Sequence[str | Edge],
    add: Sequence[str | Edge],
    *,
    changed: Sequence[str] = (),
    window: int = RECENT_COMMITS,
    limit: int = 0,
) -> Effect:
    """Each include is two typed paths, or one text such as `a.h -> b.h` or `a.h:12`.

    `changed` names other files that the same change edits.
    """
    snapshot, find = subject.snapshot, subject.file_named
    require_direct_includes(snapshot)
    removed = [
        existing_include(snapshot, each, find)
        if isinstance(each, str)
        else include_between(snapshot, find(each[0]), each[1], find)
        for each in remove
    ]
    added: list[Edge] = []

    def in_change(typed: str) -> str:
        """As `find`, but a header that only an added include brings is known too."""
        return typed if any(typed == included for _, included in added) else find(typed)

    for each in add:
        first, second = halves(snapshot, each) if isinstance(each, str) else each
        includer = in_change(first)
        snapshot, included = subject.with_header(snapshot, includer, second)
        added.append((includer, included))
    recent = subject.recent_edits(window)
    effect = what_if(snapshot, remove=removed, add=added, seconds=subject.seconds, recent=recent, limit=limit)
    edited = map(in_change, changed)
    estimate = report_on(subject, Page(1), changed=[*edited, *(includer for includer, _ in removed + added)])
    return replace(effect, rebuild=estimate.rebuild, changed=estimate.changed)
