"""Make rules as compilers write them: `targets: prerequisites`, continued by backslash-newline.

In a name, a space is `\\ `, `#` is `\\#` and `$` is `$$`. Windows tools also write `C:\\x`, `C\\:/x`,
double-quoted names and a bare `#`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from buildimpact.inputs.compile_database import OBJECT_ENDINGS, is_program
from buildimpact.model.paths import base_name, is_source

_COLON = re.compile(r"(?<!\\):(?=[ \t]|$)|(?<=\.o):|(?<=\.obj):")
_WORD = re.compile(r'"[^"]*+"(?![^ \t])|(?:[^ \t\\]++|\\[\\ ]?)++')
_ESCAPE = re.compile(r"(\\++)([ #:]?)|\$\$")
_VARIABLE = re.compile(r"^([\w.]+) *= *(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_MAX_VALUE = 1 << 20
_MAX_DEPTH = 12

Rule = tuple[list[str], list[str]]


def unfolded(text: str) -> str:
    """One line for each rule."""
    return text.replace("\\\n", " ")


def rules(text: str) -> Iterator[Rule]:
    """The rules that have prerequisites; `-MP` adds others."""
    for line in unfolded(text).split("\n"):
        if not line.startswith(("#", "\t")) and (colon := _COLON.search(line)):
            prerequisites = _names(line[colon.end() :].partition(" | ")[0])
            if prerequisites and (targets := _names(line[: colon.start()])):
                yield targets, prerequisites


def recipes(text: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """For the first target of each rule: its prerequisites from all of its rules, and its recipe's lines."""
    found: dict[str, tuple[list[str], list[str]]] = {}
    recipe: list[str] = []
    for line in unfolded(text).split("\n"):
        if line.startswith("\t"):
            recipe.append(line[1:])
        elif not line.startswith("#") and (colon := _COLON.search(line)):
            for target in _names(line[: colon.start()])[:1]:
                prerequisites, recipe = found.setdefault(target, ([], []))
                prerequisites += _names(line[colon.end() :].partition(" | ")[0])
    return ((target, prerequisites, recipe) for target, (prerequisites, recipe) in found.items())


def _names(text: str) -> list[str]:
    if "\\" in text or "$" in text or '"' in text or not text.isascii():
        return list(map(_unescaped, _WORD.findall(text)))
    return text.split()


@lru_cache(maxsize=1 << 16)
def _unescaped(word: str) -> str:
    def plain(match: re.Match[str]) -> str:
        slashes, escaped = match.groups()
        if not escaped:
            return slashes or "$"
        # gcc doubles the backslashes that stand before a space.
        return slashes[: len(slashes) // 2 if escaped == " " else -1] + escaped

    return word[1:-1] if len(word) > 1 and word[0] == word[-1] == '"' else _ESCAPE.sub(plain, word)


def compiled_output(targets: list[str], prerequisites: list[str]) -> str | None:
    """The object of a compiler's rule; None for any other rule."""
    for at, target in enumerate(targets):
        if target.lower().endswith(OBJECT_ENDINGS) or ".gch/" in target:
            # -MT leaves the spaces in a name unescaped.
            start = at
            while start and "." not in base_name(targets[start - 1].replace("\\", "/")):
                start -= 1
            return " ".join(targets[start : at + 1])
    if len(targets) == 1 and is_source(prerequisites[0]):
        if targets[0].endswith(".d") and not targets[0].endswith(".ddi.d"):
            return targets[0].removesuffix(".d").removesuffix(".o") + ".o"
        # `cc -MD a.c -o a` compiles and links in one step.
        if is_program(targets[0]):
            return targets[0]
    return None


class Variables:
    """The plain `NAME = value` lines of generated makefiles."""

    def __init__(self, text: str) -> None:
        self.values: dict[str, str] = dict(_VARIABLE.findall(unfolded(text)))
        self._expanded: dict[str, str] = {}

    def expand(self, text: str, depth: int = 0) -> str:
        room = _MAX_VALUE

        def value(match: re.Match[str]) -> str:
            nonlocal room
            name = match[1]
            if name not in self._expanded:
                self._expanded[name] = ""
                if depth < _MAX_DEPTH:
                    self._expanded[name] = self.expand(self.values.get(name, ""), depth + 1)
            room -= len(self._expanded[name])
            return self._expanded[name] if room > 0 else ""

        return _REFERENCE.sub(value, text)
