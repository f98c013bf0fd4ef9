"""The parts of a snapshot: units, includes, and the build's other steps."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec
from pyroaring import FrozenBitMap

# An includer, and the file that it includes.
Edge = tuple[str, str]

# "configure" runs before the build: it writes the build tool's own files or fills in a template, and leaves
# an unchanged output untouched. "symbols" lists what a shared library exports, so that its users are linked
# again only when that list changes.
StepKind = Literal["generate", "copy", "link", "configure", "symbols"]


class Unit(msgspec.Struct, frozen=True, array_like=True):
    """One compilation."""

    # Its identity across snapshots: the output relative to the build folder, else `source`, `source#2`, ...
    key: str
    source: str
    # Files read without an #include line: -include, /FI, a precompiled header.
    forced: tuple[str, ...] = ()


class IncludeLine(NamedTuple):
    """One #include line, and a file that it leads to."""

    includer: str
    target: str
    line: int


class Include(msgspec.Struct, frozen=True):
    """One file's include of another, however many lines name it."""

    includer: str
    target: str
    # In order. Empty if they are not known.
    lines: tuple[int, ...]
    # The units that follow at least one of the lines.
    followers: FrozenBitMap
    # Those of the followers that are only assumed to be, because a condition could not be decided.
    assumed: FrozenBitMap


class Step(msgspec.Struct, frozen=True):
    """A step of the build that is no compilation. A change to an input runs it again."""

    kind: StepKind
    # Units, by their keys; and files, other steps' outputs among them, by their paths in the snapshot.
    inputs: tuple[str, ...]
    # Files. A "configure" step also lists, by their keys, the units whose commands it may change.
    outputs: tuple[str, ...]


def numbered(key: str, seen: Counter[str]) -> str:
    """`key`, then `key#2`, and so on."""
    seen[key] += 1
    return key if seen[key] == 1 else f"{key}#{seen[key]}"


def units_of(sources: Iterable[str]) -> tuple[Unit, ...]:
    """Units known only by their sources, one for each time that a source is named."""
    seen: Counter[str] = Counter()
    return tuple(Unit(numbered(source, seen), source) for source in sources)
