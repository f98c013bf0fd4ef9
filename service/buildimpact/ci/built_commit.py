"""Describe the commit that was built, from flags, then git, then what CI says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from buildimpact.ci.base_commit import Choice, branch_base, pull_request_base
from buildimpact.ci.job import Job
from buildimpact.ci.squash import squashed_pull_request
from buildimpact.errors import InputError
from buildimpact.model.history.commit import BranchPush, Commit
from buildimpact.model.history.names import COMMIT_PATTERN, checked_commit
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git import changes
from buildimpact.sources.git.log import first_parents
from buildimpact.sources.git.repository import Repository

# How far behind the base the service may look for a snapshot.
_ANCESTORS = 200


@dataclass(frozen=True, kw_only=True)
class Given:
    """The flags. Each overrides what would be worked out."""

    commit: str | None = None
    parent: str | None = None
    base: str | None = None
    branch: str | None = None
    changed: Sequence[str] | None = None


@dataclass(frozen=True)
class Description:
    commit: Commit
    # One line for the log: which commit, against which, and why.
    summary: str
    warnings: Sequence[Notice]
    # The pull request that the commit lands, whose own commits may have been squashed away.
    lands: str | None


def has_no_commit(checkout: Repository | None, job: Job, given: Given) -> bool:
    """Whether neither a flag, git nor CI could name a commit. In CI that is a fault, and is reported."""
    in_git = checkout.resolve("HEAD") if checkout else Repository.refusal(Path())
    return not (given.commit or job.service or in_git)


def describe(checkout: Repository | None, job: Job, given: Given, *, recognised: bool) -> Description:
    """`recognised` says that `checkout` is known to hold the sources that were built."""
    head = checkout.resolve("HEAD") if checkout else None
    commit = _commit_id(checkout, head, job, given, recognised)
    repository = checkout if checkout and checkout.resolve(commit) else None
    parents = changes.parents(repository, commit) if repository else []
    given = replace(given, parent=_unless_zeros(given.parent), base=_unless_zeros(given.base))
    parent = _named(checkout, given.parent, "--parent") if given.parent else next(iter(parents), None)
    if parent == commit:
        raise InputError(
            f"--parent names {commit[:8]} itself", hint="Give the commit before it, or leave it out."
        )
    choice = _choice(repository, commit, parent, job, given)
    base = choice.base
    logged = first_parents(repository, commit, 1)[0] if repository else None
    subject = logged.subject if logged else None
    if job.pull and choice.author:
        held = repository and repository.resolve(choice.author)
        subject = first_parents(repository, held, 1)[0].subject if repository and held else job.pull.title
    described = Commit(
        id=commit,
        # Given a parent and no base, the service would judge a pull request by its last commit alone.
        parent=parent if base else None,
        base=None if base == parent else base,
        branch=given.branch or _branch(repository, commit, head, job),
        pull_request=job.pull.number if job.pull else job.queued,
        subject=subject,
        committed_at=logged.committed_at if logged else None,
    )
    lands = job.queued or (squashed_pull_request(repository, commit) if repository and not job.pull else None)
    if repository:
        described = _with_history(
            described, repository, choice, job, is_root=not parents, squashed=bool(lands)
        )
        described = _with_parent_step(described, repository)
    if job.pull is None and job.branch and (commit, described.branch) == (job.commit, job.branch):
        described = msgspec.structs.replace(described, pushes=_pushes(repository, commit, job))
    if given.changed is not None:
        described = msgspec.structs.replace(described, changed=tuple(given.changed))
    warnings = [*_gaps(repository, described, job)]
    if checkout and head and (repository or recognised):
        warnings += _mismatches(checkout, commit, head)
    return Description(described, _summary(described, choice, job), warnings, lands)


def _commit_id(
    checkout: Repository | None, head: str | None, job: Job, given: Given, recognised: bool
) -> str:
    """What is checked out is what was built, whichever commit set the job off."""
    if given.commit:
        return _named(checkout, given.commit, "--commit")
    pull = job.pull
    known = [each for each in (job.commit, pull.head if pull else None) if each]
    # A checkout that has none of CI's commits may be another repository, such as one of scripts.
    trusted = checkout is not None and (recognised or not known or any(map(checkout.resolve, known)))
    if (commit := head if head and trusted else job.commit) is None:
        raise Repository.refusal(Path()) or InputError(
            "cannot tell which commit was built",
            hint="Run the command in the git checkout, or pass --commit.",
        )
    on_target = pull and (commit == pull.target_commit or (pull.runs_on_target and commit == job.commit))
    if pull and on_target and commit != pull.head:
        raise InputError(
            f"{commit[:8]} is the target's own commit, and holds nothing of {pull.name}",
            hint="Check out the pull request. On GitHub, run on `pull_request`, not `pull_request_target`; "
            "under `workflow_run`, check out `github.event.workflow_run.head_sha`.",
        )
    if commit == job.unrelated_checkout:
        raise InputError(
            f"{commit[:8]} is the default branch's commit, but the triggering run built {job.branch}",
            hint="Check out `github.event.workflow_run.head_sha`, or pass --commit.",
        )
    return commit


def _unless_zeros(name: str | None) -> str | None:
    """Forges give zeros for the commit before a branch's first push."""
    return name if name and not re.fullmatch("0{40,64}", name.strip()) else None


def _named(checkout: Repository | None, name: str, flag: str) -> str:
    return (checkout.resolve(name.strip()) if checkout else None) or checked_commit(name, flag)


def _choice(repository: Repository | None, commit: str, parent: str | None, job: Job, given: Given) -> Choice:
    if job.pull:
        found = pull_request_base(repository, commit, job, job.pull)
    else:
        found = branch_base(repository, commit, parent, job)
    if given.base:
        if repository and not re.fullmatch(COMMIT_PATTERN, given.base.strip()):
            base = changes.merge_base(repository, given.base, commit)
            role = f"the merge base with {given.base}"
        else:
            base, role = checked_commit(given.base, "--base"), "given by --base"
        # One line with `--base main` serves every branch. On main it would make each commit an empty change.
        if base != commit:
            return Choice(base, role, found.author)
    return Choice(parent, "given by --parent", found.author) if given.parent else found


def _branch(repository: Repository | None, commit: str, head: str | None, job: Job) -> str | None:
    if pull := job.pull:
        # Work that is not merged must never pass for the history of one of the project's own lines.
        clashes = pull.from_fork or job.is_trunk(job.branch) or job.branch == pull.target
        own = f"pull/{pull.number or 'unnumbered'}"
        if job.branch in (None, own):
            return own
        return f"{own}/{job.branch}" if clashes else job.branch
    if job.service and (job.commit == commit or (job.commit is None and job.branch)):
        return job.branch
    if repository is None or head is None or not changes.is_ancestor(repository, commit, head):
        return None
    return (repository.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/") or None


def _with_history(
    commit: Commit, repository: Repository, choice: Choice, job: Job, *, is_root: bool, squashed: bool
) -> Commit:
    base, tip, pull = choice.base, commit.id, job.pull
    held = base is not None and repository.resolve(base) is not None
    ancestors = changes.first_parent_ids(repository, base, _ANCESTORS) if base and held else []
    change = changes.diff(repository, base, tip) if held or (is_root and base is None) else None
    # A shallow clone cannot tell the target's older commits from the author's, so all that is known of
    # them is ruled out. Otherwise an override that was merged long ago would excuse this change too.
    landed = [*ancestors[-1:], *((pull.merge_base, pull.target_commit) if pull else ())]
    if choice.author and repository.resolve(choice.author):
        tip = choice.author
    override = changes.override_reason(
        repository,
        base if held else None,
        tip,
        landed=[each for each in landed if each],
        most=pull.commits if pull and tip == pull.head and changes.is_shallow(repository) else None,
        squashed=squashed,
    )
    return msgspec.structs.replace(
        commit,
        ancestors=tuple(ancestors),
        changed=tuple(change.paths) if change else None,
        renames=change.renames if change else {},
        override=override,
    )


def _with_parent_step(commit: Commit, repository: Repository) -> Commit:
    """History shows what each commit did by itself, however much its gate judges."""
    if not (commit.has_other_base and commit.parent and repository.resolve(commit.parent)):
        return commit
    change = changes.diff(repository, commit.parent, commit.id)
    return msgspec.structs.replace(
        commit,
        parent_ancestors=commit.before_base(changes.first_parent_ids(repository, commit.parent, _ANCESTORS)),
        parent_changed=tuple(change.paths),
        parent_renames=change.renames,
    )


def _pushes(repository: Repository | None, commit: str, job: Job) -> tuple[BranchPush, ...]:
    discarded = _discarded(repository, commit, job)
    push = BranchPush(branch=job.branch, pushed_at=job.pushed_at, discarded=discarded)
    return (push,) if job.pushed_at or discarded else ()


def _discarded(repository: Repository | None, commit: str, job: Job) -> tuple[str, ...]:
    """What the branch held before this push and may hold no longer. The service checks it against its own."""
    if job.descends or job.previous is None or job.previous == commit:
        return ()
    if repository is None or not repository.resolve(job.previous):
        return (job.previous,)
    remote = repository.resolve(f"refs/remotes/origin/{job.branch}")
    # Jenkins names the commit of its last build, which is a newer one when an old build is replayed.
    still_held = (commit,) if job.forced or remote is None else (commit, remote)
    lost = repository.ask("rev-list", "--first-parent", f"-{_ANCESTORS}", job.previous, "--not", *still_held)
    return tuple((lost or "").split())


def _gaps(repository: Repository | None, commit: Commit, job: Job) -> Iterator[Notice]:
    shallow = repository is not None and changes.is_shallow(repository)
    base = commit.compared_with
    if repository is None and job.service and commit.changed is None:
        message = (
            f"No git checkout here holds {commit.id[:8]}, so the changed files are unknown, and the base is "
            "the one that CI names. Run in the checkout, with git installed; in a container, set "
            "safe.directory."
        )
        yield Notice("no_checkout", message)
    if base is None and job.pull:
        fetch = f"{changes.DEEPEN} Fetch" if shallow else "Fetch"
        message = (
            f"Where {job.pull.name} left {job.pull.target or 'its target'} is not known, so "
            f"nothing is compared. {fetch} the target branch, or pass --base."
        )
        yield Notice("base_unknown", message)
    elif base and repository and commit.changed is None:
        advice = changes.DEEPEN if shallow else "Fetch it, or pass --changed."
        message = (
            f"This clone lacks the base {base[:8]}, so the changed files, and any override trailer in "
            f"earlier commits, are unknown. {advice}"
        )
        yield Notice("shallow_clone" if shallow else "base_not_fetched", message)
    elif base and repository and repository.ask("merge-base", base, commit.id) not in (None, base):
        message = (
            f"The base {base[:8]} has commits that {commit.id[:8]} lacks, so undoing them counts as part of "
            "this change. Give --base a branch's name, which stands for the merge base."
        )
        yield Notice("base_not_ancestor", message)


def _mismatches(checkout: Repository, commit: str, head: str) -> Iterator[Notice]:
    if commit != head:
        message = (
            f"The snapshot is recorded as {commit[:8]}, but {head[:8]} is checked out, and include lines "
            "and budgets are read from the checkout. Check out the commit that was built."
        )
        yield Notice("commit_not_checked_out", message)
    elif edited := changes.diff(checkout, head).paths:
        message = (
            f"The snapshot is recorded as {commit[:8]}, but tracked files differ: {examples(edited)}. "
            "Commit them first, or use `buildimpact report` for work in progress."
        )
        yield Notice("dirty_tree", message)


def _summary(commit: Commit, choice: Choice, job: Job) -> str:
    what = f"Commit {commit.id[:8]}"
    what += f" of pull request {commit.pull_request}" if commit.pull_request else ""
    what += f" on {commit.branch}" if commit.branch else ""
    what += f" ({job.service})" if job.service else ""
    return f"{what}, against {choice.base[:8]}, {choice.role}." if choice.base else f"{what}, with no base."
