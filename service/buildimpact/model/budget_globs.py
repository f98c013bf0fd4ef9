"""Find the globs of a budget that match no file. A misspelt glob would switch its rule off in silence."""

import difflib
import re
from collections.abc import Collection, Iterable

from buildimpact.model.paths import glob_matcher, parent
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import Budget
from buildimpact.schemas.report import Notice, examples

_UNMATCHED, _IDLE = "budget_glob_unmatched", "budget_rule_idle"
_MOST_SUGGESTED = 3


def check_with_checkout(budget: Budget, snapshot: Snapshot, files: Collection[str]) -> list[Notice]:
    """`files` are the checkout's, among which are those of other platforms and those that nothing reads."""
    unread = _unmatched(_guarded(budget), snapshot.units_by_file)
    banned = _unmatched(_banned(budget, files), snapshot.units_by_file)
    if unmatched := _unmatched([*unread, *banned], files):
        return [_notice(unmatched, "no file", files)]
    if not unread:
        return []
    message = (
        f"The budget's {examples(unread)} matches only files that this build does not read. "
        "Its rule applies once a unit reads one."
    )
    return [Notice(_IDLE, message)]


def check_without_checkout(budget: Budget, head: Snapshot, base: Snapshot | None) -> list[Notice]:
    """A banned header that no unit reads is the aim of its rule, so only a checkout can check those globs."""
    if any(each.code in (_UNMATCHED, _IDLE) for each in head.warnings):
        return []
    unmatched = _unmatched(_guarded(budget), head.units_by_file)
    unmatched = _unmatched(unmatched, base.units_by_file) if base else unmatched
    return [_notice(unmatched, "no file that a unit reads", head.units_by_file)] if unmatched else []


def _guarded(budget: Budget) -> list[str]:
    return [*(rule.path for rule in budget.reach), *(rule.includer for rule in budget.forbid)]


def _banned(budget: Budget, files: Collection[str]) -> list[str]:
    """A system header is no file of the checkout. It is written `<regex>`, in full, or as a bare word."""
    # A leading slash also anchors a glob of the project's own.
    anchors = tuple({f"/{path.partition('/')[0]}/" for path in files if "/" in path})
    globs = (rule.included for rule in budget.forbid)
    return [
        each for each in globs if each.startswith(anchors) or not re.fullmatch(r"\s*(?:[</].*|\w+)", each)
    ]


def _unmatched(globs: Iterable[str], files: Collection[str]) -> list[str]:
    return [glob for glob in dict.fromkeys(globs) if not any(map(glob_matcher([glob]), files))]


def _notice(globs: list[str], what: str, files: Collection[str]) -> Notice:
    named = [f"{glob}{_suggestion(glob, files)}" for glob in globs[:_MOST_SUGGESTED]]
    message = (
        f"The budget's {examples([*named, *globs[_MOST_SUGGESTED:]])} matches {what}, so its rule guards "
        "nothing. Correct the glob, which starts at the source root, or remove the rule."
    )
    return Notice(_UNMATCHED, message)


def _suggestion(glob: str, files: Collection[str]) -> str:
    """The nearest file or, for a glob with wildcards, the nearest folder."""
    fixed = re.split(r"/?[^/]*[*?]", glob, maxsplit=1)[0]
    known = set(map(parent, files)) | (set(files) if fixed == glob else set())
    close = difflib.get_close_matches(fixed[:255], known, 1, 0.8) if fixed and fixed not in known else []
    return f" (is it {close[0]}{glob.removeprefix(fixed)}?)" if close else ""
