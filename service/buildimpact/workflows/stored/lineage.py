"""How stored commits follow one another, across the commits that were never uploaded."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from buildimpact.model.history.branches import Branches
from buildimpact.model.history.commit import Commit, Figures, Stored
from buildimpact.schemas.history import Gap
from buildimpact.schemas.report import Base
from buildimpact.store.store import Store

# Most walks end within a few commits, so they ask for a few first.
_FIRST_BATCH = 16


def find_base(store: Store, project: str, variant: str, commit: Commit) -> tuple[Stored, Base] | None:
    """The commit to compare with or, where that has no snapshot, its nearest ancestor that has one."""
    if (requested := commit.compared_with) is None:
        return None
    candidates = list(dict.fromkeys((requested, *commit.ancestors)))
    found = store.first_recorded(project, variant, [each for each in candidates if each != commit.id])
    if found is None:
        return None
    return found, Base(found.commit.id, requested, candidates.index(found.commit.id))


def own_step(stored: Stored) -> Commit:
    """The commit as history compares it: with its parent, unless its base is its nearest stored ancestor."""
    commit = stored.commit
    return commit.against_parent() if stored.predecessor in commit.before_base(commit.earlier) else commit


def ancestry(store: Store, start: Stored, limit: int) -> Iterator[Stored]:
    """`start` and its stored ancestors, nearest first."""
    nearest = store.chain(start, min(limit, _FIRST_BATCH))
    yield from nearest
    if len(nearest) == _FIRST_BATCH:
        yield from store.chain(start, limit)[_FIRST_BATCH:]


def counted_once(line: Sequence[tuple[Stored, Figures]]) -> list[tuple[Commit, Figures]]:
    """Each edit of the line in one commit only.

    Where a commit names only the files changed since an earlier base, it stands for all the commits between.
    """
    places = {stored.commit.id: place for place, (stored, _) in enumerate(line)}
    steps, place = [], 0
    while place < len(line):
        stored, figures = line[place]
        base_place = places.get(stored.commit.base or "", 0)
        if figures.since_base and base_place > place:
            steps.append((stored.commit, figures.since_base))
            place = base_place
        else:
            steps.append((own_step(stored), figures))
            place += 1
    return steps


def gaps_in(steps: Sequence[Commit]) -> list[Gap]:
    """Where a commit's changes do not start at the next stored commit."""
    return [
        Gap(newer.id, missing, _distance(newer, older.id))
        for newer, older in pairwise(steps)
        if (missing := newer.compared_with) and older.id not in (missing, newer.parent)
    ]


def _distance(commit: Commit, ancestor: str) -> int | None:
    between = list(dict.fromkeys((commit.compared_with, *commit.ancestors)))
    return between.index(ancestor) if ancestor in between else None


def changes_between(
    store: Store, branches: Branches, base: Stored, head: Stored
) -> tuple[list[str], dict[str, str]] | None:
    """The paths changed and renamed from `base` to `head`, if every commit between recorded its own."""
    before_base = set(branches.ancestry(base.commit.id))
    between = [each for each in branches.ancestry(head.commit.id) if each not in before_base]
    known = {each.commit.id: each for each in (base, *store.named(head.project, head.variant, between))}
    changed: dict[str, None] = {}
    renames: dict[str, str] = {}
    current, passed = head, set(before_base)
    while current.commit.id not in passed:
        passed.add(current.commit.id)
        step = current.commit
        if step.base != base.commit.id and step.parent in known and step.parent_changed is not None:
            step = step.against_parent()
        if step.changed is None or (earlier := step.compared_with) is None:
            return None
        changed |= dict.fromkeys(step.changed)
        later = {old: new for old, new in renames.items() if old not in step.renames.values()}
        renames = later | {old: renames.get(new, new) for old, new in step.renames.items()}
        if not (found := known.get(earlier) or store.first_recorded(head.project, head.variant, [earlier])):
            return None
        current = found
    if current.commit.id != base.commit.id:
        return None
    return list(changed), {old: new for old, new in renames.items() if old != new}


def accepted_override(store: Store, project: str, variant: str, commit: Commit) -> str | None:
    """The override of a pull request whose commits this branch's job judges again.

    A merge queue that squashes may drop the trailer, and the trunk's job would then fail a change that was
    already accepted.
    """
    if commit.pull_request or commit.compared_with is None:
        return None
    landed = {commit.compared_with, *commit.ancestors}
    between = store.named(project, variant, list(takewhile(lambda each: each not in landed, commit.earlier)))
    # Where the base is a second parent, the first parents may lead far back, to what was merged long ago.
    if between and between[-1].predecessor not in landed:
        between = []
    pushed = (each.commit for each in (*store.named(project, variant, [commit.id]), *between))
    return next((each.override for each in pushed if each.pull_request and each.override), None)
