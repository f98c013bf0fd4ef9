"""Find the file behind a path that an input names."""

import json
import os
import re
from collections.abc import Iterable

from buildimpact.errors import LimitError, past_limit
from buildimpact.lazy import cached_property
from buildimpact.model.paths import is_absolute, suffixes
from buildimpact.settings import Limits
from buildimpact.sources.source import Member, Source, file_member

_HEAD_BYTES = 16_384
# No system opens a longer one.
_LONGEST_PATH = 4096
# An extension; the empty rule of -MP; or a header of the standard library, which has no extension.
_WHOLE_NAME = re.compile(r"""(?:\.\w+"?|:|(?:c\+\+/(?:v1|[\d.]+)|\\include)[/\\][a-z_]+)$""")


def text_of(member: Member) -> str:
    return _decoded(member.read())


def _decoded(data: bytes) -> str:
    """With `\\n` for any line end. Build tools write paths as they got them, in no promised encoding.

    MSBuild, and a redirection in Windows PowerShell, write UTF-16.
    """
    text = data.decode(json.detect_encoding(data), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def ends_within_name(text: str) -> bool:
    """Whether a list of files is cut off. A missing line end proves nothing: shells strip it."""
    last = text[text.rfind("\n") + 1 :].strip()
    return bool(last) and not last.startswith("#") and not _WHOLE_NAME.search(last[-300:])


def head_of(member: Member) -> str:
    """The start of a file, without reading the rest of one on disk. Empty if it cannot be read."""
    if member.path is None:
        head = member.read()[:_HEAD_BYTES]
    else:
        try:
            with open(member.path, "rb") as stream:
                head = stream.read(_HEAD_BYTES)
        except OSError:
            return ""
    return _decoded(head)


def check_lengths(paths: Iterable[str | None], limits: Limits, where: str) -> None:
    """Finding the root takes time by the square of a path's length, so the limit applies before that."""
    if max(map(len, filter(None, paths)), default=0) > limits.path_length:
        raise LimitError(
            f"{where}: a path has more than {limits.path_length:,} characters",
            hint="Raise limits.path_length in the settings if it is really that long.",
        )


def check_unit_count(count: int, limits: Limits, where: str) -> None:
    """Refuse an input by a quick count of its records, before they are read."""
    if count > limits.unit_records:
        raise past_limit(where, limits.units, "units", "units")


class NamedFiles:
    """The source's own members; and this disk, but only if `local`."""

    def __init__(self, source: Source, *, local: bool) -> None:
        self._source = source
        self._local = local

    def on_disk(self, path: str) -> Member | None:
        return file_member(path) if self._local and is_absolute(path) and os.path.isfile(path) else None

    def text(self, path: str) -> str | None:
        """The text of the member whose name ends `path`, else of the file on disk."""
        if len(path) > _LONGEST_PATH:
            return None
        names = (name for ending in suffixes(path) for name in (ending, self._unwrapped.get(ending)))
        member = next((self._source[name] for name in names if name in self._source and name), None)
        member = member or self.on_disk(path)
        return text_of(member) if member else None

    @cached_property
    def _unwrapped(self) -> dict[str, str]:
        """Names without their first folder, which an archive may call anything."""
        return {name.partition("/")[2]: name for name in self._source}
