"""Find the file behind a path that an input names."""

import os
from functools import cached_property

from buildimpact.graph.paths import is_absolute, suffixes
from buildimpact.sources.source import Member, Source, file_member

_HEAD_BYTES = 16_384


def text_of(member: Member) -> str:
    """Build tools write paths as the bytes that they were given, in no promised encoding."""
    return member.read().decode("utf-8-sig", "replace")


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
    return head.decode("utf-8-sig", "replace")


class NamedFiles:
    """The source's own members; and this disk, but only if `local`."""

    def __init__(self, source: Source, *, local: bool) -> None:
        self._source = source
        self._local = local

    def on_disk(self, path: str) -> Member | None:
        return file_member(path) if self._local and is_absolute(path) and os.path.isfile(path) else None

    def text(self, path: str) -> str | None:
        """The text of the member whose name ends `path`, else of the file on disk."""
        names = (name for ending in suffixes(path) for name in (ending, self._unwrapped.get(ending)))
        member = next((self._source[name] for name in names if name in self._source and name), None)
        member = member or self.on_disk(path)
        return text_of(member) if member else None

    @cached_property
    def _unwrapped(self) -> dict[str, str]:
        """Names without their first folder, which an archive may call anything."""
        return {name.partition("/")[2]: name for name in self._source}
