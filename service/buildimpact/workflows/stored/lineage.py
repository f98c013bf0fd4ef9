"""Walk stored commits back along first parents, across the commits that were never uploaded."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from buildimpact.model.commit import Commit, Stored
from buildimpact.schemas.history import Gap
from buildimpact.schemas.report import Base
from buildimpact.store.store import Store

# Most walks end within a few commits, so they ask for a few first.
_FIRST_BATCH = 16


def find_base(store: Store, stored: Stored) -> tuple[Stored, Base] | None:
    """The commit to compare with or, where that has no snapshot, its nearest ancestor that has one."""
    commit = stored.commit
    if (requested := commit.compared_with) is None:
        return None
    candidates = list(dict.fromkeys((requested, *commit.ancestors)))
    found = store.first_recorded(
        stored.project, stored.variant, [each for each in candidates if each != commit.id]
    )
    return (
        None
        if found is None
        else (found, Base(found.commit.id, requested, candidates.index(found.commit.id)))
    )


def ancestry(store: Store, start: Stored, limit: int) -> Iterator[Stored]:
    """`start` and its stored ancestors, nearest first."""
    seen: set[str] = set()
    current: Stored | None = start
    batch = _FIRST_BATCH
    while current is not None and len(seen) < limit and current.commit.id not in seen:
        chain = store.chain(current, min(batch, limit - len(seen)) + 1) or [current]
        for each in chain[:-1] if len(chain) > 1 else chain:
            if each.commit.id in seen:
                return
            seen.add(each.commit.id)
            yield each
        if len(chain) > 1:
            current, batch = chain[-1], limit
        else:
            base = find_base(store, current)
            current = base[0] if base else None


def branch_line(store: Store, tip: Stored, limit: int) -> list[Stored]:
    """As `ancestry`, but where nothing names the next ancestor, the branch's next older commit stands in."""
    line = list(ancestry(store, tip, limit))
    if len(line) >= limit or line[-1].commit.parent is None or tip.commit.branch is None:
        return line
    _, on_branch = store.commits(
        tip.project, tip.variant, branch=tip.commit.branch, limit=2 * limit, offset=0
    )
    seen = {each.commit.id for each in line}
    for candidate in on_branch:
        if len(line) >= limit or line[-1].commit.parent is None:
            break
        if candidate.commit.id not in seen and _time(candidate) <= _time(line[-1]):
            older = [
                each for each in ancestry(store, candidate, limit - len(line)) if each.commit.id not in seen
            ]
            seen.update(each.commit.id for each in older)
            line += older
    return line


def _time(stored: Stored) -> datetime:
    return stored.commit.committed_at or stored.received_at


def counted_once(line: Sequence[Stored]) -> list[Stored]:
    """Leave out the commits whose changes a newer commit's list already covers."""
    places = {each.commit.id: place for place, each in enumerate(line)}
    kept, place = [], 0
    while place < len(line):
        kept.append(line[place])
        commit = line[place].commit
        covered_to = places.get(commit.compared_with or "", 0) if commit.changed is not None else 0
        place = max(covered_to, place + 1)
    return kept


def gaps_in(line: Sequence[Stored]) -> list[Gap]:
    """Where a commit's changes do not start at the next stored commit."""
    return [
        Gap(newer.commit.id, missing, _distance(newer.commit, older.commit.id))
        for newer, older in zip(line, islice(line, 1, None), strict=False)
        if (missing := newer.commit.compared_with) and older.commit.id not in (missing, newer.commit.parent)
    ]


def _distance(commit: Commit, ancestor: str) -> int | None:
    between = list(dict.fromkeys((commit.compared_with, *commit.ancestors)))
    return between.index(ancestor) if ancestor in between else None


def changes_between(
    store: Store, base: Stored, head: Stored, limit: int
) -> tuple[list[str], dict[str, str]] | None:
    """The paths changed and renamed from `base` to `head`, if every commit between recorded its own."""
    known = {each.commit.id: each for each in ancestry(store, head, limit)}
    changed: dict[str, None] = {}
    renames: dict[str, str] = {}
    current = head.commit
    for _ in range(limit):
        if current.id == base.commit.id:
            return list(changed), {old: new for old, new in renames.items() if old != new}
        if current.changed is None or (earlier := current.compared_with) is None:
            return None
        changed |= dict.fromkeys(current.changed)
        later = {old: new for old, new in renames.items() if old not in current.renames.values()}
        renames = later | {old: renames.get(new, new) for old, new in current.renames.items()}
        if not (step := known.get(earlier) or store.first_recorded(head.project, head.variant, [earlier])):
            return None
        current = step.commit
    return None
