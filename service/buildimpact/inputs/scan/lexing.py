"""Find a file's #include lines as a preprocessor would, without knowing any macro."""

import codecs
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

# A spelling is an include's name behind one of these marks: `"mesh.h`, `<vector`.
QUOTED, ANGLED, NEXT, COMPUTED = '"', "<", "+", "?"


class Lexed(NamedTuple):
    size_bytes: int
    spellings: tuple[str, ...]
    lines: tuple[int, ...]


# Finds every include line and a few others, at the speed of a search for one character.
_MAYBE_INCLUDE = rb"[ \t\f\v]*+(?:include|import|/[*\\]|\\|i[nm]?+c?+[lp]?+[uo]?+[dr]?+\\)"
# Most directives are #define, #else and #endif, and the look-ahead drops those soonest.
_HASH_LINE = re.compile(rb"#(?![de])" + _MAYBE_INCLUDE)
_DIGRAPH_LINE = re.compile(rb"%:" + _MAYBE_INCLUDE)
_PLAIN_LINE = re.compile(rb'#[ \t]*+include[ \t]*+(?:"[^"\n\r]*+"|<[^>\n\r]*+>)')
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
            rb"|(?P<branch>if|ifdef|ifndef|elif|elifdef|elifndef|else|endif)\b)",
            _COMMENT,
            rb"//[^\n]*+",
            rb'"(?:(?<=\WR")|(?<=\W[uUL]R")|(?<=\Wu8R"))(?P<fence>[^\s()\\]{0,16}+)\((?s:.*?)(?:\)(?P=fence)"|\Z)',
            rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*"?',
            # An apostrophe holds one character, or separates digits, or runs to its mate or the line's end.
            rb"'(?:[^'\\\n]'|(?<=[0-9a-fA-F]')(?=[0-9a-fA-F])|[^'\\\n]*+(?:\\.[^'\\\n]*+)*'?)",
        )
    )
)
_CONDITION_PART = re.compile(_COMMENT + rb"|//[^\n]*+|([^\n/]++|/)")
_ZERO = rb"0(?:[xX]0)?0*+[uUlL]*+|false|\(0\)"
_CONSTANT = re.compile(rb"(!?)(?:(" + _ZERO + rb")|1|\(1\))(?:(&&)[^|?]*|(\|\|)[^?]*)?")
_AND_ZERO = re.compile(rb"[^|?]*&&(?:" + _ZERO + rb")")
_MARKS = {"quoted": QUOTED, "angled": ANGLED, "computed": COMPUTED}


def lex(data: bytes) -> Lexed:
    """The includes that some configuration may read, in order, with the line of each."""
    text, splices = _logical_lines(_up_to_last_include(data))
    spellings, lines = [], []
    line = counted = 0
    for token in _live_includes(text):
        kind = token.lastgroup or ""
        mark = NEXT if token["next"] and kind != "computed" else _MARKS[kind]
        spellings.append(sys.intern(mark + token[kind].decode(errors="replace").replace("\\", "/")))
        position = token.start("hash")
        line += text.count(b"\n", counted, position)
        counted = position
        lines.append(line + bisect_right(splices, position))
    return Lexed(len(data), tuple(spellings), tuple(lines))


def shown(spelling: str) -> str:
    """A spelling as its author wrote it."""
    mark, name = spelling[0], spelling[1:]
    return name if mark == COMPUTED else f'"{name}"' if mark == QUOTED else f"<{name}>"


def _up_to_last_include(data: bytes) -> bytes:
    """Nothing after the last include can matter, and that is nearly all of most files."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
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


def _live_includes(text: bytes) -> Iterator[re.Match[bytes]]:
    live = True
    # For each open conditional: whether a further branch of it may be taken, and whether it is itself live.
    open_groups: list[tuple[bool, bool]] = []
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind in _MARKS:
            if live:
                yield token
        elif kind == "branch":
            word = token["branch"]
            if word.startswith(b"if"):
                open_groups.append((live, live))
            elif not open_groups:
                continue
            possible, outer = open_groups.pop()
            if word == b"endif":
                live = outer
                continue
            value = _constant(text, token.end()) if word in (b"if", b"elif") else None
            live = possible and value is not False
            open_groups.append((possible and value is not True, outer))


def _constant(text: bytes, position: int) -> bool | None:
    """The value of the condition at `position`, if no macro can change it."""
    parts = []
    while part := _CONDITION_PART.match(text, position):
        parts.append(part[1] or b"")
        position = part.end()
    condition = b"".join(b"".join(parts).split())
    if _AND_ZERO.fullmatch(condition):
        return False
    if not (constant := _CONSTANT.fullmatch(condition)):
        return None
    negated, zero, conjunction, disjunction = constant.groups()
    value = bool(negated) == bool(zero)
    return None if (conjunction if value else disjunction) else value
