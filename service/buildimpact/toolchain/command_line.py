"""Compiler command lines: their quoting, their response files, and the few flags that matter here."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from buildimpact.model.paths import base_name, is_windows, joined

_POSIX_WORD = re.compile(r"""(?:[^\s"'\\]++|\\.|"(?:[^"\\]++|\\.)*+"?|'[^']*+'?)++""", re.DOTALL)
_POSIX_QUOTING = re.compile(r"""\\(.)|"((?:[^"\\]++|\\.)*+)"?|'([^']*+)'?""", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\(["\\$`])')
_WINDOWS_WORD = re.compile(r'(?:[^\s"\\]++|\\[\\"]?|"(?:[^"\\]++|\\[\\"]?)*+"?)++')
_WINDOWS_QUOTING = re.compile(r'(\\++)("?)|"')
_MSVC_DRIVER = re.compile(r"(?i)(?:.*[/\\])?(?:cl|clang-cl(?:-\d+)?|icx-cl|icl)(?:\.exe)?|--driver-mode=cl")
_GNU_FLAG = re.compile(
    r"-(I|iquote|isystem|idirafter|include-pch|include|imacros"
    r"|-(?:include-directory(?:-after)?|include_path|include|imacros|pre-?include|sysroot)(?:=|$))(.*)",
    re.DOTALL,
)
_MSVC_FLAG = re.compile(r"[-/](I|imsvc|external:I|FI|Fp|Yc|Yu):?(.*)", re.DOTALL)
_SAME_AS = {
    "-include-directory": "I",
    "-include_path": "I",
    "-include-directory-after": "idirafter",
    "imsvc": "isystem",
    "external:I": "isystem",
    "-include": "include",
    "imacros": "include",
    "-imacros": "include",
    # Arm's, IAR's and TI's compilers, and nvcc.
    "-preinclude": "include",
    "-pre-include": "include",
    "FI": "include",
}
# These hand the next word, or the rest of their own, to another stage of the compiler.
_PASS_THROUGH = re.compile(r"(?:-X(?:clang|preprocessor|compiler)(?:=|$)|-Xarch_\w+$|-Wp,|[-/]clang:)(.*)")
# These differ between a manifest and a compile_commands.json, and never change what is compiled.
_BOOKKEEPING = frozenset({"-c", "/c", "--", "-MP", "/showIncludes", "-showIncludes"})
# How nvcc and Arm's compiler name a response file. CMake passes CUDA's include folders that way.
_RESPONSE_FLAGS = ("--options-file", "-optf", "--via")
_MAX_RESPONSE_DEPTH = 8
_MAX_RESPONSE_WORDS = 200_000


@dataclass(frozen=True, slots=True, eq=False)
class Flags:
    """A command without its own source and outputs, so that all units of a target share one."""

    quote_dirs: tuple[str, ...]
    # -I, then -isystem, then -idirafter.
    include_dirs: tuple[str, ...]
    # As written: a compiler looks in its working folder first, then along the search folders.
    forced: tuple[str, ...]
    # The precompiled header that /Yc writes, or that /Yu or -include-pch reads.
    makes_pch: str | None
    uses_pch: str | None
    # What to hash. None if a response file was not at hand.
    text: str | None
    # The command itself, with its response files read. It may hold secrets: never store or send it.
    words: tuple[str, ...] = ()


def split_command(command: str, *, windows: bool) -> list[str]:
    if '"' not in command and (windows or ("'" not in command and "\\" not in command)):
        return command.split()
    return list(map(_windows_word, _WINDOWS_WORD.findall(command))) if windows else _posix_words(command)


def _posix_words(command: str) -> list[str]:
    return list(map(_posix_word, _POSIX_WORD.findall(command)))


@lru_cache(maxsize=4096)
def _posix_word(word: str) -> str:
    return _POSIX_QUOTING.sub(
        lambda match: match[1] or match[3] or _ESCAPED_IN_QUOTES.sub(r"\1", match[2] or ""), word
    )


@lru_cache(maxsize=4096)
def _windows_word(word: str) -> str:
    """Backslashes escape only before a quote, where each pair stands for one."""

    def unquoted(match: re.Match[str]) -> str:
        if not match[2]:
            return match[1] or ""
        return "\\" * (len(match[1]) // 2) + '"' * (len(match[1]) % 2)

    return _WINDOWS_QUOTING.sub(unquoted, word)


class CommandParser:
    """`response_file` gives the text at a path, or None."""

    def __init__(self, response_file: Callable[[str], str | None]) -> None:
        self._response_file = response_file
        self._responses: dict[str, list[str] | None] = {}
        self._heads: dict[tuple[str, bool], list[str] | None] = {}
        self._flags: dict[tuple[str | None, ...], Flags] = {}

    def parse(
        self, command: str | Sequence[str], directory: str | None, source: str
    ) -> tuple[Flags, str | None]:
        """The command's flags, and its output joined to `directory`."""
        windows = is_windows(directory or source)
        words = self._split(command, windows) if isinstance(command, str) else list(command)
        text = command if isinstance(command, str) else " ".join(words)
        if any(flag in text for flag in _RESPONSE_FLAGS):
            words = self._expand(list(self._with_at_signs(words, directory)), directory, windows, 0)
        elif "@" in text:
            words = self._expand(words, directory, windows, 0)
        msvc = any(map(is_msvc, words[:3]))
        output = _take_msvc_output(words, source) if msvc else _take_gnu_outputs(words)
        _drop_source(words, directory, source)
        identity = (directory, *words)
        if (flags := self._flags.get(identity)) is None:
            flags = self._flags[identity] = _read_flags(words, directory, msvc)
        return flags, output and joined(directory, output)

    def _split(self, command: str, windows: bool) -> list[str]:
        # The units of a target differ only from their outputs onwards, and quoted words are slow to split.
        cut = min((at for mark in (" -MD ", " -o ", " /Fo") if (at := command.find(mark)) > 0), default=0)
        head = command[:cut], windows
        if head not in self._heads:
            *words, last = split_command(head[0] + " end", windows=windows)
            self._heads[head] = words if last == "end" else None
        if (known := self._heads[head]) is None:
            return split_command(command, windows=windows)
        return known + split_command(command[cut:], windows=windows)

    def _with_at_signs(self, words: list[str], directory: str | None) -> Iterator[str]:
        """A file that is not at hand keeps its flag, since these compilers may not take `@file`."""
        remaining = iter(words)
        for word in remaining:
            flag, equals, name = word.partition("=")
            if flag not in _RESPONSE_FLAGS:
                yield word
                continue
            name = name if equals else next(remaining, "")
            path = joined(directory, name)
            if self._responses.get(path) is not None or self._response_file(path) is not None:
                yield f"@{name}"
            else:
                yield from [word] if equals else [word, name]

    def _expand(self, words: list[str], directory: str | None, windows: bool, depth: int) -> list[str]:
        expanded: list[str] = []
        for word in words:
            if not word.startswith("@"):
                expanded.append(word)
            # A module map only says where other units' outputs lie.
            elif not word.endswith(".modmap"):
                path = joined(directory, word[1:])
                if path not in self._responses:
                    self._responses[path] = None
                    if depth < _MAX_RESPONSE_DEPTH and (text := self._response_file(path)) is not None:
                        inner = split_command(text, windows=windows)
                        self._responses[path] = self._expand(inner, directory, windows, depth + 1)
                found = self._responses[path]
                expanded += [word] if found is None or len(expanded) > _MAX_RESPONSE_WORDS else found
        return expanded


@lru_cache(maxsize=1024)
def is_msvc(word: str) -> bool:
    return _MSVC_DRIVER.fullmatch(word) is not None


def _take_value(words: list[str], flag: str) -> str | None:
    if flag not in words[:-1]:
        return None
    at = words.index(flag)
    value = words[at + 1]
    del words[at : at + 2]
    return value


def _take_gnu_outputs(words: list[str]) -> str | None:
    if "-MF" in words:
        for flag in ("-MF", "-MT", "-MQ"):
            _take_value(words, flag)
    if (output := _take_value(words, "-o")) is not None:
        return output
    for at, word in enumerate(words):
        if word.startswith(("-o", "--output=")) and "." in word:
            return words.pop(at).removeprefix("--output=").removeprefix("-o")
    return None


def _take_msvc_output(words: list[str], source: str) -> str | None:
    output = _take_value(words, "/Fo:") or _take_value(words, "-o")
    for at, word in enumerate(words):
        if word.startswith(("/Fo", "-Fo")):
            output = words.pop(at)[3:].removeprefix(":")
            break
    if output and output.endswith(("/", "\\")):
        return output + base_name(joined(None, source)).rpartition(".")[0] + ".obj"
    return output


def _drop_source(words: list[str], directory: str | None, source: str) -> None:
    if words and words[-1] == source:
        words.pop()
        return
    wanted = joined(directory, source)
    ending = base_name(wanted)
    words[:] = [word for word in words if not (word.endswith(ending) and joined(directory, word) == wanted)]


def search_path_of(words: Sequence[str], directory: str) -> tuple[str, ...]:
    """The folders in which a command looks for includes, besides the compiler's own."""
    flags = _read_flags(words, directory, any(map(is_msvc, words[:3])))
    return (*flags.quote_dirs, *flags.include_dirs)


def _unwrapped(words: Sequence[str]) -> Iterator[str]:
    """`-Wp,-include,a.h` and `-Xclang -include -Xclang a.h` both give `-include` and `a.h`."""
    for word in words:
        if match := _PASS_THROUGH.match(word):
            yield from filter(None, match[1].split(","))
        else:
            yield word


def _flag_values(words: Sequence[str], msvc: bool) -> Iterator[tuple[str, str]]:
    remaining = _unwrapped(words)
    for word in remaining:
        if match := (msvc and _MSVC_FLAG.match(word)) or _GNU_FLAG.match(word):
            name = match[1].rstrip("=")
            # /Yc and /Yu may stand alone.
            value = match[2] or ("" if name in ("Yc", "Yu") else next(remaining, ""))
            yield _SAME_AS.get(name, name), value


def _read_flags(words: Sequence[str], directory: str | None, msvc: bool) -> Flags:
    values: dict[str, list[str]] = defaultdict(list)
    for name, value in _flag_values(words, msvc):
        values[name].append(value)

    def paths(*names: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(joined(directory, path) for name in names for path in values[name] if path)
        )

    # Without /Fp, MSVC names the file after the header.
    named = [base_name(joined(None, header)).rpartition(".")[0] for header in values["Yc"] + values["Yu"]]
    pch = next(iter(paths("Fp", "include-pch")), joined(directory, f"{named[0]}.pch") if named else None)
    # To MSVC, -MD chooses a runtime library.
    ignored = _BOOKKEEPING if msvc else _BOOKKEEPING | {"-MD", "-MMD"}
    whole = not any(word.startswith("@") for word in words)
    system = dict.fromkeys(paths("isystem", "idirafter"))
    return Flags(
        quote_dirs=paths("iquote"),
        # gcc searches a folder that is named both ways as a system folder.
        include_dirs=(*(folder for folder in paths("I") if folder not in system), *system),
        forced=tuple(dict.fromkeys(joined(None, name) for name in values["include"] if name)),
        makes_pch=pch if values["Yc"] else None,
        uses_pch=pch if not values["Yc"] and (values["Yu"] or values["include-pch"]) else None,
        text="\0".join(word for word in words if word not in ignored) if whole and words else None,
        words=tuple(words),
    )
