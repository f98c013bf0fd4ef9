"""What would removing and adding these includes do?"""

from collections.abc import Sequence

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.analysis.typed_includes import existing_include, halves, include_between
from buildimpact.model.records import Edge
from buildimpact.schemas.explanation import Effect
from buildimpact.workflows.subject import Subject


def joint_effect(
    subject: Subject,
    remove: Sequence[str | Edge],
    add: Sequence[str | Edge],
    *,
    window: int = RECENT_COMMITS,
    limit: int = 0,
) -> Effect:
    """Each include is two typed paths, or one text such as `a.h -> b.h` or `a.h:12`."""
    snapshot, find = subject.snapshot, subject.file_named
    require_direct_includes(snapshot)
    removed = [
        existing_include(snapshot, each, find)
        if isinstance(each, str)
        else include_between(snapshot, find(each[0]), each[1], find)
        for each in remove
    ]
    added = []
    for each in add:
        first, second = halves(snapshot, each) if isinstance(each, str) else each
        snapshot, included = subject.with_header(snapshot, includer := find(first), second)
        added.append((includer, included))
    recent = subject.recent_edits(window)
    return what_if(snapshot, remove=removed, add=added, seconds=subject.seconds, recent=recent, limit=limit)
