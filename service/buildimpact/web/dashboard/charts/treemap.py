"""Headers as tiles within their folders, each with an area in proportion to its cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from buildimpact.model.paths import base_name, parent, suffixes
from buildimpact.schemas.history import Hotspot

# Tiles are made square for a plot of this size in pixels, and stretch with the real one.
_WIDTH, _HEIGHT = 1100, 440
_TITLE_HEIGHT, _LETTER_WIDTH, _BOLD_WIDTH = 24, 6.2, 6.9
_MOST_GROUPS = 16
# What would be smaller than this, in square pixels, is gathered in one tile.
_LEAST_AREA = 600
# A tile's shade goes by the share of all units that editing it rebuilds.
SHADES = (0.1, 0.4, 0.75)


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Tile:
    box: Box
    # None for the rest of a folder, which is `count` headers.
    header: Hotspot | None
    count: int
    cost: float
    shade: int
    # How many letters of a label fit.
    letters: int


@dataclass(frozen=True)
class Group:
    # None for the folders that are too small to draw.
    folder: str | None
    box: Box
    cost: float
    # As much of its name as fits. Empty if there is no room.
    title: str
    tiles: Sequence[Tile]


def cost_of(header: Hotspot) -> float:
    return header.rebuilds if header.compile_seconds is None else header.compile_seconds


def treemap(headers: Sequence[Hotspot], folders: Sequence[Hotspot], total_units: int) -> list[Group]:
    """`headers` come costliest first. Each of `folders` holds the headers right in it."""
    members: dict[str | None, list[Hotspot]] = defaultdict(list)
    for header in headers:
        if cost_of(header) > 0:
            members[parent(header.path) or "."].append(header)
    costs: dict[str | None, float] = {each.path: cost_of(each) for each in folders if each.path in members}
    ranked = sorted(costs, key=costs.__getitem__, reverse=True)
    if len(ranked) > _MOST_GROUPS:
        small, ranked = ranked[_MOST_GROUPS:], [*ranked[:_MOST_GROUPS], None]
        members[None] = sorted((each for name in small for each in members[name]), key=cost_of, reverse=True)
        costs[None] = sum(costs[name] for name in small)
    groups = []
    boxes = squarify([costs[name] for name in ranked], Box(0, 0, _WIDTH, _HEIGHT))
    for name, box in zip(ranked, boxes, strict=True):
        titled = box.height > 2 * _TITLE_HEIGHT and box.width > 3 * _TITLE_HEIGHT
        top = _TITLE_HEIGHT if titled else 0
        tiles = _tiles(members[name], Box(box.x, box.y + top, box.width, box.height - top), total_units)
        groups.append(
            Group(name, _in_percent(box), costs[name], _title(name, box) if titled else "", list(tiles))
        )
    return groups


def _title(folder: str | None, box: Box) -> str:
    if folder is None:
        return "Others"
    title = f"{folder}/"
    letters = int((box.width - 8) / _BOLD_WIDTH)
    return next(
        (each for each in suffixes(title)[:-1] if len(each) <= letters),
        f"{base_name(folder)[: letters - 1]}…",
    )


def _tiles(headers: Sequence[Hotspot], box: Box, total_units: int) -> Iterator[Tile]:
    least = _LEAST_AREA * sum(map(cost_of, headers)) / (box.width * box.height)
    shown: list[Hotspot | None] = [*(each for each in headers if cost_of(each) >= least)]
    if len(shown) + 1 == len(headers):
        shown = [*headers]
    rest = headers[len(shown) :]
    costs = [cost_of(each) for each in headers[: len(shown)]]
    if rest:
        shown.append(None)
        costs.append(sum(map(cost_of, rest)))
    for header, cost, tile in zip(shown, costs, squarify(costs, box), strict=True):
        shade = sum((header.units or 0) >= each * total_units for each in SHADES) if header else 0
        letters = int((tile.width - 10) / _LETTER_WIDTH) if tile.width > 52 and tile.height > 24 else 0
        yield Tile(_in_percent(tile), header, 1 if header else len(rest), cost, shade, letters)


def _in_percent(box: Box) -> Box:
    across, down = 100 / _WIDTH, 100 / _HEIGHT
    sides = (box.x * across, box.y * down, box.width * across, box.height * down)
    return Box(*(round(each, 2) for each in sides))


def squarify(weights: Sequence[float], box: Box) -> Iterator[Box]:
    """Fill `box` with strips along its shorter side. A strip grows while its tiles get more square."""
    areas = [weight * box.width * box.height / total for total in [sum(weights)] for weight in weights]
    start = 0
    while start < len(areas):
        side = max(min(box.width, box.height), 1e-9)
        stop = start + 1
        while stop < len(areas) and _worst(areas[start : stop + 1], side) <= _worst(areas[start:stop], side):
            stop += 1
        depth, along = sum(areas[start:stop]) / side, 0.0
        upright = box.width >= box.height
        for area in areas[start:stop]:
            length = area / depth
            yield (
                Box(box.x, box.y + along, depth, length)
                if upright
                else Box(box.x + along, box.y, length, depth)
            )
            along += length
        if upright:
            box = Box(box.x + depth, box.y, box.width - depth, box.height)
        else:
            box = Box(box.x, box.y + depth, box.width, box.height - depth)
        start = stop


def _worst(strip: Sequence[float], side: float) -> float:
    """The least square tile's ratio of sides."""
    depth_squared = (sum(strip) / side) ** 2
    return max(max(strip) / depth_squared, depth_squared / min(strip))
