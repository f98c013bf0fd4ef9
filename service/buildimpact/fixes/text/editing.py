"""Where a new include or declaration belongs in a file, and the file's text after its edits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from buildimpact.fixes.text.tokens import BYTE_ORDER_MARK

_DIRECTIVE = re.compile(r"\s*#\s*include\s*")
_BRANCHING = re.compile(r"\s*#\s*(if|el|endif)")


class Neighbour(NamedTuple):
    """An include beside which another may go."""

    line: int
    spelling: str
    # Such as a source's own header, which stays first whatever its name.
    pinned: bool


class NewInclude(NamedTuple):
    # It goes between two lines: 3.5 is after line 3.
    position: float
    spelling: str
    # It is the first of its kind, and a blank line sets it apart from the others.
    apart: bool

    def __str__(self) -> str:
        return f"#include {self.spelling}"


class ForwardDeclaration(NamedTuple):
    namespaces: tuple[str, ...]
    key: str
    name: str

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.namespaces, self.name))

    def __str__(self) -> str:
        return f"{self.key} {self.qualified_name};"


@dataclass(frozen=True)
class FileEdits:
    removed: frozenset[int] = frozenset()
    added: frozenset[NewInclude] = frozenset()
    declared: frozenset[ForwardDeclaration] = frozenset()


def _kind(spelling: str) -> tuple[bool, bool]:
    """Styles group C's system headers, C++'s, and the project's."""
    return spelling[0] == '"', spelling[0] == "<" and "." not in spelling


def place_include(spelling: str, neighbours: Sequence[Neighbour]) -> NewInclude:
    """Among the includes of its kind, in sorted order. `neighbours` is not empty."""
    free = [each for each in neighbours if not each.pinned]
    alike = [each for each in free if _kind(each.spelling) == _kind(spelling)]
    alike = alike or [each for each in free if each.spelling[0] == spelling[0]]
    if not alike:
        grouped = not free or any(b.line - a.line > 1 for a, b in pairwise(neighbours)) or len(free) > 1
        if spelling[0] == "<" and free and free[0].line > 1 + max(_pinned_lines(neighbours), default=-1):
            return NewInclude(free[0].line - 0.25, spelling, grouped)
        return NewInclude(neighbours[-1].line + 0.25, spelling, grouped)
    # The place with the most neighbours on their proper side. That suits a list that is only nearly sorted.
    earlier = [each.spelling.lower() < spelling.lower() for each in alike]
    at = max(range(len(alike) + 1), key=lambda n: (sum(earlier[:n]) - earlier[:n].count(False), n))
    folder = spelling.rpartition("/")[0]
    joins_next = at < len(alike) and (at == 0 or (folder and alike[at].spelling.startswith(f"{folder}/")))
    return NewInclude(alike[at].line - 0.5 if joins_next else alike[at - 1].line + 0.5, spelling, False)


def _pinned_lines(neighbours: Sequence[Neighbour]) -> Iterator[int]:
    return (each.line for each in neighbours if each.pinned)


class _Line(NamedTuple):
    # None for a new line.
    number: int | None
    text: str


class Editor:
    """Declarations go below the line `last_include`. `first_code` is the line at which the code begins."""

    def __init__(self, text: str, last_include: int, first_code: int | None) -> None:
        self._mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        self._lines = re.findall(r"[^\n]*\n|[^\n]+", text.removeprefix(self._mark))
        self._last_include = last_include
        self._first_code = first_code
        ended = [line for line in self._lines[:last_include] if line.endswith("\n")]
        self._end = "\r\n" if ended and ended[-1].endswith("\r\n") else "\n"

    def edited(self, edits: FileEdits) -> str:
        return self._mark + "".join(line.text for line in self._edited_lines(edits))

    def edited_in_place(self, edits: FileEdits) -> str:
        """The same, with #line directives that keep `__LINE__` as it was for every old line."""
        pieces, expected, depth, edited_depth = [self._mark], 1, 0, 0
        for number, text in self._edited_lines(edits):
            if number is not None and number != expected:
                pieces.append(f"#line {number}\n")
                edited_depth = depth
            pieces.append(text)
            expected = (expected if number is None else number) + 1
            word = match[1] if (match := _BRANCHING.match(text)) else ""
            if word in ("el", "endif") and depth <= edited_depth and not text.rstrip().endswith("\\"):
                # The last #line may have been skipped with its branch.
                expected = 0
            depth += (word == "if") - (word == "endif")
        return "".join(pieces)

    def _edited_lines(self, edits: FileEdits) -> list[_Line]:
        placed = [(float(number), _Line(number, text)) for number, text in enumerate(self._lines, 1)]
        placed = [each for each in placed if each[1].number not in edits.removed]
        new = [*self._includes(edits.added), *self._declarations(edits.declared)]
        placed += [(position, _Line(None, text + self._end)) for position, text in new]
        lines = [line for _, line in sorted(placed, key=lambda each: each[0])]
        for at, line in enumerate(lines[:-1]):
            if not line.text.endswith("\n"):
                lines[at] = line._replace(text=line.text + self._end)
        return list(_without_new_gaps(lines))

    def _includes(self, added: frozenset[NewInclude]) -> Iterator[tuple[float, str]]:
        ordered = sorted(added, key=lambda each: (each.position, _kind(each.spelling), each.spelling.lower()))
        groups = groupby(ordered, lambda each: (each.position, each.apart and each.spelling[0]))
        for (position, apart), group in groups:
            near = self._lines[max(int(position) - 1, 0) : int(position) + 1]
            directive = next((match[0] for match in map(_DIRECTIVE.match, near) if match), "#include ")
            lines = [directive + each.spelling for each in group]
            if apart:
                lines = [*lines, ""] if position % 1 > 0.5 else ["", *lines]
            yield from ((position, line) for line in lines)

    def _declarations(self, declared: frozenset[ForwardDeclaration]) -> Iterator[tuple[float, str]]:
        ordered = sorted(declared, key=lambda each: (each.namespaces, each.name))
        for namespaces, group in groupby(ordered, lambda each: each.namespaces):
            lines = [f"{each.key} {each.name};" for each in group]
            if inside := self._line_that_opens(namespaces, first=len({*(d[0] for d in ordered)}) == 1):
                spaced = not "".join(self._lines[inside : inside + 1]).strip()
                yield from ((inside + 0.5, line) for line in [*[""] * spaced, *lines, *[""] * (not spaced)])
                continue
            opening = [f"namespace {name} {{" for name in namespaces]
            closing = [f"}}  // namespace {name}" for name in reversed(namespaces)]
            comments = any(line.startswith("}") and "// namespace" in line for line in self._lines)
            block = ["", *opening, *lines, *(closing if comments else ["}"] * len(namespaces))]
            yield from ((self._last_include + 0.6, line) for line in block)

    def _line_that_opens(self, namespaces: tuple[str, ...], *, first: bool) -> int | None:
        """The line after which the file is within these namespaces, if its code begins by opening them."""
        if not (namespaces and first and self._first_code):
            return None
        between = self._lines[self._last_include : self._first_code - 1]
        if any(line.lstrip().startswith("#") for line in between):
            return None
        wanted = ("".join(f"namespace{name}{{" for name in namespaces), f"namespace{'::'.join(namespaces)}{{")
        seen = ""
        for number, line in enumerate(self._lines[self._first_code - 1 :][:8], self._first_code):
            seen += "".join(line.split())
            if seen in wanted:
                return number
        return None


def _without_new_gaps(lines: Sequence[_Line]) -> Iterator[_Line]:
    """Drop a blank line that an edit has put at the top, or next to another."""
    previous = _Line(0, "")
    for line in lines:
        were_neighbours = previous.number is not None and line.number == previous.number + 1
        if line.text.strip() or previous.text.strip() or were_neighbours:
            yield line
            previous = line
