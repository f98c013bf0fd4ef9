"""One compilation's command line as a value, and the forms of it that write nothing into the build folder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, takewhile

from buildimpact.toolchain.command_line import is_msvc

_LAUNCHER = re.compile(
    r"(?i)(?:.*[/\\])?(?:s?ccache|buildcache|clcache|distcc|icecc|icerun|gomacc|pump|env|time|nice)(?:\.exe)?"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
# How CMake puts clang-tidy or CTest's log before a compiler. Their own options end at `--`.
_CMAKE_WRAPPERS = (("-E", "__run_co_compile"), ("--launch",))

_GNU_OUTPUT_WITH_VALUE = frozenset(
    {"-o", "-MF", "-MT", "-MQ", "-MJ", "--output", "--serialize-diagnostics", "-serialize-diagnostics"}
    | {"-dependency-file", "-aux-info", "-dumpdir", "-dumpbase", "-index-store-path"}
)
_GNU_OUTPUT = re.compile(
    r"-[cSE]|--|-M(?:M?D?|[PG]|[FTQJ].+)|-Wp,-MM?D,.*|-Wa,-a.*=.*|--(?:write-(?:user-)?dependencies|output=.*)"
    r"|-?-save-(?:temps|stats)(?:=.*)?|-ftime-trace(?:=.*)?|-fdump-.*|-fdeps-.*|-fmodule-output(?:=.*)?"
    r"|-fopt-info.*=.*|-foptimization-record-file=.*|-fproc-stat-report.*"
    r"|-fdiagnostics-(?:format=.*-file|(?:add|set)-output=.*)",
    re.DOTALL,
)
_MSVC_OUTPUT_WITH_VALUE = frozenset({"-o", "/Fo:", "/sourceDependencies", "-sourceDependencies"})
_MSVC_OUTPUT = re.compile(r"--|[-/](?:c|showIncludes.*|F[odaAeiRr].*|FS|Z[iI])|-clang:-M.*", re.DOTALL)


@dataclass(frozen=True, slots=True)
class CompileCommand:
    """Paths are absolute. Command lines may hold secrets, so they are never stored or sent."""

    directory: str
    # The compiler and its flags, with response files read, and without launchers, the source, `-c`, or any
    # flag that names a file to write. The units of one target share this tuple.
    flags: tuple[str, ...]
    source: str
    output: str | None
    # Variables that the command line sets for the compiler.
    environment: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, words: Sequence[str], directory: str, source: str, output: str | None) -> "CompileCommand":
        """`words` is the build's command line without its source."""
        flags, environment = _bare_command(tuple(words))
        return cls(directory, flags, source, output, environment)

    @property
    def compiler(self) -> str:
        return self.flags[0]

    @property
    def msvc(self) -> bool:
        """Whether the compiler takes MSVC's flags, as clang-cl does too."""
        return any(map(is_msvc, self.flags[:2]))

    @property
    def arguments(self) -> list[str]:
        """The whole command, which writes the build's own object. To run one, use `with_flags`."""
        if self.output is None:
            return self.with_flags("-c")
        return self.compiling_to(self.output)

    def with_flags(self, *flags: str) -> list[str]:
        """The command with other flags in place of `-c` and its outputs, such as `-fsyntax-only` or `-E`."""
        return [*self.flags, *flags, *(["--"] if self.msvc and "clang" in self.compiler else []), self.source]

    def compiling_to(self, output: str) -> list[str]:
        """The command that writes its object to `output`. Whatever else it writes lies beside that."""
        return self.with_flags("-c", f"-Fo{output}") if self.msvc else self.with_flags("-c", "-o", output)


@lru_cache(maxsize=4096)
def _bare_command(words: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """The compiler with its harmless flags, and the variables that are set before it."""
    rest = _compiling_part(words)
    environment = []
    while len(rest) > 1:
        if _ASSIGNMENT.match(rest[0]):
            name, _, value = rest[0].partition("=")
            environment.append((name, value))
            rest = rest[1:]
        elif rest[1:3] == ("-E", "env") or rest[1:3] == ("-E", "time"):
            rest = rest[3:]
        elif "--" in rest and any(rest[1 : len(each) + 1] == each for each in _CMAKE_WRAPPERS):
            rest = rest[rest.index("--") + 1 :]
        # `distcc -c a.c` stands for the compiler itself.
        elif _LAUNCHER.fullmatch(rest[0]) and not rest[1].startswith("-"):
            rest = rest[1:]
        else:
            break
    return (*rest[:1], *_without_outputs(rest[1:], msvc=any(map(is_msvc, rest[:2])))), tuple(environment)


def _compiling_part(words: tuple[str, ...]) -> tuple[str, ...]:
    """Of a line such as `mkdir -p x && cc -c a.c && mv a.Tpo a.Po`, the command that compiles."""
    parts = []
    remaining = iter(words)
    while part := tuple(takewhile(_is_argument, dropwhile(_is_operator, remaining))):
        parts.append(part)
    return max(parts, key=lambda part: ("-c" in part or "/c" in part, len(part)), default=())


def _is_operator(word: str) -> bool:
    return word in ("&&", "||", ";", "|", ">", "2>", ">>", "2>&1")


def _is_argument(word: str) -> bool:
    return not _is_operator(word)


def _without_outputs(flags: Sequence[str], *, msvc: bool) -> Iterator[str]:
    with_value = _MSVC_OUTPUT_WITH_VALUE if msvc else _GNU_OUTPUT_WITH_VALUE
    alone = _MSVC_OUTPUT if msvc else _GNU_OUTPUT
    remaining = iter(flags)
    for flag in remaining:
        # What follows -Xclang, -Xlinker and the like is another program's flag, whatever it looks like.
        passed = next(remaining, None) if flag.startswith("-X") and "=" not in flag else None
        if passed in ("-dependency-file", "-MT"):
            next(remaining, None)
            next(remaining, None)
        elif passed is not None:
            yield from (flag, passed)
        elif flag in with_value:
            next(remaining, None)
        elif not alone.fullmatch(flag):
            yield flag
