"""The fields of an upload. Each may come as a value or as a file."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import IO, Any

import msgspec

from buildimpact.errors import InputError, LimitError
from buildimpact.inputs.changed_list import parse_changed
from buildimpact.inputs.named_files import check_lengths
from buildimpact.model.history.commit import BranchPush, Commit, Submodule
from buildimpact.model.history.names import checked_commit
from buildimpact.repo_config import parse_config
from buildimpact.settings import Limits
from buildimpact.web.api.multipart import Part
from buildimpact.web.api.queries import UploadQuery
from buildimpact.workflows.stored.upload import Upload

# Git's raw form adds a zone. Eight digits are ISO 8601's short date.
_EPOCH_SECONDS = re.compile(r"(?!\d{8}$)\d+(?: [+-]\d{4})?")


@dataclass(frozen=True)
class _Field:
    meaning: str
    # For all its parts together: a number, or the name of a limit.
    most_bytes: int | str = 1000
    repeatable: bool = False


_FIELDS = {
    "file": _Field("An input file, a tar or zip archive of them, or a saved snapshot.", "upload_bytes", True),
    "parent": _Field("The first parent's full id. Empty or all zeros means none."),
    "base": _Field("The full id of the commit to compare with, if not the parent."),
    "ancestors": _Field(
        "The base's first-parent ancestors, nearest first, separated by spaces.", 1 << 20, True
    ),
    "changed": _Field(
        "Paths changed since the base, separated by lines or NULs. If absent, the change is unknown.",
        "list_bytes",
        True,
    ),
    "renames": _Field("A JSON object from old paths to new ones.", "list_bytes"),
    "parent_ancestors": _Field(
        "As `ancestors`, of the parent, where the base is another commit.", 1 << 20, True
    ),
    "parent_changed": _Field(
        "As `changed`, since the parent, where the base is another commit.", "list_bytes", True
    ),
    "parent_renames": _Field(
        "As `renames`, since the parent, where the base is another commit.", "list_bytes"
    ),
    "branch": _Field("The branch's name."),
    "default_branch": _Field("The repository's default branch, as CI names it."),
    "pushed_at": _Field("When the commit was pushed to the branch. A rerun must give the same time."),
    "discarded": _Field("After a force-push, the full id of the branch's previous tip.", 1 << 20, True),
    "pull_request": _Field("The pull request's number."),
    "subject": _Field("The first line of the commit's message.", 64 << 10),
    "committed_at": _Field("ISO 8601, RFC 2822, or seconds since 1970."),
    "override": _Field("The reason for passing over the budget.", 64 << 10),
    "config": _Field("The repository's .buildimpact.toml.", 1 << 20),
    "units": _Field("What is built: a compile_commands.json, or one source a line.", "upload_bytes"),
    "source_prefix": _Field("The source root's folder in the repository, for links.", "path_length"),
    "submodules": _Field("For links, a JSON object from folders to their `url` and `commit`.", 1 << 20),
    "root": _Field("The source root, as the input spells it.", "path_length"),
    "build_dir": _Field("The build folder, as the input spells it.", "path_length"),
    "include_dir": _Field("A folder in which a scan looks for headers.", 1 << 20, True),
}
# The API's page offers a file chooser for these, as curl takes them with an @.
_USUALLY_FILES = ("changed", "parent_changed", "config", "units")


def form_schema() -> dict[str, Any]:
    # Without an example, the docs page would fill each field with the word "string".
    fields: dict[str, Any] = {
        name: {"type": "string", "description": field.meaning, "examples": [""]}
        for name, field in _FIELDS.items()
    }
    one_file = {"type": "string", "format": "binary"}
    fields |= {name: one_file | {"description": _FIELDS[name].meaning} for name in _USUALLY_FILES}
    fields["file"] = {
        "type": "array",
        "items": one_file,
        "minItems": 1,
        "description": _FIELDS["file"].meaning,
    }
    return {"type": "object", "properties": fields, "required": ["file"], "additionalProperties": False}


def read_upload(
    parts: Sequence[Part], limits: Limits, *, project: str, variant: str, commit: str, replace: bool
) -> Upload:
    form = _Form(parts, limits)
    return Upload(
        project=project,
        variant=variant,
        commit=_commit(form, commit),
        files=form.files(),
        units=form.units(),
        root=form.text("root"),
        build_dir=form.text("build_dir"),
        include_dirs=[line.strip() for line in (form.text("include_dir") or "").splitlines() if line.strip()],
        replace=replace,
        default_branch=form.text("default_branch"),
    )


class _Form:
    def __init__(self, parts: Sequence[Part], limits: Limits) -> None:
        self._limits = limits
        self._parts: dict[str, list[Part]] = defaultdict(list)
        for part in parts:
            self._parts[part.name].append(part)
        for name in self._parts:
            self._check(name)

    def _check(self, name: str) -> None:
        if (field := _FIELDS.get(name)) is None:
            raise InputError(f"an upload has no field {name[:100]!r}", hint=_in_place_of(name[:100]))
        parts = self._parts[name]
        if len(parts) > 1 and not field.repeatable:
            raise InputError(f"{name}: the field is given {len(parts)} times", hint="Give it once.")
        most, advice = field.most_bytes, field.meaning
        if isinstance(most, str):
            most, advice = getattr(self._limits, most), f"Send less, or raise limits.{most} in the settings."
        if sum(part.size_bytes for part in parts) > int(most):
            raise LimitError(f"{name}: more than {most:,} bytes", hint=advice)

    def files(self) -> list[tuple[str, IO[bytes]]]:
        parts = self._parts["file"]
        if not parts:
            raise InputError("the upload has no `file` part", hint="Add one: curl -F file=@maps.tar.gz.")
        for part in parts:
            if part.filename is None and part.size_bytes < 256:
                value = part.content.read()
                part.content.seek(0)
                if re.fullmatch(rb"[\w./~-]+", value):
                    raise InputError(
                        f"file: got the name {value.decode()}, not the file", hint="Use file=@NAME."
                    )
        names = [_path(part.filename or "file", "a file's name", self._limits) for part in parts]
        return [(name, part.content) for name, part in zip(names, parts, strict=True)]

    def units(self) -> bytes | None:
        """An empty value is none, as from an unset variable. An empty file is for the reader to refuse."""
        if not any(part.filename or part.size_bytes for part in self._parts["units"]):
            return None
        return self._parts["units"][0].content.read()

    def texts(self, name: str) -> list[str]:
        # A subject is only shown, and a script that shortens it by bytes may split a character.
        errors = "replace" if name == "subject" else "strict"
        try:
            return [part.content.read().decode("utf-8-sig", errors) for part in self._parts[name]]
        except UnicodeDecodeError as error:
            advice = (
                " If a file's name is not, drop git's -z, and git quotes it."
                if name.endswith("changed")
                else ""
            )
            raise InputError(f"{name}: not UTF-8 text", hint=f"Save it as UTF-8.{advice}") from error

    def text(self, name: str) -> str | None:
        """Trimmed, and None if empty, as from an unset variable. Repeated parts become lines."""
        return _without_nul("\n".join(self.texts(name)), name).strip() or None

    def commit_id(self, name: str) -> str | None:
        """Forges give zeros for the commit before a branch's first push."""
        text = self.text(name)
        return checked_commit(text, name) if text and text.strip("0") else None

    def commit_ids(self, name: str) -> tuple[str, ...]:
        listed = re.findall(r"[^\s,\0]+", "\n".join(self.texts(name)))
        return tuple(checked_commit(each, name) for each in listed)

    def paths(self, name: str) -> tuple[str, ...] | None:
        """None if the field is absent, which is not the same as an empty list."""
        if not (lists := self.texts(name)):
            return None
        paths = (_path(path, name, self._limits) for text in lists for path in parse_changed(text))
        return tuple(dict.fromkeys(paths))

    def renames(self, name: str) -> dict[str, str]:
        try:
            renames = msgspec.json.decode(self.text(name) or "{}", type=dict[str, str])
        except msgspec.DecodeError as error:
            raise InputError(f"{name}: {error}", hint='Send an object such as {"old.h": "new.h"}.') from error
        return {
            _path(old, name, self._limits): _path(new, name, self._limits) for old, new in renames.items()
        }

    def submodules(self) -> dict[str, Submodule]:
        try:
            return msgspec.json.decode(self.text("submodules") or "{}", type=dict[str, Submodule])
        except msgspec.DecodeError as error:
            example = '{"vendor/zlib": {"url": "../zlib.git", "commit": "FULL_ID"}}'
            raise InputError(f"submodules: {error}", hint=f"Send an object such as {example}.") from error

    def moment(self, name: str) -> datetime | None:
        if (text := self.text(name)) is None:
            return None
        parse = _from_epoch if _EPOCH_SECONDS.fullmatch(text) else datetime.fromisoformat
        for attempt in (parse, parsedate_to_datetime):
            with suppress(ValueError, OverflowError, OSError):
                moment = attempt(text)
                return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        raise InputError(
            f"{name}: {text[:80]!r} is not a date and time",
            hint="Send it as `git show -s --format=%cI` does.",
        )


def _in_place_of(name: str) -> str:
    if name in UploadQuery.__struct_fields__:
        return f"It goes in the address: ?{name}=VALUE."
    close = difflib.get_close_matches(name.lower(), _FIELDS, 1)
    return f"Did you mean {close[0]}?" if close else f"Use {', '.join(_FIELDS)}."


def _commit(form: _Form, commit: str) -> Commit:
    parent, base = form.commit_id("parent"), form.commit_id("base")
    if parent == commit:
        raise InputError("parent: a commit cannot be its own parent", hint="Send `git rev-parse HEAD^`.")
    [config] = form.texts("config") or [""]
    parse_config(_without_nul(config, "config"), "config")
    return Commit(
        id=commit,
        parent=parent,
        base=base,
        ancestors=form.commit_ids("ancestors"),
        changed=form.paths("changed"),
        renames=form.renames("renames"),
        parent_ancestors=form.commit_ids("parent_ancestors"),
        parent_changed=form.paths("parent_changed"),
        parent_renames=form.renames("parent_renames"),
        pushes=_pushes(form),
        branch=form.text("branch"),
        pull_request=form.text("pull_request"),
        subject=form.text("subject"),
        committed_at=form.moment("committed_at"),
        config=config or None,
        override=form.text("override"),
        source_prefix=f"{folder}/" if (folder := (form.text("source_prefix") or "").strip("/")) else "",
        submodules=form.submodules(),
    )


def _pushes(form: _Form) -> tuple[BranchPush, ...]:
    pushed_at = form.moment("pushed_at")
    discarded = tuple(each for each in form.commit_ids("discarded") if each.strip("0"))
    if not (pushed_at or discarded):
        return ()
    received_at = None if pushed_at else datetime.now(UTC)
    return (
        BranchPush(
            branch=form.text("branch"), pushed_at=pushed_at, discarded=discarded, received_at=received_at
        ),
    )


def _from_epoch(text: str) -> datetime:
    return datetime.fromtimestamp(int(text.split()[0]), UTC)


def _path(path: str, field: str, limits: Limits) -> str:
    check_lengths([path], limits, field)
    return _without_nul(path, field)


def _without_nul(text: str, field: str) -> str:
    if "\0" in text:
        raise InputError(f"{field}: the text holds a NUL character", hint="Send it as plain UTF-8 text.")
    return text
