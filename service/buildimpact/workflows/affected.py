"""Which sources, units, targets and tests does a change affect?"""

from collections.abc import Sequence

from buildimpact.analysis.affected.lists import find_affected
from buildimpact.schemas.affected import Affected
from buildimpact.workflows.subject import Subject


def affected_by(
    subject: Subject, *, base: str | None = None, changed: Sequence[str] | None = None
) -> Affected:
    paths = None if changed is None else tuple(dict.fromkeys(filter(None, changed)))
    return find_affected(subject.change_to_build(base, paths))
