"""First-parent history, through plumbing commands, which no user's configuration alters."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from buildimpact.errors import InputError
from buildimpact.sources.git import Repository
from buildimpact.sources.git_objects import answers

ABSENT_MODE = "000000"

_RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "-M", "--relative", "--ignore-submodules=none")


class Logged(NamedTuple):
    id: str
    parent: str | None
    # A shallow clone ends here: the parent is named, but not held.
    boundary: bool
    subject: str
    committed_at: datetime | None


class Change(NamedTuple):
    """A path's mode and object after a commit."""

    path: str
    mode: str
    blob: str
    renamed_from: str | None = None


def resolve_commit(repository: Repository, ref: str) -> str:
    if commit := repository.resolve(ref):
        return commit
    raise InputError(
        f"{repository.folder}: {ref} names no commit", hint="Name a branch or commit that this clone holds."
    )


def first_parents(repository: Repository, ref: str = "HEAD", max_commits: int | None = None) -> list[Logged]:
    """The newest `max_commits` commits of the first-parent chain that ends at `ref`, oldest first."""
    listing = repository.run(
        "rev-list",
        "--first-parent",
        "--encoding=UTF-8",
        "--format=%x00%H%x00%P%x00%ct%x00%s%x00",
        f"--max-count={-1 if max_commits is None else max_commits}",
        resolve_commit(repository, ref),
        "--",
    )
    fields = listing.decode(errors="replace").split("\0")
    log = []
    for start in range(1, len(fields) - 1, 5):
        commit, parents, seconds, subject = fields[start : start + 4]
        parent = parents.partition(" ")[0] or _hidden_parent(repository, commit)
        log.append(Logged(commit, parent, bool(parent and not parents), subject, _moment(seconds)))
    return log[::-1]


def commit_changes(repository: Repository, log: Sequence[Logged]) -> list[list[Change]]:
    """What each commit changed against its first parent. A root or a boundary adds every file."""
    pairs = [each.id if each.boundary or not each.parent else f"{each.id} {each.parent}" for each in log]
    with answers(repository, ("diff-tree", "--stdin", "--always", "--root", *_RAW_DIFF), pairs) as stream:
        fields = _fields(stream.read())
    changes: list[list[Change]] = []
    for field in fields:
        if field.startswith(":"):
            changes[-1].extend(_changes(field, fields))
        else:
            changes.append([])
    return changes


def renames_since(repository: Repository, commit: str) -> dict[str, str]:
    """Each renamed file's path at `commit`, by its path in the working tree."""
    fields = _fields(repository.run("diff-index", *_RAW_DIFF, commit, "--"))
    changes = [change for field in fields for change in _changes(field, fields)]
    return {change.path: change.renamed_from for change in changes if change.renamed_from}


def _fields(output: bytes) -> Iterator[str]:
    return iter(output.decode(errors="replace").split("\0")[:-1])


def _changes(record: str, fields: Iterator[str]) -> list[Change]:
    """A record is `:old-mode new-mode old-id new-id status`; one path follows it, or two for a rename."""
    _, mode, _, blob, status = record.split(" ")
    path = next(fields)
    if status.startswith("R"):
        return [Change(path, ABSENT_MODE, ""), Change(next(fields), mode, blob, path)]
    return [Change(path, mode, blob)]


def _hidden_parent(repository: Repository, commit: str) -> str | None:
    """Git shows a shallow clone's oldest commit as a root. The object itself still names its parent."""
    second_line = repository.run("cat-file", "commit", commit).split(b"\n", 2)[1]
    return second_line.removeprefix(b"parent ").decode() if second_line.startswith(b"parent ") else None


def _moment(seconds: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=int(seconds))
    except (ValueError, OverflowError):
        return None
