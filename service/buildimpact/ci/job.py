"""What a CI service says about the job that is running. It is weighed against git before it is believed."""

from dataclasses import dataclass
from datetime import datetime

from buildimpact.ci.forges import Thread
from buildimpact.model.history.names import USUAL_TRUNKS


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    # None for a fork's under GitHub's `workflow_run`, whose event does not name it.
    number: str | None
    # The branch that it is to be merged into, and that branch's commit when the event was raised.
    target: str | None = None
    target_commit: str | None = None
    # The author's newest commit, and how many they made.
    head: str | None = None
    commits: int | None = None
    merge_base: str | None = None
    title: str | None = None
    from_fork: bool = False
    # The job's own commit is a trial merge that the forge made.
    merged_for_job: bool = False
    # The job's own commit holds none of the author's work, as under `pull_request_target`.
    runs_on_target: bool = False
    thread: Thread | None = None

    @property
    def name(self) -> str:
        return f"pull request {self.number}" if self.number else "the pull request"


@dataclass(frozen=True, kw_only=True)
class Job:
    service: str | None = None
    commit: str | None = None
    # None for a tag.
    branch: str | None = None
    default_branch: str | None = None
    # The branch's previous tip, and whether `commit` is known to descend from it.
    previous: str | None = None
    descends: bool = False
    # The job builds a push, of any number of commits, and its event leaves the previous tip out.
    previous_untold: bool = False
    # Whether CI says that the push rewrote the branch. None: it does not say.
    forced: bool | None = None
    # When `commit` was pushed to the branch. A rerun gives the same time.
    pushed_at: datetime | None = None
    pull: PullRequest | None = None
    # The number of the pull request that a merge queue or train is about to land.
    queued: str | None = None
    # What is checked out unless the workflow asks for `commit`, where that is another branch's work.
    unrelated_checkout: str | None = None

    def is_trunk(self, branch: str | None) -> bool:
        """Whether the dashboard may take `branch` for the project's main line."""
        return branch is not None and branch in (self.default_branch, *USUAL_TRUNKS)
