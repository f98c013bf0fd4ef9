"""A figure for each commit, oldest on the left, as a stepped line or as bars."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from buildimpact.schemas.history import CommitRow
from buildimpact.web.dashboard.charts.axes import Axis, Scale, Tick

# Past this, neighbours share a column, which leads to the most telling of them.
MOST_COLUMNS = 250
_DATES = 5
# The axis spans at least this share of the highest value, so that a nearly flat line looks flat.
_LEAST_SPAN = 0.1


@dataclass(frozen=True)
class Sample:
    commit: CommitRow
    # None leaves a gap.
    value: float | None
    # Of the commits in one column, that with the greatest weight stands for it.
    weight: float = 0
    # A number to mark the commit with, and whether it made things worse.
    mark: int | None = None
    worse: bool = True


@dataclass(frozen=True)
class Point:
    commit: str
    text: str
    # The column that answers to the pointer.
    left: float
    width: float
    x: float
    y: float
    mark: int | None
    worse: bool


@dataclass(frozen=True)
class Timeline:
    ticks: Sequence[Tick]
    dates: Sequence[Tick]
    points: Sequence[Point]
    # SVG paths in a box of 100 by 100. Bars have none.
    line: str = ""
    area: str = ""


def moment(commit: CommitRow) -> datetime:
    return commit.committed_at or commit.received_at


def line_chart(samples: Sequence[Sample], scale: Scale, describe: Callable[[Sample], str]) -> Timeline | None:
    """None if no sample has a value."""
    if not (values := [each.value for each in samples if each.value is not None]):
        return None
    low, high = min(values), max(values)
    margin = max(0, _LEAST_SPAN * high - (high - low)) / 2
    axis = Axis(max(0, low - margin), high + margin, scale)
    runs = _runs(samples, axis)
    return Timeline(
        axis.ticks,
        _dates(samples),
        _points(samples, axis, describe),
        line="".join(f"M{left} {steps}" for left, steps in runs),
        area="".join(f"M{left} {steps}V100H{left}Z" for left, steps in runs),
    )


def bar_chart(samples: Sequence[Sample], scale: Scale, describe: Callable[[Sample], str]) -> Timeline | None:
    """None if no sample has a value."""
    if not (values := [each.value for each in samples if each.value is not None]):
        return None
    axis = Axis(0, max(values), scale)
    return Timeline(axis.ticks, _dates(samples), _points(samples, axis, describe))


def _x(position: float, samples: Sequence[Sample]) -> float:
    return round(100 * position / len(samples), 2)


def _runs(samples: Sequence[Sample], axis: Axis) -> list[tuple[float, str]]:
    """Each unbroken stretch of the line: where it starts, and the rest of its path."""
    runs: list[tuple[float, list[str]]] = []
    last = None
    for position, sample in enumerate(samples):
        y = None if sample.value is None else round(100 - axis.at(sample.value), 1)
        end = f"H{_x(position + 1, samples)}"
        if y is not None and last is None:
            runs.append((_x(position, samples), [str(y), end]))
        elif y is not None and y == last:
            runs[-1][1][-1] = end
        elif y is not None:
            runs[-1][1].extend((f"V{y}", end))
        last = y
    return [(left, "".join(steps)) for left, steps in runs]


def _points(samples: Sequence[Sample], axis: Axis, describe: Callable[[Sample], str]) -> list[Point]:
    columns = min(len(samples), MOST_COLUMNS)
    points = []
    for column, (start, stop) in enumerate(pairwise(n * len(samples) // columns for n in range(columns + 1))):
        known = {n: value for n in range(start, stop) if (value := samples[n].value) is not None}
        marked = [n for n in known if samples[n].mark]
        for position in marked or sorted(known, key=lambda n: samples[n].weight)[-1:]:
            sample = samples[position]
            points.append(
                Point(
                    sample.commit.commit,
                    describe(sample),
                    left=round(100 * column / columns, 2),
                    width=round(100 / columns, 2),
                    x=_x(position + 0.5, samples),
                    y=round(100 - axis.at(known[position]), 1),
                    mark=sample.mark,
                    worse=sample.worse,
                )
            )
    return points


def _dates(samples: Sequence[Sample]) -> list[Tick]:
    span = abs(moment(samples[-1].commit) - moment(samples[0].commit))
    form = "%b %Y" if span.days > 300 else "%d %b %Y" if span.days > 2 else "%d %b %H:%M"
    positions = sorted({round(n * (len(samples) - 1) / (_DATES - 1)) for n in range(_DATES)})
    return [Tick(_x(n + 0.5, samples), f"{moment(samples[n].commit):{form}}".lstrip("0")) for n in positions]
