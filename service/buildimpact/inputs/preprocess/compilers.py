"""Ask one unit's own compiler what it reads."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from buildimpact.inputs.builds.make.syntax import rules
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.files_read import FilesRead
from buildimpact.toolchain.running import NOT_STARTED, Runner

_TARGET = "unit"
# Without -w, -Werror would fail on flags that only a whole compilation uses.
_LIST_FILES = ("-w", "-M", "-MT", _TARGET)
_MSVC_INCLUDE = re.compile(r"^Note: including file: +(.+?)\r?$", re.MULTILINE)
_MSVC_MISSING = re.compile(r"C1083: Cannot open include file: '(.+?)':|'(.+?)' file not found")


def ask_compiler(command: CompileCommand, runner: Runner) -> FilesRead:
    if not os.path.exists(command.source):
        return FilesRead(missing=[command.source])
    return _ask_msvc(command, runner) if command.msvc else _ask_gnu(command, runner)


def absolute_names(names: Iterable[str], directory: str) -> list[str]:
    return [name if name.startswith("/") else _absolute(directory, name) for name in names]


@lru_cache(maxsize=1 << 16)
def _absolute(directory: str, name: str) -> str:
    return os.path.join(directory, name)


def _ask_gnu(command: CompileCommand, runner: Runner) -> FilesRead:
    finished = runner.compile(command, *_LIST_FILES)
    if finished.ok and (names := _prerequisites(finished.stdout)):
        return FilesRead(absolute_names(names, command.directory))
    if finished.status != NOT_STARTED:
        # -MG goes on past a header that is yet to be generated. Not every compiler has it.
        names = _prerequisites(runner.compile(command, *_LIST_FILES, "-MG").stdout)
        paths = dict(zip(names, absolute_names(names, command.directory), strict=True))
        if missing := [name for name, path in paths.items() if not os.path.isfile(path)]:
            return FilesRead([path for name, path in paths.items() if name not in missing], missing)
    return FilesRead(error="the compiler listed no files" if finished.ok else finished.first_error)


def _prerequisites(output: bytes) -> list[str]:
    """With C++ modules, gcc adds rules of its own."""
    text = os.fsdecode(output).replace("\r\n", "\n")
    return next((names for targets, names in rules(text) if _TARGET in targets), [])


def _ask_msvc(command: CompileCommand, runner: Runner) -> FilesRead:
    finished = runner.compile(command, "-nologo", "-w", "-showIncludes", "-EP")
    # cl.exe writes its notes to stderr once stdout holds the preprocessed text, and so does clang-cl.
    names = [command.source, *dict.fromkeys(_MSVC_INCLUDE.findall(finished.stderr))]
    missing = [first or second for first, second in _MSVC_MISSING.findall(finished.stderr)]
    if not finished.ok and not missing:
        return FilesRead(error=finished.first_error)
    # Ninja's own way, to read the notes in any language, needs a prefix that only the build knows.
    if finished.ok and len(names) == 1 and finished.stderr.count("\n") > 1:
        return FilesRead(error="the compiler's notes are not in English: install its English language pack")
    return FilesRead(absolute_names(names, command.directory), missing)
