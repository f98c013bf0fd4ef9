"""Headers by how often they are edited, against how many units an edit rebuilds."""

from collections.abc import Sequence
from dataclasses import dataclass

from buildimpact.model.paths import base_name
from buildimpact.schemas.history import Hotspot
from buildimpact.web.dashboard.charts.axes import Axis, Tick
from buildimpact.web.dashboard.charts.treemap import cost_of

MOST_DOTS = 150
_MOST_LABELS = 12
# A label's size in percent of the plot: the height, and the width of each letter.
_LABEL_HEIGHT, _LETTER_WIDTH = 4.5, 0.65


@dataclass(frozen=True)
class Dot:
    header: Hotspot
    x: float
    y: float
    radius: float
    # Where its label lies: -1 to the left, 1 to the right, 0 nowhere.
    side: int


@dataclass(frozen=True)
class Scatter:
    across: Sequence[Tick]
    up: Sequence[Tick]
    dots: Sequence[Dot]


def scatter(headers: Sequence[Hotspot]) -> Scatter | None:
    """`headers` come costliest first. Those that no unit reads any more are left out."""
    shown = [each for each in headers if each.units][:MOST_DOTS]
    if not shown:
        return None
    across = Axis(0, max(each.units or 0 for each in shown))
    up = Axis(0, max(each.edits for each in shown))
    highest = cost_of(shown[0]) or 1
    places = [(across.at(each.units or 0), round(100 - up.at(each.edits), 2)) for each in shown]
    # What a label must not cover, as its left, right and level: the dots, then the labels before it.
    taken = [(x, x, y) for x, y in places]
    dots: list[Dot] = []
    for header, (x, y) in zip(shown, places, strict=True):
        length = _LETTER_WIDTH * (len(base_name(header.path)) + 3)
        spans = {-1: (x - length, x - 1), 1: (x + 1, x + length)} if len(dots) < _MOST_LABELS else {}
        side = next((side for side, span in spans.items() if _is_free(*span, y, taken)), 0)
        if side:
            taken.append((*spans[side], y))
        dots.append(Dot(header, x, y, round(3.5 + 8 * (cost_of(header) / highest) ** 0.5, 1), side))
    return Scatter(across.ticks, up.ticks, dots)


def _is_free(left: float, right: float, y: float, taken: Sequence[tuple[float, float, float]]) -> bool:
    return 0 <= left < right <= 100 and all(
        right < start or left > end or abs(y - level) > _LABEL_HEIGHT for start, end, level in taken
    )
