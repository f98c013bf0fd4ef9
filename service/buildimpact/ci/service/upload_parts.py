"""A commit and its snapshot as the parts of an upload."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from buildimpact.model.history.commit import BranchPush, Commit


def upload_parts(
    commit: Commit, snapshot: bytes, default_branch: str | None
) -> list[tuple[str, bytes | tuple[str, bytes]]]:
    push = commit.pushes[0] if commit.pushes else BranchPush()
    values = {
        "parent": commit.parent,
        "base": commit.base,
        "branch": commit.branch,
        "default_branch": default_branch,
        "pushed_at": _time(push.pushed_at),
        "pull_request": commit.pull_request,
        "subject": commit.subject,
        "committed_at": _time(commit.committed_at),
        "override": commit.override,
        "source_prefix": commit.source_prefix,
    }
    # What may be long goes as a file, since servers hold plain values in memory and cap them.
    files = {
        "ancestors": _ids(commit.ancestors),
        "changed": _paths(commit.changed),
        "renames": _object(commit.renames),
        "parent_ancestors": _ids(commit.parent_ancestors),
        "parent_changed": _paths(commit.parent_changed),
        "parent_renames": _object(commit.parent_renames),
        "discarded": _ids(push.discarded),
        "config": commit.config,
        "submodules": _object(commit.submodules),
    }
    return [
        *((name, _utf8(value)) for name, value in values.items() if value),
        *((name, (name, _utf8(content))) for name, content in files.items() if content is not None),
        ("file", ("snapshot", snapshot)),
    ]


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def _ids(commits: Sequence[str]) -> str | None:
    return "\n".join(commits) or None


def _paths(paths: Sequence[str] | None) -> str | None:
    return None if paths is None else "".join(f"{path}\0" for path in paths)


def _object(entries: Mapping[str, object]) -> str | None:
    return msgspec.json.encode(entries).decode() if entries else None


def _utf8(text: str) -> bytes:
    """Flags and variables may hold bytes that are not UTF-8."""
    return text.encode(errors="replace")
