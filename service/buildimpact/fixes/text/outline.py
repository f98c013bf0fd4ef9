"""A file's directives and code, in every branch, whether or not some build compiles that branch."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from buildimpact.fixes.text.tokens import BYTE_ORDER_MARK, is_name, logical_lines, tokens_of

_INCLUDE = re.compile(r'\s*#\s*(?:include|import|include_next)\s*("[^"]+"|<[^>]+>)')
_WHOLE_LINE_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"[^"]+"|<[^>]+>)\s*(?://.*[^\\\s]|//|/\*.*\*/)?\s*')
_KEEP_MARK = re.compile(
    r"IWYU pragma|NOLINT|(?i:\bkeep\b|\bdo(?: not|n't) (?:remove|delete)|side.effect|must (?:be|come) )"
)
_REGION_START = re.compile(r"IWYU pragma:\s*begin_|NOLINTBEGIN|clang-format off")
_REGION_END = re.compile(r"IWYU pragma:\s*end_|NOLINTEND|clang-format on")
_HARMLESS_PRAGMA = re.compile(r"message|region|endregion|mark|omp|unroll|\w+ (?:system_header|unroll|loop)")
_PUSH_OR_POP = re.compile(r"\b(push|pop)(?:_macro|_options)?\b")
# The branch that holds whatever no condition but the include guard encloses.
UNCONDITIONAL = 0


class IncludeLine(NamedTuple):
    line: int
    # With its quotes or angle brackets. Empty if a macro names the file.
    spelling: str
    branch: int
    # Includes share this number if only comments and blank lines lie between them.
    run: int
    after_code: bool
    # Within braces, as in a namespace or an initialiser.
    nested: bool
    # A comment asks tools to leave it, or the line holds more than the include.
    marked: bool
    # A comment or a backslash carries the line on to the next, so nothing can be put after it.
    runs_on: bool


class CodeLine(NamedTuple):
    line: int
    branch: int
    tokens: list[str]


class Macro(NamedTuple):
    line: int
    branch: int
    parameters: list[str]
    body: list[str]


@dataclass
class Outline:
    includes: list[IncludeLine] = field(default_factory=list)
    code: list[CodeLine] = field(default_factory=list)
    macros: dict[str, list[Macro]] = field(default_factory=lambda: defaultdict(list))
    undefined: set[str] = field(default_factory=set)
    # The names that each #if, #elif or computed include mentions, by line.
    tests: dict[int, set[str]] = field(default_factory=dict)
    # The macro of each #define and #undef, by line. A #pragma has an empty name.
    settings: dict[int, str] = field(default_factory=dict)
    guarded: bool = False
    guard: str | None = None
    # A pragma whose effect outlasts the file, such as an unmatched `pack`.
    lasting_pragma: str | None = None
    has_line_directive: bool = False
    has_error_directive: bool = False


def read_outline(text: str) -> Outline:
    lines = [(number, tokens_of(line)) for number, line in logical_lines(text)]
    lines = [(number, tokens) for number, tokens in lines if tokens]
    once = [each for each in lines if each[1] == ["#", "pragma", "once"]]
    lines = [each for each in lines if each not in once]
    guard = _guard([tokens for _, tokens in lines])
    reader = _Reader(text, Outline(guarded=bool(once or guard), guard=guard))
    for number, tokens in lines[2:-1] if guard else lines:
        reader.read(number, tokens)
    if reader.pushed:
        reader.outline.lasting_pragma = "push"
    return reader.outline


def _guard(lines: list[list[str]]) -> str | None:
    """The macro of an include guard that encloses the whole file. One that encloses nothing is a setting."""
    if len(lines) < 4 or lines[1][:2] != ["#", "define"] or len(lines[1]) not in (3, 4):
        return None
    name = lines[1][2]
    opening = [token for token in lines[0] if token not in "()"]
    if opening not in (["#", "ifndef", name], ["#", "if", "!", "defined", name]):
        return None
    depth = 0
    for position, tokens in enumerate(lines, 1):
        word = tokens[1] if tokens[0] == "#" and len(tokens) > 1 else ""
        depth += word.startswith("if") - (word == "endif")
        if depth == 0 or (depth == 1 and word.startswith("el")):
            return name if position == len(lines) else None
    return None


class _Reader:
    def __init__(self, text: str, outline: Outline) -> None:
        self.outline = outline
        self.pushed = 0
        self._physical = text.removeprefix(BYTE_ORDER_MARK).split("\n")
        self._run = self._depth = 0
        self._branches = [UNCONDITIONAL]
        self._in_regions = self._regions() if _REGION_START.search(text) else set()

    def _regions(self) -> set[int]:
        inside, depth = set(), 0
        for number, line in enumerate(self._physical, 1):
            depth += bool(_REGION_START.search(line)) - bool(_REGION_END.search(line))
            if depth > 0:
                inside.add(number)
        return inside

    def read(self, number: int, tokens: list[str]) -> None:
        outline = self.outline
        self._run += tokens[:2] != ["#", "include"]
        if tokens[0] != "#":
            self._depth += tokens.count("{") - tokens.count("}")
            outline.code.append(CodeLine(number, self._branches[-1], tokens))
            return
        word, rest = "".join(tokens[1:2]), tokens[2:]
        if word.startswith(("if", "el", "endif")):
            self._branch(number, word, rest)
        elif word in ("include", "import", "include_next"):
            self._include(number, rest)
        elif word == "define" and rest:
            outline.settings[number] = rest[0]
            outline.macros[rest[0]].append(self._macro(number, rest))
        elif word == "undef" and rest:
            outline.settings[number] = rest[0]
            outline.undefined.add(rest[0])
        elif word == "pragma":
            self._pragma(number, " ".join(rest))
        elif word == "line" or word.isdigit():
            outline.has_line_directive = True
        elif word == "error":
            outline.has_error_directive = True

    def _branch(self, number: int, word: str, condition: list[str]) -> None:
        if not word.startswith("if") and len(self._branches) > 1:
            self._branches.pop()
        if word != "endif":
            # A branch goes by the line that opens it.
            self._branches.append(number)
        # The argument of `__has_feature` and the like is no macro.
        asks_compiler = any(token.startswith("__has_") for token in condition)
        names = {token for token in condition if is_name(token) and not (asks_compiler and token.islower())}
        if names and word != "endif":
            self.outline.tests[number] = names

    def _include(self, number: int, rest: list[str]) -> None:
        outline, line = self.outline, self._physical[number - 1]
        named = _INCLUDE.match(line)
        if not named:
            outline.tests[number] = set(filter(is_name, rest))
        above = self._physical[number - 2].strip() if number > 1 else ""
        ends_region = _REGION_END.search(above)
        marked = (
            not _WHOLE_LINE_INCLUDE.fullmatch(line)
            or number in self._in_regions
            or bool(named and _KEEP_MARK.search(line, named.end()))
            or (above.startswith(("//", "/*")) and bool(_KEEP_MARK.search(above)) and not ends_region)
        )
        place = self._branches[-1], self._run, bool(outline.code), self._depth != 0
        runs_on = line.rstrip().endswith("\\") or line.rfind("/*") > line.rfind("*/")
        outline.includes.append(IncludeLine(number, named[1] if named else "", *place, marked, runs_on))

    def _macro(self, number: int, rest: list[str]) -> Macro:
        takes_arguments = f"{rest[0]}(" in self._physical[number - 1] and rest[1:2] == ["("] and ")" in rest
        end = rest.index(")") + 1 if takes_arguments else 1
        return Macro(number, self._branches[-1], rest[1:end], rest[end:])

    def _pragma(self, number: int, text: str) -> None:
        self.outline.settings[number] = ""
        if _HARMLESS_PRAGMA.match(text):
            return
        if stack := _PUSH_OR_POP.search(text):
            self.pushed += 1 if stack[1] == "push" else -1
        elif not self.pushed:
            self.outline.lasting_pragma = text.partition(" ")[0]
