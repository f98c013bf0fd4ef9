"""Join the files, folders and archives of one command or upload into one source."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from buildimpact.errors import InputError
from buildimpact.settings import Limits
from buildimpact.sources.archive import Unpacker, is_archive, member_name
from buildimpact.sources.source import Member, Source, bytes_member, file_member, walk_folder


@contextmanager
def open_paths(paths: Sequence[Path], limits: Limits) -> Iterator[Source]:
    with Unpacker(limits) as unpacker:
        source = _join([_open_path(path, unpacker) for path in paths])
        if paths and not source:
            raise InputError(
                f"{', '.join(map(str, paths))}: holds no files",
                hint="Check the path. A link to a folder is followed only if it is given itself.",
            )
        yield source


@contextmanager
def open_uploads(parts: Sequence[tuple[str, IO[bytes]]], limits: Limits) -> Iterator[Source]:
    """`parts` are file names with seekable streams."""
    with Unpacker(limits) as unpacker:
        yield _join([_open_stream(name, stream, unpacker) for name, stream in parts])


def _open_path(path: Path, unpacker: Unpacker) -> Mapping[str, Member]:
    if path.is_dir():
        return dict(walk_folder(path))
    try:
        with path.open("rb") as stream:
            if not stream.seekable():
                return _open_stream(str(path), io.BytesIO(stream.read()), unpacker)
            if is_archive(path.name, stream):
                return unpacker.unpack(str(path), stream)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", hint="Give a file, a folder or an archive.") from error
    return {path.name: file_member(str(path))}


def _open_stream(label: str, stream: IO[bytes], unpacker: Unpacker) -> Mapping[str, Member]:
    if is_archive(label, stream):
        return unpacker.unpack(label, stream)
    return {member_name(label): bytes_member(label, stream.read())}


def _join(inputs: Sequence[Mapping[str, Member]]) -> Source:
    """Inputs lie side by side. One that repeats a name goes into a numbered folder of its own."""
    joined: dict[str, Member] = {}
    for number, members in enumerate(inputs, 1):
        prefix = "" if joined.keys().isdisjoint(members) else f"({number})/"
        joined.update((prefix + name, member) for name, member in members.items())
    return joined
