"""Which sources, units, targets and tests does a change affect?"""

from collections.abc import Sequence

from buildimpact.analysis.affected.lists import find_affected
from buildimpact.errors import InputError
from buildimpact.schemas.affected import Affected
from buildimpact.workflows.subject import Subject


def affected_by(
    subject: Subject, *, base: str | None = None, changed: Sequence[str] | None = None
) -> Affected:
    if not subject.snapshot.units:
        raise InputError(
            "the input has no units, so it cannot tell what a change affects",
            hint="Give the build folder, or the checkout that holds the sources.",
        )
    paths = None if changed is None else tuple(dict.fromkeys(filter(None, changed)))
    return find_affected(subject.change_to_build(base, paths))
