"""Answers of earlier runs, in the user's cache folder, one file for each build folder.

An answer holds while its command and compiler are the same, every file that it names has the same content,
and no file has come or gone that an include of the unit could find. Commands are kept only as hashes.
"""

import hashlib
import os
import shutil
import tempfile
import time
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import platformdirs

from buildimpact.inputs.include_probes import probed_names
from buildimpact.inputs.preprocess.namesakes import components, namesakes, search_folders
from buildimpact.model.snapshot import ANY_NAME
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.files_read import FilesRead

_VERSION = 1
# File times advance in ticks, so a file written just after a run began may seem a little older.
_TICK_NS = 20_000_000
_UNUSED_SECONDS = 30 * 24 * 3600
_VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "OBJC_INCLUDE_PATH", "INCLUDE", "SDKROOT"),
    *("CL", "_CL_", "CCC_OVERRIDE_OPTIONS", "GCC_EXEC_PREFIX", "NIX_CFLAGS_COMPILE", "DEVELOPER_DIR"),
)


class _File(msgspec.Struct, array_like=True, gc=False):
    path: str
    # Size, times and inode. While these stay, the file is not opened. A fresh checkout changes only these.
    stamp: tuple[int, ...]
    digest: bytes
    probes: tuple[str, ...]


class _Unit(msgspec.Struct, array_like=True, gc=False):
    # Positions in `_Stored.files`, as 32-bit numbers.
    files: bytes
    missing: tuple[str, ...]


class _Stored(msgspec.Struct):
    files: list[_File] = []
    units: dict[bytes, _Unit] = {}
    search_folders: set[str] = set()
    namesakes: set[str] = set()

    def list_namesakes(self) -> set[str]:
        sought = {name for each in self.files for name in each.probes}
        sought.update(name for unit in self.units.values() for name in unit.missing)
        return namesakes([each.path for each in self.files], sought, self.search_folders)


class AnswerCache:
    """A cache that cannot be read or written only makes runs slower."""

    def __init__(self, build_dir: str, commands: Sequence[CompileCommand]) -> None:
        name = _digest(f"{_VERSION}\0{build_dir}".encode(errors="replace")).hex()
        self._path = platformdirs.user_cache_path("buildimpact") / "preprocess" / name
        self._started_ns = time.time_ns() - _TICK_NS
        self._keys = _keys(commands)
        # What is on disk now, for the files that have been looked at.
        self._files: dict[str, _File | None] = {}
        self._unchanged = False
        try:
            self._stored = msgspec.msgpack.decode(self._path.read_bytes(), type=_Stored)
            self._path.touch()
        except (OSError, ValueError):
            self._stored = _Stored()

    def valid_answers(self) -> dict[CompileCommand, FilesRead]:
        stored = self._stored
        # The names of the files and folders that came or went.
        moved = {os.path.basename(path).lower() for path in stored.namesakes ^ stored.list_namesakes()}
        outdated = set()
        for position, known in enumerate(stored.files):
            now = self._files[known.path] = _examined(known.path, known)
            if not now or now.digest != known.digest or _names_any((known.path, *known.probes), moved):
                outdated.add(position)
        paths = [each.path for each in stored.files]
        answers = {}
        for command, key in self._keys.items():
            if unit := stored.units.get(key):
                positions = array("I", unit.files)
                if outdated.isdisjoint(positions) and not _names_any(unit.missing, moved):
                    answers[command] = FilesRead([paths[at] for at in positions], unit.missing)
        same_files = all(self._files[known.path] is known for known in stored.files)
        self._unchanged = same_files and not moved and len(answers) == len(self._keys)
        return answers

    def save(self, answers: Mapping[CompileCommand, FilesRead]) -> None:
        if self._unchanged:
            return
        answers = {command: read for command, read in answers.items() if read.files}
        read_files = set[str]().union(*(read.files for read in answers.values()))
        files = list(filter(None, map(self._settled, read_files)))
        positions = {each.path: position for position, each in enumerate(files)}
        stored = _Stored(files, search_folders=search_folders(answers, map(os.environ.get, _VARIABLES[:5])))
        for command, read in answers.items():
            # A unit that reads a file which is not settled is asked again next time.
            with suppress(KeyError):
                listed = array("I", map(positions.__getitem__, read.files))
                stored.units[self._keys[command]] = _Unit(listed.tobytes(), tuple(read.missing))
        stored.namesakes = {
            path for path in stored.list_namesakes() if path in self._stored.namesakes or self._is_older(path)
        }
        with suppress(OSError, UnicodeError):
            _write(self._path, msgspec.msgpack.encode(stored))

    def _settled(self, path: str) -> _File | None:
        """The file as the compiler saw it, unless it may have been written meanwhile, or probes any name."""
        if path not in self._files:
            examined = _examined(path, None)
            self._files[path] = examined if self._is_older(path) else None
        found = self._files[path]
        return found if found and ANY_NAME not in found.probes else None

    def _is_older(self, path: str) -> bool:
        """Whether it was there before this run began."""
        try:
            status = os.lstat(path)
        except OSError:
            return False
        return os.path.isdir(path) or max(status.st_mtime_ns, status.st_ctime_ns) < self._started_ns


def _names_any(paths: Iterable[str], names: Collection[str]) -> bool:
    return bool(names) and not components(paths).isdisjoint(names)


def _examined(path: str, known: _File | None) -> _File | None:
    try:
        status = os.stat(path)
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        if known and known.stamp == stamp:
            return known
        data = Path(path).read_bytes()
    except OSError:
        return None
    # A link that leads to another folder changes where the file's own includes are found.
    target = os.fsencode(os.readlink(path)) if os.path.islink(path) else b""
    return _File(path, stamp, _digest(target + data), probed_names(data))


def _keys(commands: Iterable[CompileCommand]) -> dict[CompileCommand, bytes]:
    variables = [os.environ.get(name) for name in _VARIABLES]

    @cache
    def compiler_identity(name: str) -> object:
        found = shutil.which(name)
        return found and (os.path.realpath(found), os.path.getsize(found), int(os.path.getmtime(found)))

    @cache
    def shared(directory: str, flags: tuple[str, ...], environment: object) -> bytes:
        compiler = os.path.join(directory, flags[0]) if os.path.dirname(flags[0]) else flags[0]
        return _digest(
            ascii((directory, flags, environment, variables, compiler_identity(compiler))).encode()
        )

    return {
        each: _digest(shared(each.directory, each.flags, each.environment) + os.fsencode(each.source))
        for each in commands
    }


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _write(path: Path, data: bytes) -> None:
    """Runs may overlap, so the file is replaced whole. Those of long unused build folders are removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
        stream.write(data)
    os.replace(stream.name, path)
    for other in path.parent.iterdir():
        if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            other.unlink()
