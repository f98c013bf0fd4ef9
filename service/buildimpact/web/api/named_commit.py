"""The stored commit that a URL names."""

import re
from collections.abc import Callable, Hashable

from buildimpact.errors import InputError, NotFoundError
from buildimpact.web.access import require_read
from buildimpact.web.api.queries import PREFIX_PATTERN, VariantQuery
from buildimpact.web.context import current_catalog
from buildimpact.workflows.stored.subject import StoredSubject


def find_subject(project: str, commit: str, query: VariantQuery) -> StoredSubject:
    if not re.fullmatch(PREFIX_PATTERN, commit):
        raise InputError(f"{commit[:80]!r} is not a commit id", hint="Give its id, or a unique prefix.")
    try:
        return StoredSubject(current_catalog(), project, query.variant_name, commit.lower())
    except NotFoundError as error:
        error.hint = other_variants(project, query) or error.hint
        raise


def other_variants(project: str, query: VariantQuery) -> str | None:
    """A hint that names the project's other variants, or None if it has none."""
    names = ", ".join(each.name for each in require_read(project).variants if each.name != query.variant_name)
    return f"Upload one, or choose with ?variant= among those with data: {names}." if names else None


def ask(project: str, commit: str, query: VariantQuery, answer: Callable[[StoredSubject], str]) -> str:
    return current_catalog().despite_deletions(
        project, query.variant_name, lambda: answer(find_subject(project, commit, query))
    )


def recall(
    project: str, commit: str, query: VariantQuery, answer: Callable[[StoredSubject], str], *detail: Hashable
) -> str:
    """As `ask`, but cached until the variant's next write. The class of `query` tells routes apart."""
    question = (commit, query, detail)
    return current_catalog().remember(
        project, query.variant_name, question, lambda: ask(project, commit, query, answer)
    )
