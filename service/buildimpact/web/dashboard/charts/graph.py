"""A header's neighbourhood in columns: includers on the left, what it includes on the right. In pixels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from buildimpact.model.paths import base_name, suffixes
from buildimpact.schemas.explanation import Neighbour, Neighbourhood
from buildimpact.schemas.report import Include

NODE_WIDTH, NODE_HEIGHT = 176, 40
_COLUMN, _ROW = 228, 48
MOST_ROWS = 8
_MARGIN = 20
_LETTERS = 22


@dataclass(frozen=True)
class Node:
    file: Neighbour
    label: str
    x: float
    y: float


@dataclass(frozen=True)
class Arrow:
    include: Include
    # Positions among the nodes.
    start: int
    end: int
    curve: str
    # It does not lead to the next column.
    aside: bool


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    nodes: Sequence[Node]
    arrows: Sequence[Arrow]
    # Files that are as near, but not drawn.
    omitted: int
    implied: bool
    node_width: int = NODE_WIDTH
    node_height: int = NODE_HEIGHT


def draw(near: Neighbourhood) -> Drawing:
    joined = defaultdict(list)
    for each in near.includes:
        joined[each.includer].append(each.included)
        joined[each.included].append(each.includer)
    columns = _columns(near)
    rows = max(map(len, columns.values()))
    placed: dict[str, Node] = {}
    # Outwards from the header, each file level with those it is joined to, so that few arrows cross.
    for distance in sorted(columns, key=abs):
        level = {
            file.path: fmean([placed[each].y for each in joined[file.path] if each in placed] or [0])
            for file in columns[distance]
        }
        for row, file in enumerate(sorted(columns[distance], key=lambda each: level[each.path])):
            x = _MARGIN + (distance - min(columns)) * _COLUMN
            y = 4 + (row + (rows - len(level)) / 2) * _ROW
            placed[file.path] = Node(file, _label(file.path), x, y)
    positions = {path: position for position, path in enumerate(placed)}
    arrows = [
        Arrow(
            each,
            positions[each.includer],
            positions[each.included],
            _curve(placed[each.includer], placed[each.included]),
            placed[each.included].file.distance != placed[each.includer].file.distance + 1,
        )
        for each in near.includes
        if each.includer != each.included and each.includer in placed and each.included in placed
    ]
    width = 2 * _MARGIN + (max(columns) - min(columns)) * _COLUMN + NODE_WIDTH
    omitted = near.omitted + len(near.files) - len(placed)
    return Drawing(width, rows * _ROW, list(placed.values()), arrows, omitted, near.implied)


def _columns(near: Neighbourhood) -> dict[int, list[Neighbour]]:
    """By distance, the most read files that are joined to a file in the column before."""
    includes = {(each.includer, each.included) for each in near.includes}
    columns: dict[int, list[Neighbour]] = {}
    for file in sorted(near.files, key=lambda each: (abs(each.distance), -each.units)):
        if file.distance < 0:
            ways = [(file.path, each.path) for each in columns.get(file.distance + 1, ())]
        else:
            ways = [(each.path, file.path) for each in columns.get(file.distance - 1, ())]
        if (not file.distance or includes.intersection(ways)) and len(
            columns.get(file.distance, ())
        ) < MOST_ROWS:
            columns.setdefault(file.distance, []).append(file)
    return columns


def _label(path: str) -> str:
    """With its folder where that fits, to tell namesakes apart."""
    name = base_name(path)
    fitting = (each for each in suffixes(path)[-2:] if len(each) <= _LETTERS)
    return next(fitting, f"{name[: _LETTERS - 11]}…{name[-10:]}")


def _curve(start: Node, end: Node) -> str:
    from_y, to_y = start.y + NODE_HEIGHT / 2, end.y + NODE_HEIGHT / 2
    from_x = start.x if end.x < start.x else start.x + NODE_WIDTH
    to_x = end.x if end.x > start.x else end.x + NODE_WIDTH
    bend = from_x + _MARGIN if start.x == end.x else (from_x + to_x) / 2
    return f"M{from_x:g} {from_y:g}C{bend:g} {from_y:g} {bend:g} {to_y:g} {to_x:g} {to_y:g}"
