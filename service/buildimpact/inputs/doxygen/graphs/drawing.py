"""One graph as Doxygen drew it, whether it came as a map, an SVG, a dot file or part of a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum


class Direction(Enum):
    """The value is the suffix of the graph's file name."""

    INCLUDES = "__incl"
    INCLUDED_BY = "__dep__incl"

    @property
    def opposite(self) -> "Direction":
        return Direction.INCLUDED_BY if self is Direction.INCLUDES else Direction.INCLUDES


# Stands for the root in `Drawing.edges`. A nameless node is None there.
ROOT = ""


@dataclass(slots=True)
class Drawing:
    # The input file, for messages.
    label: str
    # The graph's file name without its ending.
    stem: str
    form: str = "maps"
    root_path: str | None = None
    # The keys of the linked nodes. The root is never linked.
    links: Sequence[str] = ()
    # Each edge leads away from the root, in either direction of graph.
    edges: Sequence[tuple[str | None, str | None]] = ()
    # With the root and nameless nodes; 0 where the format leaves those out.
    size: int = 0
    # None where the format has no way to say so.
    truncated: bool | None = None
    # Whether a link leads to a source listing, as those to undocumented files do.
    undocumented: bool = False
    # By key. In an included-by graph these are paths, in an include graph the #include spellings.
    captions: dict[str, str] = field(default_factory=dict)
    # By key: a brief description or, before 1.8.15, perhaps the caption.
    tooltips: dict[str, str] = field(default_factory=dict)
    # Whether it shows classes, calls or directories by its links or its layout.
    foreign: bool = False
    # What its arrowheads say.
    arrows: Direction | None = None

    # Worked out by `placement`.
    root: str | None = None
    direction: Direction | None = None

    @property
    def has_nameless_nodes(self) -> bool:
        return self.size > len(self.links) + 1


def majority(votes: Sequence[Direction]) -> Direction | None:
    lead = 2 * votes.count(Direction.INCLUDES) - len(votes)
    return None if not lead else Direction.INCLUDES if lead > 0 else Direction.INCLUDED_BY
