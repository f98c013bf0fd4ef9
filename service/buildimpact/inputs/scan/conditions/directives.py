"""A file's directives as a tree."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from buildimpact.inputs.scan.conditions.expressions import UNKNOWN, Macro, evaluate

# A spelling is an include's name behind one of these marks: `"mesh.h`, `<vector`.
QUOTED, ANGLED, NEXT, COMPUTED = '"', "<", "+", "?"


class Inclusion(NamedTuple):
    # Its place among the file's includes. Unlike a line number, it outlasts most edits.
    place: int
    spelling: str


class Definition(NamedTuple):
    name: str
    # None for #undef.
    macro: Macro | None


class Branch(NamedTuple):
    # As an #if would write it: `#ifndef A` is `!defined A`, and `#else` is `1`.
    condition: str
    block: "Block"


class Choice(NamedTuple):
    """An #if with its #elif and #else branches."""

    branches: list[Branch]


Block = list[Inclusion | Definition | Choice]


class Directives(NamedTuple):
    # Without the include guard.
    block: Block
    guard: str | None = None
    # It has a guard or `#pragma once`.
    read_once: bool = False


def with_conditions(block: Block) -> Iterator[tuple[Inclusion | Definition, tuple[str, ...]]]:
    """Each include and definition, with the conditions that are tested on the way to it."""
    for each in block:
        if isinstance(each, Choice):
            tested: tuple[str, ...] = ()
            for condition, inner in each.branches:
                tested += (condition,)
                yield from ((item, tested + further) for item, further in with_conditions(inner))
        else:
            yield each, ()


def hidden_places(block: Block, known: Mapping[str, Macro | None]) -> set[int]:
    """The includes that are skipped whatever the macros outside `known` are, and whoever reads the file."""
    redefined = {each.name for each, _ in with_conditions(block) if isinstance(each, Definition)}

    def macro(name: str) -> Macro | None:
        return UNKNOWN if name in redefined else known.get(name, UNKNOWN)

    def hidden(block: Block, live: bool) -> Iterator[int]:
        for each in block:
            if isinstance(each, Choice):
                possible = live
                for condition, inner in each.branches:
                    value = possible and evaluate(condition, macro)
                    yield from hidden(inner, value is not False)
                    possible = possible and value is not True
            elif isinstance(each, Inclusion) and not live:
                yield each.place

    return set(hidden(block, live=True))
