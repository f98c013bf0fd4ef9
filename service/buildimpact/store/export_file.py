"""The export file: a marker, a format version, then one zstd frame of length-prefixed MessagePack records."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from buildimpact.errors import InputError
from buildimpact.model.codec.difference import Difference
from buildimpact.model.codec.framing import (
    FORMAT_VERSION,
    DamagedError,
    NewerFormatError,
    check_version,
    compression_options,
    zstd,
)
from buildimpact.store.jobs import Job
from buildimpact.store.tokens import Token

MAGIC = b"\x89BIDUMP\n"

_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 20


class ProjectRecord(msgspec.Struct, frozen=True, tag="project"):
    name: str
    default_branch: str | None
    repository_url: str | None
    public: bool
    ci_default_branch: str | None = None


class VariantRecord(msgspec.Struct, frozen=True, tag="variant"):
    """The commits that follow belong to this variant, in their order of arrival."""

    project: str
    name: str
    last_received_at: datetime


class CommitRecord(msgspec.Struct, frozen=True, tag="commit"):
    # JSON, as in the database.
    commit: bytes
    received_at: datetime
    # Against the variant's previous record.
    graph: Difference
    seconds: dict[str, float]
    # Opaque, so that an import can drop figures whose shape it does not know.
    figures: bytes | None


class TokenRecord(msgspec.Struct, frozen=True, tag="token"):
    token: Token
    digest: str


class JobRecord(msgspec.Struct, frozen=True, tag="job"):
    job: Job
    payload: bytes


class _End(msgspec.Struct, frozen=True, tag="end"):
    pass


Record = ProjectRecord | VariantRecord | CommitRecord | TokenRecord | JobRecord


def write_records(path: Path, records: Iterable[Record]) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        # Renaming would put a file in the place of a device, a pipe or a link.
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise InputError(f"{path}: an export cannot go to a pipe or a device", hint="Name a file.")
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".buildimpact-") as folder:
            draft = Path(folder, "export")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(MAGIC + bytes([FORMAT_VERSION]))
                with zstd.ZstdFile(file, "w", options=compression_options()) as stream:
                    for record in records:
                        stream.write(_framed(record))
                    stream.write(_framed(_End()))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write the export: {error.strerror}", hint="Choose a writable folder with room."
        ) from error


def _framed(record: Record | _End) -> bytes:
    data = msgspec.msgpack.encode(record)
    return len(data).to_bytes(_LENGTH_BYTES, "little") + data


def read_records(path: Path) -> Iterator[Record]:
    """Raises InputError before the first record if the checksum at the file's end does not hold."""
    decoder = msgspec.msgpack.Decoder(Record | _End)
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamagedError("it does not start as one")
            check_version(file.read(1))
            with zstd.ZstdFile(file) as stream:
                size = sum(map(len, iter(lambda: stream.read(_CHUNK_BYTES), b"")))
            file.seek(len(MAGIC) + 1)
            with zstd.ZstdFile(file) as stream:
                while True:
                    length = int.from_bytes(stream.read(_LENGTH_BYTES), "little")
                    if isinstance(record := decoder.decode(stream.read(min(length, size))), _End):
                        break
                    yield record
                if stream.read(1):
                    raise DamagedError("other data follows its end")
    except NewerFormatError as error:
        raise InputError(
            f"{path}: a newer release of buildimpact wrote this export: {error}", hint="Upgrade buildimpact."
        ) from error
    except (ValueError, EOFError, zstd.ZstdError, msgspec.DecodeError) as error:
        raise damaged(path, "it is cut off" if isinstance(error, EOFError) else error) from error
    except OSError as error:
        raise InputError(
            f"{path}: cannot read the export: {error.strerror}",
            hint="Name a file from `buildimpact db export`.",
        ) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path}: not a whole buildimpact export: {cause}",
        hint="Nothing was imported. Copy the file again, or make a new one with `buildimpact db export`.",
    )
