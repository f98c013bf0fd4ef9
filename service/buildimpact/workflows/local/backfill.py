"""A checkout's first-parent history, scanned from git objects."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import msgspec

from buildimpact.analysis.path_matching import match_exactly
from buildimpact.errors import InputError
from buildimpact.inputs import scan
from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.dispatch import listed_units
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.pipeline import InputRequest, load_input_settings
from buildimpact.model.history.commit import Commit, Figures
from buildimpact.model.history.names import USUAL_TRUNKS
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Base
from buildimpact.sources.git.changes import is_ancestor
from buildimpact.sources.git.places import source_prefix
from buildimpact.sources.git.repository import Repository
from buildimpact.workflows.assessment import Assessment, Baseline
from buildimpact.workflows.hotspots import BranchHistory

SCAN_VARIANT = "scan"


@dataclass(frozen=True)
class History:
    repository: Repository
    options: ReadOptions
    listed: Sequence[Compilation] | None
    branch: str | None
    # Oldest first.
    ids: Sequence[str]
    # The default branch, where that is not `branch`, and those of `ids` that its own history holds.
    trunk: str | None = None
    shared: frozenset[str] = frozenset()

    def branch_of(self, commit: str) -> str | None:
        return self.trunk if commit in self.shared else self.branch

    def sharing_with(self, trunk: str | None) -> "History":
        """A feature branch's first-parent history is the trunk's, up to where it forked."""
        if trunk is None or trunk == self.branch:
            return self
        lines = (
            self.repository.run("rev-list", "--first-parent", tip, "--")
            for tip in _tips(self.repository, trunk)
        )
        on_trunk = {commit for line in lines for commit in line.decode().split()}
        return replace(self, trunk=trunk, shared=frozenset(on_trunk.intersection(self.ids)))

    def heads_to_move(self, recorded_head: Callable[[str], str | None]) -> Iterator[tuple[str, str]]:
        """Each branch whose recorded head this clone shows to be out of date, with its true head."""
        for branch, newest in {self.branch_of(commit): commit for commit in self.ids}.items():
            if branch is None or (head := recorded_head(branch)) == newest:
                continue
            tips = _tips(self.repository, branch)
            # A head that this clone lacks may be newer than the clone, so that is no evidence.
            discarded = (
                head is not None
                and newest in tips
                and self.repository.resolve(head) is not None
                and not any(is_ancestor(self.repository, head, tip) for tip in tips)
            )
            if head is None or discarded or is_ancestor(self.repository, head, newest):
                yield branch, newest

    def finished(self, stored: set[str], lacks_changes: Callable[[str], bool]) -> set[str]:
        """`stored`, less a commit that was the oldest of a shallow clone and now has its parent."""
        boundaries = [
            child for parent, child in pairwise(self.ids) if child in stored and parent not in stored
        ]
        return stored - {commit for commit in boundaries if lacks_changes(commit)}

    def scanned_otherwise(self, methods: Mapping[str, str | None]) -> set[str]:
        """Those of its commits that are recorded as scans by another method than this run's."""
        method = scan.history_method(self.repository, self.options, self.listed, self.ids[-1])
        return {commit for commit in self.ids if methods.get(commit) not in (None, method)}

    def walk(self, skip: Container[str] = ()) -> Iterator[tuple[Commit, Snapshot]]:
        walked = scan.walk_history(
            self.repository, self.options, self.listed, ref=self.ids[-1], max_commits=len(self.ids), skip=skip
        )
        prefix = source_prefix(self.repository)
        for commit, snapshot in walked:
            placed = msgspec.structs.replace(commit, branch=self.branch_of(commit.id), source_prefix=prefix)
            yield placed, snapshot


def open_history(
    request: InputRequest, ref: str, max_commits: int | None, branch: str | None = None
) -> History:
    [folder] = request.inputs
    repository = Repository.at(folder)
    if repository is None:
        raise Repository.refusal(folder) or InputError(
            f"{folder}: not a git checkout", hint="History is read from git: give a clone."
        )
    if (head := repository.resolve(ref)) is None:
        raise InputError(
            f"{folder}: git knows no commit {ref}", hint="Commit first, or choose another --ref."
        )
    if repository.ask("rev-parse", "--show-prefix") and not repository.ask("ls-tree", head):
        raise InputError(
            f"{folder}: git tracks no file in it at {ref}",
            hint=f"History is scanned from sources. Give the checkout: {repository.top().folder}",
        )
    limit = [f"--max-count={max_commits}"] if max_commits else []
    ids = repository.run("rev-list", "--first-parent", "--reverse", *limit, head, "--").decode().split()
    options = load_input_settings(request, folder).options
    return History(
        repository, options, listed_units({}, options, "scan"), branch or _branch(repository, ref), ids
    )


def default_ref(folder: Path) -> str:
    """The default branch if another is checked out. A detached HEAD is a choice of its own."""
    repository = Repository(folder)
    if repository.ask("symbolic-ref", "--quiet", "HEAD") is None:
        return "HEAD"
    default = clones_default_branch(repository)
    names = (default, f"origin/{default}") if default else USUAL_TRUNKS
    return next(filter(repository.resolve, names), "HEAD")


def clones_default_branch(repository: Repository) -> str | None:
    """The forge's default branch when the clone was made."""
    remote = repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    return remote.removeprefix("refs/remotes/origin/") if remote else None


def usual_trunk(history: History) -> str | None:
    if history.branch in USUAL_TRUNKS:
        return history.branch
    return next((name for name in USUAL_TRUNKS if _tips(history.repository, name)), None)


def _tips(repository: Repository, branch: str) -> list[str]:
    """Where the clone has a branch. Its own copy and the remote's may each be ahead of the other."""
    refs = f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"
    return list(dict.fromkeys(filter(None, map(repository.resolve, refs))))


def _branch(repository: Repository, ref: str) -> str | None:
    name = repository.ask("rev-parse", "--symbolic-full-name", ref) or ""
    if name.startswith("refs/remotes/"):
        return name.split("/", 3)[-1]
    return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None


def with_figures(
    walked: Iterable[tuple[Commit, Snapshot]], stored: Container[str] = ()
) -> Iterator[tuple[Commit, Snapshot, Figures | None]]:
    """Figures are cheap while the parent's snapshot is at hand. After a `stored` one they are left open."""
    previous: Baseline | None = None
    for commit, snapshot in walked:
        assessment = Assessment(
            head=snapshot,
            baseline=previous if previous and previous.found.commit == commit.parent else None,
            changed=commit.changed,
            match=match_exactly,
            known_renames=commit.renames,
        )
        yield commit, snapshot, None if commit.parent in stored else assessment.figures()
        previous = Baseline(snapshot, Base(commit.id, commit.id, 0))


def scanned_history(walked: Iterable[tuple[Commit, Snapshot]], max_commits: int) -> BranchHistory:
    """The newest `max_commits`, or all. Walk one commit more, so that a deleted file's units are known."""
    commits, newest = [], None
    for commit, newest, figures in with_figures(walked):  # noqa: B007
        assert figures is not None
        commits.append((commit, figures))
    assert newest is not None
    recent = commits[::-1][: max_commits or None]
    return BranchHistory(recent[0][0].branch, recent, newest.units_by_file, warnings=newest.warnings)
