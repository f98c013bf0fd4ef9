"""Ask clang-scan-deps, which is several times faster than a compiler, wherever its answer is the same.

That holds only for the scanner that was installed with the unit's own clang: another compiler or version has
other macros and other headers. A unit that the scanner does not answer is left to its compiler.
"""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from buildimpact.inputs.builds.make.syntax import rules
from buildimpact.inputs.layout import INSTALLED
from buildimpact.inputs.preprocess.compilers import absolute_names
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.files_read import FilesRead
from buildimpact.toolchain.running import Runner

_CLANG = re.compile(r"clang(?:\+\+)?(-[\d.]+)?(\.exe)?")
_SCANNED_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".m", ".mm")
# The scanner cannot set variables for one unit. These are only for a compiler cache or its like.
_LAUNCHER_VARIABLES = ("CCACHE_", "SCCACHE_", "BUILDCACHE_", "DISTCC_", "ICECC_")
# These make several compilations of one command, or read files in ways that the scanner does not list.
_UNSCANNED_FLAG = re.compile(r"-fmodule|-fcxx-modules|-arch$|--offload|--cuda|-fopenmp-targets|-trigraphs|@")
# The scanner sees only a file's directives, and older versions drop even some of those.
_UNSEEN = re.compile(rb'pop_macro|_Pragma\s*\(\s*"once')
# Older versions would take a relative path for the file that it named in another unit's folder.
_FILE_MANAGER = "reuse-filemanager"


def ask_scanners(
    commands: Iterable[CompileCommand], runner: Runner
) -> Iterator[tuple[CompileCommand, FilesRead]]:
    by_scanner = defaultdict(list)
    for command in commands:
        has_own_variables = not all(name.startswith(_LAUNCHER_VARIABLES) for name, _ in command.environment)
        if command.source.endswith(_SCANNED_SOURCES) and not has_own_variables and not command.msvc:
            by_scanner[_scanner_for(command.flags)].append(command)
    misleads = cache(_misleads_scanner)
    for scanner, scanned in by_scanner.items():
        for command, files in _scan(scanner, scanned, runner) if scanner else ():
            if not any(map(misleads, files)):
                yield command, FilesRead(files)


@lru_cache(maxsize=1024)
def _scanner_for(flags: tuple[str, ...]) -> str | None:
    compiler = shutil.which(flags[0])
    if not compiler or any(map(_UNSCANNED_FLAG.match, flags)):
        return None
    folder, name = os.path.split(os.path.realpath(compiler))
    if not (match := _CLANG.fullmatch(name)):
        return None
    # Where one folder holds several versions, only a number tells which scanner is this compiler's.
    scanners = [f"clang-scan-deps{match[1] or ''}{match[2] or ''}", f"clang-scan-deps{match[2] or ''}"]
    if os.path.realpath(os.path.join(folder, f"clang{match[2] or ''}")) != os.path.join(folder, name):
        scanners.pop()
    return next(filter(None, (shutil.which(each, path=folder) for each in scanners)), None)


def _scan(
    scanner: str, commands: Sequence[CompileCommand], runner: Runner
) -> Iterator[tuple[CompileCommand, list[str]]]:
    @cache
    def start(compiler: str) -> list[str]:
        """The scanner guesses where the compiler's own headers lie from its path, without following links."""
        path = shutil.which(compiler) or compiler
        folder = os.fsdecode(runner.run([path, "-print-resource-dir"], os.curdir).stdout).strip()
        return [path, "-resource-dir", folder] if folder else [path]

    entries = [
        {
            "directory": command.directory,
            "file": command.source,
            "arguments": [*start(command.compiler), *command.with_flags("-w", "-c", "-o", f"{number}.o")[1:]],
        }
        for number, command in enumerate(commands)
    ]
    with tempfile.TemporaryDirectory(prefix="buildimpact-") as scratch:
        database = Path(scratch, "compile_commands.json")
        database.write_bytes(msgspec.json.encode(entries))
        arguments = [scanner, f"-compilation-database={database}", "-format=make", "-j", str(runner.jobs)]
        if _FILE_MANAGER.encode() in runner.run([scanner, "--help"], scratch).stdout:
            arguments.append(f"-{_FILE_MANAGER}=false")
        for text in _whole_rules(runner.stream(arguments, scratch)):
            for (target, *_), names in rules(text):
                if (number := target.removesuffix(".o")).isdecimal():
                    command = commands[int(number)]
                    yield command, absolute_names(names, command.directory)


def _whole_rules(chunks: Iterable[bytes]) -> Iterator[str]:
    """The output in pieces that end where a rule does. A rule that is cut off is dropped."""
    pending = b""
    for chunk in chunks:
        pending += chunk.replace(b"\r", b"")
        pending = pending.replace(b"\\\n", b" ")
        whole, _, pending = pending.rpartition(b"\n")
        yield os.fsdecode(whole)


def _misleads_scanner(path: str) -> bool:
    """Installed headers restore macros all the time, but not to choose what they include."""
    try:
        return not INSTALLED.match(path) and _UNSEEN.search(Path(path).read_bytes()) is not None
    except OSError:
        return True
