"""Make rules as compilers write them: `targets: prerequisites`, continued by backslash-newline.

In a name, a space is `\\ `, `#` is `\\#` and `$` is `$$`. Windows tools also write `C:\\x`, `C\\:/x`,
double-quoted names and a bare `#`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from buildimpact.inputs.compile_database import OBJECT_ENDINGS, is_program, may_be_object
from buildimpact.model.paths import base_name, is_source

_COLON = re.compile(r"(?<!\\):(?=[ \t]|$)|(?<=\.o):|(?<=\.obj):")
_WORD = re.compile(r'"[^"]*+"(?![^ \t])|(?:[^ \t\\]++|\\[\\ ]?)++')
_ESCAPE = re.compile(r"(\\++)([ #:]?)|\$\$")
_VARIABLE = re.compile(r"^(?:override |export )?([\w.]+) *(\+|\?|:*)= *(.*)", re.MULTILINE)
# `$(NAME)`, or `$(NAME:.c=.o)` with an ending replaced in each word.
_REFERENCE = re.compile(r"\$[({](\w+)(?::([^=$(){}]*+)=([^$(){}]*+))?[)}]")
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
            prerequisites = split_names(line[colon.end() :].partition(" | ")[0])
            if prerequisites and (targets := split_names(line[: colon.start()])):
                yield targets, prerequisites


def recipes(text: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """For the first target of each rule: its prerequisites from all of its rules, and its recipe's lines."""
    found: dict[str, tuple[list[str], list[str]]] = {}
    recipe: list[str] = []
    for line in unfolded(text).split("\n"):
        if line.startswith("\t"):
            recipe.append(line[1:])
        elif not line.startswith("#") and (colon := _COLON.search(line)):
            for target in split_names(line[: colon.start()])[:1]:
                prerequisites, recipe = found.setdefault(target, ([], []))
                prerequisites += split_names(line[colon.end() :].partition(" | ")[0])
    return ((target, prerequisites, recipe) for target, (prerequisites, recipe) in found.items())


def split_names(text: str) -> list[str]:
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
    # A header unit has no object, though gcc names one first.
    if targets[-1].endswith(".gcm") and "/,/" in targets[-1]:
        return targets[-1]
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
    return next((target for target in targets if may_be_object(prerequisites[0], target)), None)


def stem_of(pattern: str, name: str) -> str | None:
    """What the `%` of a pattern stands for in `name`, if it fits."""
    before, _, after = pattern.partition("%")
    fits = len(name) > len(before) + len(after) and name.startswith(before) and name.endswith(after)
    return name[len(before) : len(name) - len(after)] if fits else None


class Variables:
    """The `NAME = value` lines of a makefile. A call of a function is left as it is written."""

    def __init__(self, text: str) -> None:
        parts: dict[str, list[str]] = {}
        for name, operator, value in _VARIABLE.findall(unfolded(text)):
            if operator == "+":
                parts.setdefault(name, []).append(value)
            elif operator != "?" or name not in parts:
                parts[name] = [value]
        self.values = {name: " ".join(each) for name, each in parts.items()}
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
            if room <= 0 or match[2] is None:
                return self._expanded[name] if room > 0 else ""
            old, new = (each if "%" in match[2] else "%" + each for each in match.group(2, 3))
            words = self._expanded[name].split()
            room -= len(new) * len(words)
            stems = ((word, stem_of(old, word)) for word in words if room > 0)
            return " ".join(word if stem is None else new.replace("%", stem, 1) for word, stem in stems)

        return _REFERENCE.sub(value, text)
