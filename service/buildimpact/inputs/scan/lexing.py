"""Find a file's #include lines as a preprocessor would, with the conditions and definitions around them."""

import codecs
import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from buildimpact.inputs.scan.conditions.directives import (
    ANGLED,
    COMPUTED,
    NEXT,
    QUOTED,
    Block,
    Branch,
    Choice,
    Definition,
    Directives,
    Inclusion,
)
from buildimpact.inputs.scan.conditions.expressions import UNKNOWN, Macro, evaluate


class Lexed(NamedTuple):
    size_bytes: int
    # The includes that some configuration may read, in order, and the line of each.
    spellings: tuple[str, ...]
    lines: tuple[int, ...]
    # From `lex`, these end at the last include, and are None unless some include has a condition.
    directives: Directives | None = None


Lexer = Callable[[bytes], Lexed]

# Finds every include line and a few others, at the speed of a search for one character.
_MAYBE_INCLUDE = rb"[ \t\f\v]*+(?:include|import|/[*\\]|\\|i[nm]?+c?+[lp]?+[uo]?+[dr]?+\\)"
# Most directives are #define, #else and #endif, and the look-ahead drops those soonest.
_HASH_LINE = re.compile(rb"#(?![de])" + _MAYBE_INCLUDE)
_DIGRAPH_LINE = re.compile(rb"%:" + _MAYBE_INCLUDE)
_PLAIN_LINE = re.compile(rb'#[ \t]*+include[ \t]*+(?:"[^"\n\r]*+"|<[^>\n\r]*+>)')
_LINE_END = re.compile(rb"[^\\\r \t][ \t]*\r?\n")
_SPLICE = re.compile(rb"\\[ \t]*+\n")
_COMMENT = rb"/\*[^*]*+(?:\*++[^*/][^*]*+)*(?:\*++/|\**+\Z)"
_GAP = rb"[ \t\f\v]*+(?>(?:" + _COMMENT + rb"[ \t\f\v]*+)*)"
_TOKEN = re.compile(
    rb"|".join(
        (
            rb"\n" + _GAP + rb"(?P<hash>#|%:)" + _GAP + rb"(?:"
            rb"(?:include|import|(?P<next>include_next))\b" + _GAP + rb"(?:"
            rb'"(?P<quoted>[^"\n]++)"|<(?P<angled>[^>\n]++)>'
            rb"|(?P<computed>[A-Za-z_]\w*+)(?=[ \t]*+(?:[(\n]|/[/*]|\Z)))"
            rb"|(?P<branch>if|ifdef|ifndef|elif|elifdef|elifndef|else|endif)\b"
            rb"|(?P<define>define|undef)\b|pragma[ \t]++(?P<once>once)\b)",
            _COMMENT,
            rb"//[^\n]*+",
            rb'"(?:(?<=\WR")|(?<=\W[uUL]R")|(?<=\Wu8R"))(?P<fence>[^\s()\\]{0,16}+)\((?s:.*?)(?:\)(?P=fence)"|\Z)',
            rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*"?',
            # An apostrophe holds one character, or separates digits, or runs to its mate or the line's end.
            rb"'(?:[^'\\\n]'|(?<=[0-9a-fA-F]')(?=[0-9a-fA-F])|[^'\\\n]*+(?:\\.[^'\\\n]*+)*'?)",
        )
    )
)
_LINE_PART = re.compile(_COMMENT + rb'|//[^\n]*+|([^\n/"]++|"[^"\n]*+"?|/)')
_MACRO = re.compile(r"(\w+)(?:\(([^)]*)\))? *(.*)", re.DOTALL)
_GUARD = re.compile(r"! *defined[ (]+(\w+)[ )]*")
# Real code nests a few conditions. Deeper ones are passed over, so that both their branches count.
_MOST_NESTED = 60

_MARKS = {"quoted": QUOTED, "angled": ANGLED, "computed": COMPUTED}


def lex(data: bytes) -> Lexed:
    """Read as far as the last include, which is soon reached in most files."""
    size_bytes, spellings, lines, directives = _lex(len(data), _up_to_last_include(_as_utf8(data)))
    has_conditions = directives and any(isinstance(each, Choice) for each in directives.block)
    return Lexed(size_bytes, spellings, lines, directives if has_conditions else None)


def lex_whole(data: bytes) -> Lexed:
    """Read every directive, since what a file defines may decide the includes of those read after it."""
    text = _as_utf8(data)
    last = max(text.rfind(b"define"), text.rfind(b"undef"), text.rfind(b"once"))
    end = _LINE_END.search(text, max(last, 0))
    return _lex(len(data), max(_up_to_last_include(text), text[: end.end()] if end else text, key=len))


def _lex(size_bytes: int, data: bytes) -> Lexed:
    text, splices = _logical_lines(data)
    spellings: list[str] = []
    lines = []
    line = counted = 0
    tree = _Tree()
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "branch":
            tree.branch(token["branch"], _rest_of_line(text, token.end()))
        elif not tree.live:
            continue
        elif kind in _MARKS:
            mark = NEXT if token["next"] and kind != "computed" else _MARKS[kind]
            spelling = sys.intern(mark + token[kind].decode(errors="replace").replace("\\", "/"))
            tree.block.append(Inclusion(len(spellings), spelling))
            spellings.append(spelling)
            position = token.start("hash")
            line += text.count(b"\n", counted, position)
            counted = position
            lines.append(line + bisect_right(splices, position))
        elif kind == "define" and (parts := _MACRO.match(_rest_of_line(text, token.end()))):
            parameters = None if parts[2] is None else tuple(parts[2].replace(",", " ").split())
            macro = Macro(parts[3], parameters) if token["define"] == b"define" else None
            tree.block.append(Definition(parts[1], macro))
        elif kind == "once":
            tree.read_once = True
    return Lexed(size_bytes, tuple(spellings), tuple(lines), tree.directives())


def shown(spelling: str) -> str:
    """A spelling as its author wrote it."""
    mark, name = spelling[0], spelling[1:]
    return name if mark == COMPUTED else f'"{name}"' if mark == QUOTED else f"<{name}>"


def _as_utf8(data: bytes) -> bytes:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", "replace").encode() if is_utf16 else data


def _up_to_last_include(data: bytes) -> bytes:
    last = max((each.start() for each in _HASH_LINE.finditer(data)), default=-1)
    if data.find(b"%", last + 1) >= 0 and _DIGRAPH_LINE.search(data, last + 1):
        return data
    if last < 0:
        return b""
    plain = _PLAIN_LINE.match(data, last)
    return data[: plain.end()] if plain else data


def _logical_lines(data: bytes) -> tuple[bytes, list[int]]:
    """The text after a leading line end, with continued lines joined, and the offsets of the joins."""
    text = b"\n" + data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\\" not in text:
        return text, []
    pieces = _SPLICE.split(text)
    return b"".join(pieces), list(accumulate(map(len, pieces[:-1])))


def _rest_of_line(text: bytes, position: int) -> str:
    """Without its comments."""
    parts = []
    while part := _LINE_PART.match(text, position):
        parts.append(part[1] or b" ")
        position = part.end()
    return b"".join(parts).decode(errors="replace").strip()


@lru_cache(maxsize=1 << 12)
def _constant(condition: str) -> bool | None:
    """The value of a condition, if no macro can change it."""
    return evaluate(condition, lambda _name: UNKNOWN)


class _Tree:
    """Grows as directives are met. What lies in `#if 0` is not `live`, and is left out."""

    def __init__(self) -> None:
        self._top: Block = []
        self.block = self._top
        self.live = True
        self.read_once = False
        # For each open #if: its choice, the block around it, whether that is live, and a later branch may be.
        self._open: list[tuple[Choice, Block, bool, bool]] = []
        self._passed_over = 0

    def branch(self, word: bytes, text: str) -> None:
        opens = word.startswith(b"if")
        if self._passed_over or (opens and len(self._open) == _MOST_NESTED):
            self._passed_over += opens - (word == b"endif")
            return
        if opens:
            self.block.append(choice := Choice([]))
            self._open.append((choice, self.block, self.live, self.live))
        elif not self._open:
            return
        choice, outer, outer_live, possible = self._open.pop()
        if word == b"endif":
            self.block, self.live = outer, outer_live
            return
        if word.endswith(b"def"):
            text = f"{'!' * word.endswith(b'ndef')}defined {text.partition(' ')[0]}"
        condition = "1" if word == b"else" else text
        value = _constant(condition)
        self.block, self.live = [], possible and value is not False
        choice.branches.append(Branch(condition, self.block))
        self._open.append((choice, outer, outer_live, possible and value is not True))

    def directives(self) -> Directives:
        match self._top:
            case [Choice([Branch(condition, [Definition(name, Macro("" | "1")), *rest])])]:
                if (guard := _GUARD.fullmatch(condition)) and guard[1] == name:
                    return Directives(rest, name, read_once=True)
        return Directives(self._top, None, self.read_once)
