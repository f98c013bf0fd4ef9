"""What is kept of a commit when several jobs upload it: a pull request's, its branch's, the trunk's."""

from collections.abc import Container

from msgspec.structs import replace

from buildimpact.model.history.commit import BranchPush, Commit

# For one commit. Only a branch that is pushed to and fro has more.
_MOST_PUSHES = 50


def combined(stored: Commit, new: Commit, trunks: Container[str | None], *, move: bool = False) -> Commit:
    """The new upload, with what only the stored one knows. `move` takes the commit off its other branches."""
    commit = _with_parent_step(_with_pull_request(stored, new), (new, stored))
    if move:
        return commit
    stays = new.branch is None or (stored.branch in trunks and new.branch not in trunks)
    commit = replace(commit, branch=stored.branch if stays else new.branch)
    # A rerun repeats its push, and must not give it a later time.
    pushes = {_identity(push): push for push in (*new.pushes, *stored.pushes)}
    known = {push.branch for push in pushes.values()} | _branches(commit)
    left = [BranchPush(branch=branch) for branch in (_branches(stored) | _branches(new)) - known]
    if stored.pull_request != new.pull_request and commit.branch in trunks and not pushes:
        # It was the trunk's own job that built it, whatever pull request it came from.
        left.append(BranchPush(branch=commit.branch))
    later = [push for push in (*pushes.values(), *left) if push not in stored.pushes]
    return replace(commit, pushes=(*stored.pushes, *later)[-_MOST_PUSHES:])


def _with_pull_request(stored: Commit, new: Commit) -> Commit:
    """A pull request is judged on all its commits. A branch's job sees only the latest push."""
    if not (stored.pull_request or new.pull_request):
        return new
    preferred, other = (new, stored) if new.pull_request else (stored, new)
    judged = preferred if preferred.compared_with else other
    parent = new.parent or stored.parent
    return replace(
        new,
        parent=parent,
        base=None if judged.compared_with == parent else judged.compared_with,
        ancestors=judged.ancestors,
        changed=judged.changed,
        renames=judged.renames,
        config=judged.config,
        override=judged.override,
        pull_request=preferred.pull_request,
        subject=new.subject or stored.subject,
        committed_at=new.committed_at or stored.committed_at,
    )


def _with_parent_step(commit: Commit, uploads: tuple[Commit, Commit]) -> Commit:
    """What a commit changed since its parent is the same whichever upload said it."""
    if not commit.has_other_base:
        return replace(commit, parent_ancestors=(), parent_changed=None, parent_renames={})
    steps = [upload.against_parent() for upload in uploads if upload.parent == commit.parent]
    known = next((step for step in steps if step.changed is not None), steps[0])
    between = max((commit.before_base(step.ancestors) for step in steps), key=len)
    return replace(
        commit, parent_ancestors=between, parent_changed=known.changed, parent_renames=known.renames
    )


def _branches(commit: Commit) -> set[str | None]:
    """The branch that the commit's own fields put it on. An unnamed pull request is on none."""
    return {commit.branch} if commit.branch or not commit.pull_request else set()


def _identity(push: BranchPush) -> object:
    return push.branch, push.pushed_at or push.discarded[:1]
