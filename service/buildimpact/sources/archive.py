"""Tar and zip archives. Members go into one scratch file by offset, never to a path of their own."""

import contextlib
import lzma
import posixpath
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, cast

from buildimpact.errors import InputError, LimitError, past_limit
from buildimpact.settings import Limits
from buildimpact.sources.member_counts import (
    UNIT_RECORD_ENDINGS,
    Counts,
    count_tar_members,
    count_zip_members,
)
from buildimpact.sources.source import RESOURCE_FORK, SKIPPED_FOLDERS, Member

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED_MAGIC = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\x00")
ARCHIVE_ENDINGS = (".tar", ".tgz", ".txz", ".tbz2", ".gz", ".xz", ".bz2", ".zip", ".zst", ".7z")
# No reader opens these, and they are most of a build folder or a documentation site. Their names are kept.
_UNREAD_ENDINGS = (".o", ".obj", ".a", ".lib", ".so", ".dll", ".exe", ".pdb", ".gch", ".pch", ".png", ".pdf")
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    ValueError,
)
_UTF8_NAME_FLAG = 0x800
_MOST_HEADER_BYTES = 1 << 20
_MOST_PADDING_BYTES = 1 << 20
_MOST_PREFIX_HEADER_BYTES = 64 << 10
# After each this many members of a tar, their density gives a guess at how many are to come.
_SAMPLE_MEMBERS = 2000

# A name, a size, a time and the content. For content, a hard link has the name of the member that holds it.
_Entry = tuple[str, int, int, IO[bytes] | str | None]


def is_archive(name: str, stream: IO[bytes]) -> bool:
    head = stream.read(262)
    stream.seek(0)
    by_content = head.startswith(_ZIP_MAGIC + _COMPRESSED_MAGIC) or head[257:] == b"ustar"
    return by_content or name.lower().endswith(ARCHIVE_ENDINGS)


class Unpacker(contextlib.AbstractContextManager["Unpacker"]):
    """Holds the members of any number of archives, which share one allowance under the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._scratch = tempfile.SpooledTemporaryFile(max_size=8 << 20)  # noqa: SIM115
        self._members = 0
        self._unit_records = 0
        self._unpacked_bytes = 0

    def __exit__(self, *_exception: object) -> None:
        self._scratch.close()

    def unpack(self, label: str, stream: IO[bytes]) -> dict[str, Member]:
        head = stream.read(4)
        zipped = head in _ZIP_MAGIC
        stream.seek(0)
        members: dict[str, Member] = {}
        sizes: dict[str, int] = {}
        try:
            if zipped:
                self._expect(label, count_zip_members(stream, self._limits.members))
            entries = _zip_entries(stream) if zipped else self._tar_entries(label, stream)
            for stored_name, size, packed_ns, content in entries:
                name = member_name(stored_name)
                sizes[name] = sizes.get(content, 0) if isinstance(content, str) else size
                self._charge(label, stored_name, sizes[name])
                if not content or _is_clutter(name):
                    continue
                if isinstance(content, str):
                    if content in members:
                        members[name] = Member(f"{label}:{name}", members[content].load)
                else:
                    start, length = self._keep(None if _is_unread(name, size) else content)
                    members[name] = Member(
                        f"{label}:{name}", partial(self._read, start, length), None, packed_ns
                    )
        except (*_DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (None, 22):
                raise
            said = str(error).partition("\n")[0].rstrip(":")
            cause = (said or "it ends early") if head else "it is empty"
            raise InputError(
                f"{label}: not a readable tar or zip archive ({cause})",
                hint="It may be cut off or damaged. Pack it again as zip, tar, tar.gz, tar.bz2 or tar.xz.",
            ) from error
        # A reproducible archive gives all its members one time, which says nothing of them.
        if len({member.packed_ns for member in members.values()} - {0}) == 1:
            return {name: Member(member.label, member.load) for name, member in members.items()}
        return members

    def _tar_entries(self, label: str, stream: IO[bytes]) -> Iterator[_Entry]:
        packed_bytes, sampled_at, counted = stream.seek(0, 2), stream.seek(0), False
        with tarfile.open(fileobj=stream, errors="replace", tarinfo=_TarEntry) as archive:
            unpacked = cast(IO[bytes], archive.fileobj)
            for number, entry in enumerate(archive, 1):
                content = archive.extractfile(entry) if entry.isfile() else None
                held = member_name(entry.linkname) if entry.islnk() else content
                yield entry.name, entry.size, _packed_ns(entry.mtime), held
                if counted or number % _SAMPLE_MEMBERS:
                    continue
                # Counting decompresses the rest once more, so it is done only if the limit seems near.
                sample_bytes, sampled_at = stream.tell() - sampled_at, stream.tell()
                guess = _SAMPLE_MEMBERS * (packed_bytes - sampled_at) / max(sample_bytes, 1)
                room = Counts(
                    self._limits.members - self._members, self._limits.unit_records - self._unit_records
                )
                records = guess * self._unit_records / self._members
                near = guess > room.members / 4 or records > room.unit_records / 4
                if counted := near or not sample_bytes:
                    unpacked.seek(archive.offset)
                    self._expect(label, count_tar_members(unpacked, room, self._limits.unpacked_bytes))
            _check_tar_end(unpacked, archive.offset)

    def _expect(self, label: str, more: Counts) -> None:
        self._enforce(label, "members", self._members + more.members, "members")
        if self._unit_records + more.unit_records > self._limits.unit_records:
            raise past_limit(label, self._limits.units, "units", "units")

    def _charge(self, label: str, name: str, size: int) -> None:
        self._members += 1
        self._unit_records += name.encode(errors="replace").endswith(UNIT_RECORD_ENDINGS)
        self._unpacked_bytes += size
        self._expect(label, Counts())
        self._enforce(label, "unpacked_bytes", self._unpacked_bytes, "bytes when unpacked")
        self._enforce(label, "path_length", len(name), "characters in a member's name")

    def _enforce(self, label: str, setting: str, used: int, what: str) -> None:
        if used > (limit := getattr(self._limits, setting)):
            raise LimitError(
                f"{label}: more than {limit:,} {what}",
                hint=f"Pack only the records, or raise limits.{setting} in the settings.",
            )

    def _keep(self, content: IO[bytes] | None) -> tuple[int, int]:
        start = self._scratch.seek(0, 2)
        while content and (chunk := content.read(1 << 20)):
            self._scratch.write(chunk)
        return start, self._scratch.tell() - start

    def _read(self, start: int, length: int) -> bytes:
        self._scratch.seek(start)
        return self._scratch.read(length)


def member_name(sent: str) -> str:
    """The name of a file from an archive or an upload, normalised. It is never opened as a path."""
    return unicodedata.normalize("NFC", posixpath.normpath(sent.replace("\\", "/"))).lstrip("/")


def _packed_ns(seconds: float) -> int:
    """Most tar formats cut a time off at the second. Take the latest that it may have been."""
    if not 0 < seconds < 1 << 33:
        return 0
    return int(seconds * 10**9) + (10**9 - 1 if seconds == int(seconds) else 0)


def _is_unread(name: str, size: int) -> bool:
    """Xcode's prefix header is a small `.pch` of text, whose includes count."""
    return name.endswith(_UNREAD_ENDINGS) and not (
        name.endswith(".pch") and size <= _MOST_PREFIX_HEADER_BYTES
    )


def _is_clutter(name: str) -> bool:
    return any(part in SKIPPED_FOLDERS or part.startswith(RESOURCE_FORK) for part in name.split("/"))


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile reads a long name or an extended header whole, before any limit of ours is asked."""
        if self.type in b"LKxgX" and self.size > _MOST_HEADER_BYTES:
            raise LimitError(
                f"a tar member's name or header has more than {_MOST_HEADER_BYTES:,} bytes",
                hint="Pack the archive again.",
            )
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def _check_tar_end(content: IO[bytes], offset: int) -> None:
    """tarfile takes a cut between two members for the end. A whole archive closes with a zero block."""
    content.seek(offset)
    if content.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("it ends early")
    # A compressed stream is checked against its checksum only at its very end, after the padding.
    content.read(_MOST_PADDING_BYTES)


def _zip_entries(stream: IO[bytes]) -> Iterator[_Entry]:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            name = entry.filename
            if not entry.flag_bits & _UTF8_NAME_FLAG:
                # macOS writes UTF-8 names without setting the flag that says so.
                with contextlib.suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            with archive.open(entry) as content:
                # A zip's times are in the packer's own time zone, which it does not name.
                yield name, entry.file_size, 0, None if name.endswith(("/", "\\")) else content
