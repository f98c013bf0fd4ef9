"""A build's command lines, in the form in which their results can be compared."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from buildimpact.model.paths import base_name, is_source
from buildimpact.toolchain.compile_command import CompileCommand

_PCH_ENDING = re.compile(r"\.[gp]ch$")
# These hide warnings or restyle them, stamp the code with times and checksums, or read a stored result.
_DROPPED = re.compile(
    r"-w|-Werror(?:=.*)?|-pedantic-errors|-fdiagnostics-(?:color|format|urls).*|-f(?:no-)?color-diagnostics"
    r"|-fmessage-length=.*|-?-coverage|-ftest-coverage|-fcoverage-mapping|-fprofile-.*|-fcs-profile-.*"
    r"|-Winvalid-pch|-fpch-.*|-emit-pch|-emit-llvm|-fwhole-program-vtables|-fvirtual-function-elimination"
    r"|-fsanitize=cfi.*|-flto.*|-fembed-bitcode.*|-frecord-(?:gcc-switches|command-line)"
)
_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter", "-F", "--include-directory=")
_FORCING_FLAGS = ("-include", "-imacros", "--include=")
_PATH_FLAG = re.compile(f"({'|'.join((*_FOLDER_FLAGS, *_FORCING_FLAGS))})(.*)", re.DOTALL)
_CLANG_PASSED = frozenset({"-include", "-include-pch", "-emit-pch"})


def makes_pch(command: CompileCommand) -> bool:
    return bool(_PCH_ENDING.search(command.output or "")) or any(
        flag.endswith(("c-header", "c++-header")) for flag in command.flags
    )


def is_assembler(command: CompileCommand) -> bool:
    return command.source.lower().endswith((".s", ".sx", ".asm"))


def precompiled_headers(commands: Sequence[CompileCommand]) -> dict[str, str | None]:
    """The names of the headers that a build precompiles, each with its path unless a source includes it."""
    return {
        _PCH_ENDING.sub("", base_name(each.output or "")): None if is_source(each.source) else each.source
        for each in commands
        if makes_pch(each)
    }


def comparable(
    command: CompileCommand, precompiled: Mapping[str, str | None], *, with_pch: bool = True
) -> CompileCommand:
    """The command reads a precompiled header as text, or, without `with_pch`, not at all."""
    flags: list[str] = []
    remaining = _unwrapped(command.flags)
    for flag in remaining:
        if flag in ("-include", "-include-pch"):
            name = _PCH_ENDING.sub("", next(remaining, ""))
            header = precompiled.get(base_name(name)) or name
            if with_pch or base_name(name) not in precompiled:
                flags += [] if header in flags else ["-include", header]
        elif flag == "-Xclang":
            flags += [flag, next(remaining, "")]
        elif not _DROPPED.fullmatch(flag):
            flags.append(flag)
    return replace(command, flags=tuple(flags))


def _unwrapped(flags: Sequence[str]) -> Iterator[str]:
    """CMake spells clang's `-include x` as `-Xclang -include -Xclang x`."""
    for at, flag in enumerate(flags):
        around = {*flags[at + 1 : at + 2], *({flags[at - 1]} - {"-emit-pch"})}
        if flag != "-Xclang" or _CLANG_PASSED.isdisjoint(around):
            yield flag


def _words(command: CompileCommand) -> Iterator[tuple[str, str | None]]:
    """Each flag, with the path that it names, if it names one."""
    remaining = iter(command.flags)
    for flag in remaining:
        match = _PATH_FLAG.fullmatch(flag)
        yield (match[1], match[2] or next(remaining, "")) if match and flag != "-I-" else (flag, None)


def search_folders(command: CompileCommand) -> frozenset[str]:
    paths = (path for flag, path in _words(command) if path and flag in _FOLDER_FLAGS)
    return frozenset(os.path.realpath(os.path.join(command.directory, path)) for path in paths)


def relocated(command: CompileCommand, move: Callable[[str], str]) -> CompileCommand:
    """The command with `move` applied to its folder, its source, and each absolute path that it searches."""
    flags: list[str] = []
    for flag, path in _words(command):
        if path is None:
            flags.append(flag)
        else:
            path = move(path) if os.path.isabs(path) else path
            flags += [flag + path] if flag.endswith("=") else [flag, path]
    # A compiler that is named by a relative path is found from the real folder.
    flags[0] = os.path.join(command.directory, flags[0]) if "/" in flags[0] else flags[0]
    return replace(
        command, directory=move(command.directory), flags=tuple(flags), source=move(command.source)
    )
