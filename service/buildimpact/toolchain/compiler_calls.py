"""Tell which command lines compile something, and find the compiler's calls in a shell command."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

from buildimpact.model.paths import is_source, is_windows, joined
from buildimpact.toolchain.command_line import is_msvc, split_command

_COMPILER = re.compile(
    r"(?i)(?:.*[/\\-])?(?:g?cc|[cg]\+\+|clang(?:\+\+|-cl)?|cl|nvcc|hipcc|ic[cxl]|icp[cx]|em(?:cc|\+\+)|sdcc"
    r"|arm(?:cc|clang)|mpi(?:cc|cxx|c\+\+)|xlc\+*|tcc)(?:-[\d.]+)?(?:\.exe)?"
)
# What may stand before a compiler: a cache, `env` with its variables, or `cmake -E env`.
_LAUNCHING = re.compile(r"(?i)(?:.*[/\\])?(?:s?ccache|distcc|icecc|env|cmake)(?:\.exe)?|-E|--|\w+=.*")
_SHELL = re.compile(r"(?i)(?:.*[/\\])?(?:(?:ba|da|z)?sh|cmd)(?:\.exe)?")
# These take a compiler's command line, and write no object.
_CHECKER = re.compile(
    r"(?i)(?:.*[/\\])?(?:clang-(?:scan-deps|tidy|check)|include-what-you-use|cppcheck)(?:-[\d.]+)?(?:\.exe)?"
)
_GNU_INSPECTING = frozenset({"-E", "-M", "-MM", "-###", "--analyze", "--preprocess", "--dependencies"})
_MSVC_INSPECTING = re.compile(r"[-/](?:E|EP|P|Zs|scanDependencies.*|sourceDependencies:directives)")
# The word after one of these is neither a flag of the compiler nor a file that it compiles.
_TAKING_A_VALUE = frozenset(
    {"-o", "-MF", "-MT", "-MQ", "-include", "-imacros", "-Xlinker", "-Xassembler", "-main-file-name", "-D"}
)
_SEPARATORS = frozenset({"&&", "||", ";", "|"})


class CompilerCall(NamedTuple):
    directory: str
    words: list[str]


def _own_words(words: Sequence[str]) -> Iterator[str]:
    return (word for before, word in pairwise(words) if before not in _TAKING_A_VALUE)


def sources_in(words: Sequence[str]) -> list[str]:
    return [word for word in _own_words(words) if is_source(word) and not word.startswith("-")]


def runs_compiler(words: Sequence[str]) -> bool:
    """Going by the program's name or, for an unknown one, by a `-c` that is no script's."""
    return any(map(_COMPILER.fullmatch, words[:2])) or ("-c" in words and not _SHELL.fullmatch(words[0]))


def only_inspects(words: Sequence[str]) -> bool:
    """Whether the command only preprocesses, lists dependencies or analyses, and so compiles nothing."""
    if words and _CHECKER.fullmatch(words[0]):
        return True
    if any(map(is_msvc, words[:3])):
        return any(map(_MSVC_INSPECTING.fullmatch, words))
    # `cmake -E` may launch the compiler.
    return not _GNU_INSPECTING.isdisjoint(_own_words(list(dropwhile(_LAUNCHING.fullmatch, words))))


def compiler_calls(command: str, directory: str) -> Iterator[CompilerCall]:
    """The parts of a command that compile a source. As in a makefile, each line starts in `directory`."""
    for line in command.split("\n"):
        here = directory
        for words in _parts(split_command(line.lstrip("@-+ "), windows=is_windows(directory))):
            if words[0] == "cd":
                here = joined(here, words[-1])
            elif len(words) == 3 and _SHELL.fullmatch(words[0]) and len(words[2]) < len(line):
                yield from compiler_calls(words[2], here)
            else:
                # Meson wraps a command in `meson --internal exe ... --`.
                words = words[words.index("--") :] if "--internal" in words and "--" in words else words
                words = list(dropwhile(_LAUNCHING.fullmatch, words))
                if words and _COMPILER.fullmatch(words[0]) and sources_in(words) and not only_inspects(words):
                    yield CompilerCall(here, words)


def _parts(words: list[str]) -> Iterator[list[str]]:
    part: list[str] = []
    for word in (*words, ";"):
        if word not in _SEPARATORS:
            part.append(word)
        elif part:
            yield part
            part = []
