"""The commands of a CMake script, with their arguments unquoted. Nothing is evaluated."""

import re
from collections.abc import Iterator

# Stands in an argument for the start of a variable's reference, whose value only CMake knows.
VARIABLE = "\0"

_BRACKET = r"\[(?P<{0}>=*+)\[\n?(?P<{1}>.*?)(?:\](?P={0})\]|\Z)"
_TOKEN = re.compile(
    "|".join(
        (
            "#" + _BRACKET.format("comment_fence", "comment"),
            r"#[^\n]*+",
            _BRACKET.format("fence", "bracketed"),
            r'"(?P<quoted>(?:[^"\\]++|\\.)*+)"?',
            r"(?P<parenthesis>[()])",
            r'(?P<bare>(?:[^\s()"\\]++|\\.)++)',
        )
    ),
    re.DOTALL,
)
_SPECIAL = re.compile(r"\\(.)|\$(?:ENV|CACHE)?\{", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class CutOffError(ValueError):
    """The script ends inside a command."""


def commands_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each command's name in lower case, and its arguments."""
    name, arguments, depth = "", list[str](), 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "parenthesis":
            depth += 1 if token[kind] == "(" else -1
            if depth <= 0:
                yield name.lower(), arguments
                name, arguments, depth = "", [], 0
        elif kind == "bare" and not depth:
            name = token[kind]
        elif kind == "bracketed":
            arguments.append(token[kind])
        elif kind in ("quoted", "bare"):
            arguments.append(_SPECIAL.sub(_unescaped, token[kind]))
    if name or depth:
        raise CutOffError


def _unescaped(match: re.Match[str]) -> str:
    return VARIABLE if match[1] is None else _ESCAPES.get(match[1], match[1])
