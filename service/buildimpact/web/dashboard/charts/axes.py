"""Axes with round ticks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from buildimpact.render.numbers import size

_STEPS = 4


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    """How the values of one measure are written on an axis, and which steps are round."""

    label: Callable[[float], str]
    # A value at least this large is stepped in multiples of it: minutes and hours, for seconds.
    units: tuple[float, ...] = (1,)
    smallest_step: float = 1


def _compact(value: float) -> str:
    for suffix, unit in (("M", 1e6), ("k", 1e3)):
        if value >= unit:
            return f"{value / unit:.4g}{suffix}"
    return f"{value:.4g}"


def _time(seconds: float) -> str:
    for suffix, unit in (("h", 3600), ("min", 60)):
        if seconds >= 3 * unit:
            return f"{seconds / unit:.3g} {suffix}"
    return f"{seconds:.3g} s"


COUNTS = Scale(_compact)
BYTES = Scale(lambda value: (size(value) or "").replace(".0 ", " "))
SECONDS = Scale(_time, (1, 60, 3600), 0.01)


class Axis:
    """Runs from a round value at or below `low` to one at or above `high`."""

    def __init__(self, low: float, high: float, scale: Scale = COUNTS) -> None:
        unit = max((each for each in scale.units if high >= 3 * each), default=1)
        rough = max((high - low) / _STEPS, scale.smallest_step) / unit
        power = 10.0 ** math.floor(math.log10(rough))
        step = unit * next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        self._low, self._span = first * step, (last - first) * step
        self.ticks = [Tick(self.at(n * step), scale.label(n * step)) for n in range(first, last + 1)]

    def at(self, value: float) -> float:
        """How far along the axis `value` lies, from 0 to 100."""
        return round(100 * (value - self._low) / self._span, 2)
