"""A build's command lines, in the form in which their results can be compared."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from buildimpact.model.paths import base_name, common_folder, is_source, joined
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


def pch_makers(commands: Sequence[CompileCommand]) -> list[CompileCommand]:
    return [each for each in commands if each.output and makes_pch(each)]


def _maker_of(name: str, command: CompileCommand, makers: Sequence[CompileCommand]) -> CompileCommand | None:
    """The command that precompiles a forced include. Targets may each have one of the same name."""
    wanted = _PCH_ENDING.sub("", base_name(name))
    fitting = [each for each in makers if _PCH_ENDING.sub("", base_name(each.output or "")) == wanted]
    beside = joined(command.directory, name) if "/" in name else command.output or ""
    return max(fitting, key=lambda each: len(common_folder([each.output or "", beside])), default=None)


def comparable(
    command: CompileCommand, makers: Sequence[CompileCommand], *, with_pch: bool = True
) -> tuple[CompileCommand, CompileCommand | None]:
    """The command, and the one that makes its precompiled header.

    The first reads that header as text, or, without `with_pch`, not at all.
    """
    flags: list[str] = []
    used = None
    remaining = _unwrapped(command.flags)
    for flag in remaining:
        if flag in ("-include", "-include-pch"):
            name = next(remaining, "")
            maker = _maker_of(name, command, makers)
            if maker is None and flag == "-include":
                flags += [flag, name]
            elif with_pch and used is None:
                header = (
                    _PCH_ENDING.sub("", name) if maker is None or is_source(maker.source) else maker.source
                )
                # Given a plain -include, clang's driver would find the precompiled form by itself.
                flags += ["-Xpreprocessor", f"-include{header}"]
            used = used or maker
        elif flag == "-Xclang":
            flags += [flag, next(remaining, "")]
        elif not _DROPPED.fullmatch(flag):
            flags.append(flag)
    return replace(command, flags=tuple(flags)), used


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
            flags.append(flag + (move(path) if os.path.isabs(path) else path))
    # A compiler that is named by a relative path is found from the real folder.
    flags[0] = os.path.join(command.directory, flags[0]) if "/" in flags[0] else flags[0]
    return replace(
        command, directory=move(command.directory), flags=tuple(flags), source=move(command.source)
    )
