"""The helper processes of one web process, shared fairly between projects."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from buildimpact.jobs.helper_process import HelperProcess
from buildimpact.settings import Settings

# An idle helper keeps its snapshots and cut tables for this long, and then gives its memory back.
_IDLE_SECONDS = 600


class Lane(NamedTuple):
    """Calls in one lane run one after another in the same helper, so each finds the last one's caches."""

    project: str
    variant: str
    kind: str


class HelperPool:
    """Helpers start when they are needed.

    One project never has more than half of them busy, and the last free one goes to a project that has none.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._waiting: list[tuple[Lane, object]] = []
        self._busy: set[Lane] = set()
        # The one that has been idle longest comes first.
        self._idle: dict[Lane, tuple[HelperProcess, threading.Timer]] = {}

    def call(self, lane: Lane, function: Callable[..., Any], *arguments: object) -> Any:
        """Wait for a helper, and then for `function(catalog, *arguments)` in it."""
        helper = self._take(lane)
        try:
            if helper is None or not helper.alive:
                helper = HelperProcess(self._settings)
            return helper.call(function, *arguments)
        finally:
            self._give_back(lane, helper)

    def stop_idle(self) -> None:
        for lane in list(self._idle):
            self._retire(lane)

    def _take(self, lane: Lane) -> HelperProcess | None:
        """None if there is room for a new one."""
        place = lane, object()
        with self._changed:
            self._waiting.append(place)
            self._changed.wait_for(lambda: self._next() is place)
            self._waiting.remove(place)
            self._busy.add(lane)
            self._changed.notify_all()
            if (
                lane not in self._idle
                and len(self._busy) + len(self._idle) <= self._settings.helper_processes
            ):
                return None
            helper, retirement = self._idle.pop(lane if lane in self._idle else next(iter(self._idle)))
            retirement.cancel()
            return helper

    def _next(self) -> tuple[Lane, object] | None:
        """The earliest call that may start now."""
        most = self._settings.helper_processes
        free, held = most - len(self._busy), Counter(each.project for each in self._busy)
        for place in self._waiting:
            lane = place[0]
            kept_for_others = 1 if held[lane.project] else 0
            if lane not in self._busy and free > kept_for_others and held[lane.project] < most // 2:
                return place
        return None

    def _give_back(self, lane: Lane, helper: HelperProcess | None) -> None:
        with self._changed:
            self._busy.remove(lane)
            self._changed.notify_all()
            if helper and helper.alive:
                retirement = threading.Timer(_IDLE_SECONDS, self._retire, [lane])
                retirement.daemon = True
                self._idle[lane] = helper, retirement
                retirement.start()

    def _retire(self, lane: Lane) -> None:
        with self._changed:
            idle = self._idle.pop(lane, None)
        if idle:
            helper, retirement = idle
            retirement.cancel()
            helper.stop()
