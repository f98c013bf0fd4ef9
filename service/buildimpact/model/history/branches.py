"""One variant's commits as branches: which is the trunk, where each has its head, and what leads there."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from buildimpact.model.history.commit import BranchPush
from buildimpact.model.history.names import USUAL_TRUNKS


class Link(NamedTuple):
    """A stored commit's place in history."""

    id: str
    parent: str | None
    # The nearest first-parent ancestor that is stored.
    predecessor: str | None
    base: str | None
    branch: str | None
    pull_request: str | None
    time: datetime
    pushes: Sequence[BranchPush]


class Branches:
    """`links` come oldest first. `default` is the branch that the project or its CI names, if either does.

    The branch None holds the uploads that name neither a branch nor a pull request. Everything is worked
    out from the commits as they stand, so the order in which they arrived does not matter.
    """

    def __init__(self, links: Iterable[Link], default: str | None) -> None:
        self._links = {link.id: link for link in links}
        self._members: dict[str | None, dict[str, Link]] = defaultdict(dict)
        for link in self._links.values():
            if link.branch or not link.pull_request:
                self._members[link.branch][link.id] = link
            for push in link.pushes:
                self._members[push.branch][link.id] = link
        self._tips: dict[str | None, list[Link]] = {}
        usual = [name for name in USUAL_TRUNKS if self._has_own_commits(name)]
        # Whether nothing but the shape of the history says which branch is the trunk.
        self.trunk_is_guessed = not (default or usual)
        self.trunk = default or max(usual, key=self._last_moved, default=None) or self._guess_trunk()

    def names(self) -> list[str]:
        """The named branches, those with the most commits first."""
        return sorted(filter(None, self._members), key=lambda name: (-len(self._members[name]), name))

    def head(self, branch: str | None = None) -> str | None:
        """The commit that `branch`, or else the trunk, is at."""
        tips = self._tips_of(self._recorded_as(branch))
        return tips[0].id if tips else None

    def tips(self, branch: str) -> list[str]:
        """The head, and any other commits of the branch that nothing builds on."""
        return [link.id for link in self._tips_of(self._recorded_as(branch))]

    def ancestry(self, commit: str | None) -> Iterator[str]:
        """`commit` and its stored first-parent ancestors, as far as uploads name them."""
        seen = set()
        while commit is not None and commit in self._links and commit not in seen:
            yield commit
            seen.add(commit)
            commit = self._links[commit].predecessor

    def line(self, commit: str | None) -> list[str]:
        """As `ancestry`, but after an ancestor that nothing places, the branch's older commits follow."""
        line = dict.fromkeys(self.ancestry(commit))
        if not line:
            return []
        oldest = self._links[next(reversed(line))]
        newest = self._links[next(iter(line))]
        for branch in dict.fromkeys((newest.branch, oldest.branch)):
            for tip in self._tips_of(branch):
                if oldest.parent and tip.time <= oldest.time and not self._leads_into(tip.id, line):
                    line.update(dict.fromkeys(self.ancestry(tip.id)))
                    oldest = self._links[next(reversed(line))]
        return list(line)

    def commits_of(self, branch: str) -> set[str]:
        """The commits that were built on `branch`, less those that it has left behind since.

        The trunk also owns the commits that a fast-forward brought in from another branch.
        """
        members = self._members.get(self._recorded_as(branch), {})
        line = set(self.line(self.head(branch)))
        unplaced = members.keys() - self._with_descendants(line)
        return unplaced | (line if branch == self.trunk else line & members.keys())

    def unnamed_after_trunk(self) -> int:
        """How many commits build on the trunk's head and name no branch. They may be the trunk's own."""
        head, tips = self.head(), self._tips_of(None)
        line = list(self.ancestry(tips[0].id)) if tips else []
        return line.index(head) if head in line else 0

    def is_one_change(self, base: str, commit: str) -> bool:
        """False if `commit` comes before `base`, or if other commits of the trunk lie between the two."""
        before = set(self.line(base))
        if commit in before:
            return False
        between = set(self.line(commit)) - before - {commit}
        return between.isdisjoint(self.line(self.head()))

    def _recorded_as(self, branch: str | None) -> str | None:
        """A checkout in CI is often on no branch, so the trunk's uploads may all name none."""
        branch = branch or self.trunk
        unnamed = branch == self.trunk and None in self._members and not self._has_own_commits(branch)
        return None if unnamed else branch

    def _has_own_commits(self, branch: str | None) -> bool:
        """Whether anything but a pull request was built on it. A fork's pull request may come from `main`."""
        return any(not link.pull_request or link.pushes for link in self._members.get(branch, {}).values())

    def _last_moved(self, branch: str) -> datetime:
        return max(link.time for link in self._members[branch].values())

    def _guess_trunk(self) -> str | None:
        """The branch that the newest pull request is compared with, else the one that history starts on."""
        links = list(self._links.values())
        bases = (self._links.get(link.base or link.parent or "") for link in links[::-1] if link.pull_request)
        if target := next((base for base in bases if base and not base.pull_request), None):
            return target.branch
        if first := next((link for link in links if not link.pull_request), links[0] if links else None):
            *_, root = self.ancestry(first.id)
            return first.branch if self._links[root].pull_request else self._links[root].branch
        return None

    def _leads_into(self, commit: str, line: Container[str]) -> bool:
        return any(each in line for each in self.ancestry(commit))

    def _with_descendants(self, commits: set[str]) -> set[str]:
        children = defaultdict(list)
        for link in self._links.values():
            children[link.predecessor].append(link.id)
        found, pending = set(commits), list(commits)
        while pending:
            later = [child for child in children.pop(pending.pop(), ()) if child not in found]
            found.update(later)
            pending += later
        return found

    def _tips_of(self, branch: str | None) -> list[Link]:
        """The branch's commits that no other of them builds on, the one that was pushed last first."""
        if branch not in self._tips:
            discarded = self._discarded(branch)
            members = [link for link in self._members.get(branch, {}).values() if link.id not in discarded]
            built_on = self._ancestors_of(members)
            # In a cycle of parents, every commit is built on.
            tips = [link for link in members if link.id not in built_on] or members[-1:]

            def arrived(link: Link) -> datetime:
                dates = (push.pushed_at for push in link.pushes if push.branch == branch and push.pushed_at)
                return max(dates, default=link.time)

            self._tips[branch] = sorted(tips, key=arrived)[::-1]
        return self._tips[branch]

    def _ancestors_of(self, links: Iterable[Link]) -> set[str]:
        found: set[str] = set()
        pending = list(links)
        while pending:
            link = pending.pop()
            for earlier in (link.predecessor, link.base):
                if earlier is not None and earlier in self._links and earlier not in found:
                    found.add(earlier)
                    pending.append(self._links[earlier])
        return found

    def _discarded(self, branch: str | None) -> set[str]:
        """Replay the branch's pushes. A force-push discards commits, and a later push may bring them back."""
        pushes = [
            (moment, bool(push.discarded), link.id, push)
            for link in self._members.get(branch, {}).values()
            for push in link.pushes
            if push.branch == branch and (moment := push.pushed_at or push.received_at)
        ]
        discarded: set[str] = set()
        previous: tuple[str, ...] = ()
        for _, forced, commit, push in sorted(pushes, key=lambda each: each[:2]):
            if forced:
                kept = set(self.ancestry(commit))
                # The tip that was replaced may have no snapshot. The dated push before this one has.
                for tip in (*push.discarded, *(previous if push.pushed_at else ())):
                    # Lines that never meet may be one line with a gap in it.
                    if self._leads_into(tip, kept):
                        discarded.update(each for each in self.ancestry(tip) if each not in kept)
                discarded -= kept
            discarded.discard(commit)
            previous = (commit,) if push.pushed_at else previous
        return discarded
