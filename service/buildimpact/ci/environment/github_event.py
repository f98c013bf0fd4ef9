"""The parts of GitHub's event file that place a commit."""

from datetime import datetime
from pathlib import Path

import msgspec

from buildimpact.errors import InputError


class Repository(msgspec.Struct):
    id: int | None = None
    full_name: str | None = None
    default_branch: str | None = None
    # Seconds since 1970 in a push's event, and text in any other.
    pushed_at: int | str | None = None


class Side(msgspec.Struct):
    sha: str | None = None
    ref: str | None = None
    # Null once a fork has been deleted.
    repo: Repository | msgspec.UnsetType | None = msgspec.UNSET


class Pull(msgspec.Struct):
    number: int | None = None
    title: str | None = None
    commits: int | None = None
    merged: bool | None = None
    head: Side = msgspec.field(default_factory=Side)
    base: Side = msgspec.field(default_factory=Side)


class MergeGroup(msgspec.Struct):
    base_sha: str | None = None


class WorkflowRun(msgspec.Struct):
    """The run whose start or end set this one off."""

    event: str | None = None
    head_sha: str | None = None
    head_branch: str | None = None
    head_repository: Repository | None = None
    created_at: datetime | None = None
    # Those that are open from `head_branch`, into any repository. Empty for a fork's run.
    pull_requests: list[Pull | None] | None = None


class Event(msgspec.Struct):
    before: str | None = None
    forced: bool | None = None
    pull_request: Pull | None = None
    merge_group: MergeGroup | None = None
    workflow_run: WorkflowRun | None = None
    repository: Repository | None = None


def read_event(path: str | None) -> Event:
    try:
        return msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=Event) if path else Event()
    except FileNotFoundError:
        # A container that was given the variables, but not the runner's folder.
        return Event()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path}: cannot read GitHub's event: {error}", hint="Check GITHUB_EVENT_PATH, or unset it."
        ) from error
