"""Which requests of a process run, and which wait.

Every request has a thread, so one that waits costs the others nothing. Each route of each project runs a few
requests at once. A project's slow cuts therefore hold up only its own further requests for cuts.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from queue import SimpleQueue

from flask import g, request

from buildimpact.web.access import current_rule
from buildimpact.web.problems import HttpError

# The server's threads. Those beyond the requests that are let in serve probes, and turn the rest away.
THREADS = 2048
MOST_IN_ALL = 1536
MOST_OF_A_PROJECT = 768
MOST_OF_A_ROUTE = 512


@dataclass(slots=True)
class _Visit:
    """What one request holds, and must give back."""

    groups: list[Hashable]
    turn: SimpleQueue[None] | None = None


class Turns:
    """Every request passes here, so this uses a plain dict and queues, which are cheaper than Semaphores."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._lock = threading.Lock()
        # The requests that run or wait: in all, of each project, and of each of its routes.
        self._present: dict[Hashable, int] = {}
        # Each holds one item for every turn of a route that is free.
        self._free_turns: dict[Hashable, SimpleQueue[None]] = {}

    def admit(self) -> None:
        """Runs before the token is looked up, since a frozen database makes requests wait for that too."""
        if current_rule() != "probe":
            g.visit = visit = _Visit([])
            with self._lock:
                self._count(visit, None, MOST_IN_ALL)

    def wait(self) -> None:
        """Runs after access is checked, so that a stranger takes none of a project's turns."""
        if (visit := g.get("visit")) is None:
            return
        project = (request.view_args or {}).get("project", "")
        route = project, request.endpoint
        with self._lock:
            self._count(visit, project, MOST_OF_A_PROJECT)
            self._count(visit, route, MOST_OF_A_ROUTE)
            if (free := self._free_turns.get(route)) is None:
                free = self._free_turns[route] = SimpleQueue()
                for _ in range(self._at_once):
                    free.put(None)
        free.get()
        visit.turn = free

    def leave(self, _error: BaseException | None) -> None:
        if (visit := g.pop("visit", None)) is None:
            return
        if visit.turn:
            visit.turn.put(None)
        with self._lock:
            for group in visit.groups:
                self._present[group] -= 1
                if not self._present[group]:
                    del self._present[group]
                    self._free_turns.pop(group, None)

    def _count(self, visit: _Visit, group: Hashable, most: int) -> None:
        if (present := self._present.get(group, 0)) >= most:
            raise HttpError(503, "too many requests are waiting", hint="Try again shortly.")
        self._present[group] = present + 1
        visit.groups.append(group)
