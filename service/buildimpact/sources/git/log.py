"""First-parent history, through plumbing commands, which no user's configuration alters."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from buildimpact.errors import InputError
from buildimpact.sources.git.changes import diff, parents
from buildimpact.sources.git.objects import answers
from buildimpact.sources.git.repository import Repository, fields_of

ABSENT_MODE = "000000"

_RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--relative", "--ignore-submodules=none")


class Logged(NamedTuple):
    id: str
    parent: str | None
    # A shallow clone ends here: the parent is named, but not held.
    boundary: bool
    subject: str
    committed_at: datetime | None


class FileChange(NamedTuple):
    """A path's mode and object after a commit."""

    path: str
    mode: str
    blob: str
    renamed_from: str | None = None
    added: bool = False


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
        commit, shown, seconds, subject = fields[start : start + 4]
        parent = next(iter(shown.split() or parents(repository, commit)), None)
        log.append(Logged(commit, parent, bool(parent and not shown), subject, _moment(seconds)))
    return log[::-1]


def commit_changes(
    repository: Repository, log: Sequence[Logged], *, renames: bool = True
) -> list[list[FileChange]]:
    """What each commit changed against its first parent. A root or a boundary adds every file."""
    pairs = [each.id if each.boundary or not each.parent else f"{each.id} {each.parent}" for each in log]
    # Finding renames reads the files, which a partial clone would have to fetch.
    arguments = (
        "diff-tree",
        "--stdin",
        "--always",
        "--root",
        "-M" if renames else "--no-renames",
        *_RAW_DIFF,
    )
    with answers(repository, arguments, pairs) as stream:
        fields = iter(fields_of(stream.read()))
    changes: list[list[FileChange]] = []
    for field in fields:
        if field.startswith(":"):
            changes[-1].extend(_changes(field, fields))
        else:
            changes.append([])
    return changes


def renames_in(changes: Sequence[FileChange]) -> dict[str, str]:
    """Old path to new."""
    return {change.renamed_from: change.path for change in changes if change.renamed_from}


def _changes(record: str, fields: Iterator[str]) -> list[FileChange]:
    """A record is `:old-mode new-mode old-id new-id status`; one path follows it, or two for a rename."""
    _, mode, _, blob, status = record.split(" ")
    path = next(fields)
    if status.startswith("R"):
        return [FileChange(path, ABSENT_MODE, ""), FileChange(next(fields), mode, blob, path)]
    return [FileChange(path, mode, blob, added=status == "A")]


def _moment(seconds: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=int(seconds))
    except (ValueError, OverflowError):
        return None


class Edit(NamedTuple):
    """A file's latest change."""

    # When it was written, since 1970. None: it is not committed.
    seconds: int | None
    added: bool = False
    deleted: bool = False
    # A shallow clone's oldest commit lists every file, though most are older.
    at_the_latest: bool = False


def latest_edits(repository: Repository, max_commits: int) -> dict[str, Edit]:
    """The tracked files that changed in the working tree or the newest commits, the latest first."""
    if not (head := repository.resolve("HEAD")):
        return {}
    edits = {
        path: Edit(None, deleted=not (repository.folder / path).exists())
        for path in diff(repository, head).paths
    }
    # A rebase renews the committer's date without touching the files, so the author's is the safer one.
    listed = repository.run("rev-list", "--no-merges", "--format=%H %at %P", f"-{max_commits}", head, "--")
    commits = [line.split() for line in listed.decode().splitlines()[1::2]]
    log = [Logged(commit, next(iter(shown), None), False, "", None) for commit, _, *shown in commits]
    for (commit, seconds, *shown), changes in zip(
        commits, commit_changes(repository, log, renames=False), strict=True
    ):
        # The first commit may record files of any age.
        when = int(seconds) if shown or parents(repository, commit) else 0
        for change in changes:
            edit = Edit(when, change.added and bool(shown), change.mode == ABSENT_MODE, not shown)
            edits.setdefault(change.path, edit)
    return edits
