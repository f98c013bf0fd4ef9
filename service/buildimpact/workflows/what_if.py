"""What would removing and adding these includes do?"""

from collections.abc import Callable, Sequence

from buildimpact.analysis.chains import require_direct_includes
from buildimpact.analysis.cuts.what_if import what_if
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.analysis.typed_includes import existing_include, new_include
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

    def edges(typed: Sequence[str | Edge], parse: Callable[..., Edge]) -> list[Edge]:
        return [
            parse(snapshot, each, find) if isinstance(each, str) else (find(each[0]), find(each[1]))
            for each in typed
        ]

    removed, added = edges(remove, existing_include), edges(add, new_include)
    recent = subject.recent_edits(window)
    return what_if(snapshot, remove=removed, add=added, seconds=subject.seconds, recent=recent, limit=limit)
