"""Choose the commit to compare with. docs/ci.md gives the rules as a table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from buildimpact.ci.job import Job, PullRequest
from buildimpact.model.history.names import USUAL_TRUNKS
from buildimpact.sources.git import changes
from buildimpact.sources.git.log import first_parents
from buildimpact.sources.git.repository import Repository

_LONGEST_BRANCH = 1000
# GitHub's trial merge, and the one that Jenkins makes in its own clone. Each names the target's commit.
_TRIAL_SUBJECT = re.compile(
    r"Merge [0-9a-f]{40,64} into ([0-9a-f]{40,64})|Merge commit '([0-9a-f]{40,64})' into HEAD"
)


@dataclass(frozen=True)
class Choice:
    # None: there is none, or it cannot be known.
    base: str | None
    # What the base is, for the log.
    role: str
    # The author's newest commit, where the one described is a trial merge of it.
    author: str | None = None


def pull_request_base(repository: Repository | None, commit: str, job: Job, pull: PullRequest) -> Choice:
    """The target's side of a trial merge; otherwise where the author's commits left the target."""
    parents = changes.parents(repository, commit) if repository else []
    if repository and (sides := _trial_merge(repository, commit, parents, job, pull)):
        return Choice(sides[0], "the commit that it was merged into", sides[1])
    is_merged = pull.head != commit if pull.head else repository is None
    if pull.merged_for_job and commit == job.commit and is_merged:
        # No git, or a merge train that squashes or rebases. GitHub's event may name an older target.
        return Choice(pull.target_commit, "the commit that CI merged it into", pull.head)
    base = pull.merge_base
    if repository and base is None:
        base = _merge_base(repository, commit, job, pull) or _before_own_commits(repository, commit, pull)
    return Choice(base, "the merge base")


def _trial_merge(
    repository: Repository, commit: str, parents: list[str], job: Job, pull: PullRequest
) -> tuple[str, str] | None:
    """The target's parent and the author's. An author's own merge of the target is no trial merge."""
    if len(parents) != 2 or commit == pull.head:
        return None
    first, second = parents
    named = _TRIAL_SUBJECT.fullmatch(first_parents(repository, commit, 1)[0].subject)
    target = (named[1] or named[2]) if named else None
    if pull.head == first or target == second:
        return second, first
    if pull.head == second or target == first or (pull.merged_for_job and commit == job.commit):
        return first, second
    return None


def _merge_base(repository: Repository, commit: str, job: Job, pull: PullRequest) -> str | None:
    names = [pull.target] if pull.target else [job.default_branch or "HEAD", *USUAL_TRUNKS]
    line = changes.first_parent_ids(repository, commit, _LONGEST_BRANCH)

    def left_at(tip: str | None) -> str | None:
        if tip is None or tip in line:
            # This needs no history, so a shallow clone can tell too.
            return tip
        found = repository.ask("merge-base", tip, commit)
        # The commit itself is the answer once the pull request has been merged, and would hide the change.
        return None if found == commit else found

    def first_of(refs: Iterable[str]) -> str | None:
        return next(filter(None, (left_at(repository.resolve(ref)) for ref in refs)), None)

    remote, named = first_of(f"refs/remotes/origin/{name}" for name in names), left_at(pull.target_commit)
    if remote and named:
        # Either may be stale: the remote's branch in a workspace that is kept, or the event in a rerun.
        return named if changes.is_ancestor(repository, remote, named) else remote
    # A local branch comes last: it may be stale, or be a fork's branch of the same name.
    return remote or named or first_of(f"refs/heads/{name}" for name in names if name != job.branch)


def _before_own_commits(repository: Repository, commit: str, pull: PullRequest) -> str | None:
    """With the number of the author's commits, and no merge among them, the target need not be fetched."""
    if not pull.commits or commit != pull.head:
        return None
    own = (
        repository.ask("rev-list", "--first-parent", "--no-merges", f"-{pull.commits}", commit) or ""
    ).split()
    line = changes.first_parent_ids(repository, commit, pull.commits)
    straight = own == [commit, *line[:-1]] and len(line) == pull.commits
    return line[-1] if straight and len(changes.parents(repository, own[-1])) == 1 else None


def branch_base(repository: Repository | None, commit: str, parent: str | None, job: Job) -> Choice:
    """CI builds only the last commit of a push, so the branch's previous tip is the one with a snapshot."""
    previous = job.previous if commit == job.commit and job.branch else None
    if previous and previous not in (commit, parent):
        known = repository is not None and changes.is_ancestor(repository, previous, commit)
        if known or job.descends:
            return Choice(previous, "the commit that this push builds on")
    return Choice(parent, "the parent")
