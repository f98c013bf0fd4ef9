"""Everything that a user handed over, as one set of named files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from buildimpact.errors import InputError

SKIPPED_FOLDERS = (".git", "__MACOSX")
# macOS adds a resource fork beside every file, under the same ending and with this before its name.
RESOURCE_FORK = "._"
# UTF-16 without a byte-order mark is valid UTF-8. No list of names has a lone dot or line end between NULs.
_WIDE_CHARACTER = re.compile(r"\0[.=\r\n]\0")


@dataclass(frozen=True, slots=True)
class Member:
    """One file of the input."""

    # What to call it in a message, such as `maps.zip:html/a.map`.
    label: str
    load: Callable[[], bytes]
    # Where it lies on this disk. None for archives and uploads, which must never lead a reader to the disk.
    path: str | None = None
    # An archive's time for it, in nanoseconds since 1970. 0: unknown.
    packed_ns: int = 0

    def modified_ns(self) -> int:
        return modified_ns(self.path) if self.path else self.packed_ns

    def read(self) -> bytes:
        try:
            return self.load()
        except OSError as error:
            raise InputError(
                f"{self.label}: {error.strerror or error}", hint="Check that the file exists and is readable."
            ) from error

    def text(self) -> str:
        try:
            text = self.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise _not_utf8(self.label) from error
        refuse_utf16(text, self.label)
        return text


def refuse_utf16(text: str, label: str) -> None:
    if _WIDE_CHARACTER.search(text):
        raise _not_utf8(label)


def _not_utf8(label: str) -> InputError:
    return InputError(f"{label}: not UTF-8 text; it may be UTF-16", hint="Save it as UTF-8.")


# Files by name: relative, with `/`, and side by side when they were so on disk or in an archive.
Source = Mapping[str, Member]


def modified_ns(path: str) -> int:
    """0 if there is no such file."""
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0


def file_member(path: str) -> Member:
    return Member(path, lambda: Path(path).read_bytes(), path)


def bytes_member(label: str, data: bytes) -> Member:
    return Member(label, lambda: data)


def walk_folder(folder: Path) -> Iterator[tuple[str, Member]]:
    """Every file below `folder`, in a stable order. Links to folders are not followed."""
    pending = [(str(folder), "")]
    while pending:
        location, prefix = pending.pop()
        try:
            with os.scandir(location) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(f"{location}: {error.strerror}", hint="Make the folder readable.") from error
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in SKIPPED_FOLDERS:
                    pending.append((entry.path, f"{prefix}{entry.name}/"))
            elif entry.is_file() and not entry.name.startswith(RESOURCE_FORK):
                yield prefix + entry.name, file_member(entry.path)
