"""Describe an answer once, and write it as terminal text or Markdown. Users' text stays text in both."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$]|^[-+=/]|(?<=^\d)\.")
# Forges turn these into mentions, references, emoji and links even when escaped. A word joiner stops that.
_FORGE_SYNTAX = re.compile(r"[@#!:%](?=[\w/])|(?<=www)(?=\.)")
_TEXT_WIDTH = 110


class Code(str):
    """A path or an id. Markdown sets it as code."""

    __slots__ = ()


class Line:
    """A sentence made of plain and `Code` parts."""

    def __init__(self, *parts: str, strong: bool = False) -> None:
        self.parts = parts
        self.strong = strong


@dataclass(frozen=True)
class Items:
    title: str
    items: Sequence[Line]


@dataclass(frozen=True)
class Table:
    """A heading that starts with `>` marks a column of numbers. A column of only None is left out."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    # How many rows there are in all, if `rows` is only the first of them.
    total: int = 0

    def columns(self) -> list[tuple[str, bool, list[str]]]:
        """Each column's heading, whether it is aligned right, and its cells."""
        return [
            (
                heading.removeprefix(">"),
                heading.startswith(">"),
                ["-" if cell is None else cell for cell in cells],
            )
            for heading, *cells in zip(self.headings, *self.rows, strict=True)
            if any(cell is not None for cell in cells)
        ]

    def caption(self) -> str:
        partial = self.total > len(self.rows)
        return f"{self.title} ({len(self.rows):,} of {self.total:,})" if partial else self.title


Block = Line | Items | Table
Document = Sequence[Block]


def printable(text: str) -> str:
    """Spell out the characters that would move a terminal's cursor or end a line."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _filled(document: Document) -> Iterator[Block]:
    for block in document:
        if isinstance(block, Line) or (block.items if isinstance(block, Items) else block.rows):
            yield block


def as_text(document: Document) -> str:
    return "\n\n".join("\n".join(_text_lines(block)) for block in _filled(document)) + "\n"


def _text_lines(block: Block) -> list[str]:
    if isinstance(block, Line):
        return _wrapped(block, "", "")
    if isinstance(block, Items):
        return [
            printable(block.title),
            *(line for item in block.items for line in _wrapped(item, "  ", "    ")),
        ]
    padded = []
    for heading, right, cells in block.columns():
        cells = [printable(cell) for cell in (heading, *cells)]
        width = max(map(_width, cells))
        padded.append(
            [
                " " * (width - _width(each)) + each if right else each + " " * (width - _width(each))
                for each in cells
            ]
        )
    return [
        printable(block.caption()),
        *(f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True)),
    ]


def _wrapped(line: Line, first: str, later: str) -> list[str]:
    return textwrap.wrap(
        printable("".join(line.parts)),
        _TEXT_WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )


def as_markdown(document: Document) -> str:
    return "\n\n".join("\n".join(_markdown_lines(block)) for block in _filled(document)) + "\n"


def _markdown_lines(block: Block) -> list[str]:
    if isinstance(block, Line):
        text = "".join(map(markdown_text, block.parts))
        return [f"**{text}**" if block.strong else text]
    if isinstance(block, Items):
        return [
            f"**{markdown_text(block.title)}**",
            "",
            *(f"- {_markdown_lines(item)[0]}" for item in block.items),
        ]
    columns = [
        [markdown_text(heading), "--:" if right else ":--", *map(_markdown_cell, cells)]
        for heading, right, cells in block.columns()
    ]
    rows = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    return [f"**{markdown_text(block.caption())}**", "", *rows]


def _markdown_cell(cell: str) -> str:
    if isinstance(cell, Code):
        # A table splits at `|` before code spans are read; a backslash before it would undo the escape.
        return markdown_text(str.__str__(cell)) if "\\|" in cell else markdown_text(cell).replace("|", "\\|")
    return cell if re.fullmatch(r"[-+]?[\d,.]*%?", cell) else markdown_text(cell)


def markdown_text(text: str) -> str:
    shown = printable(text)
    if isinstance(text, Code):
        fence = "`" * (max(map(len, re.findall("`+", shown)), default=0) + 1)
        padding = " " if len(fence) > 1 else ""
        return f"{fence}{padding}{shown}{padding}{fence}"
    return _FORGE_SYNTAX.sub("\\g<0>\u2060", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", shown))
