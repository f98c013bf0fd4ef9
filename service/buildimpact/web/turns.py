"""Which requests of a process run, and which wait.

Every request has a thread, so one that waits costs the others nothing. Each route of each project runs a few
requests at once. A project's slow cuts therefore hold up only its own further requests for cuts.
"""

import threading
from collections import Counter
from collections.abc import Hashable

from flask import g, request

from buildimpact.web.access import current_rule
from buildimpact.web.problems import HttpError

# The server's threads. Those beyond the requests that are let in serve probes, and turn the rest away.
THREADS = 2048
MOST_IN_ALL = 1536
MOST_OF_A_PROJECT = 768
MOST_OF_A_ROUTE = 512


class Turns:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._lock = threading.Lock()
        # The requests that run or wait: in all, of each project, and of each of its routes.
        self._present = Counter[Hashable]()
        self._queues: dict[Hashable, threading.Semaphore] = {}

    def admit(self) -> None:
        """Runs before the token is looked up, since a frozen database makes requests wait for that too."""
        if current_rule() != "probe":
            g.counted_in = []
            with self._lock:
                self._count(None, MOST_IN_ALL)

    def wait(self) -> None:
        """Runs after access is checked, so that a stranger takes none of a project's turns."""
        if "counted_in" not in g:
            return
        project = (request.view_args or {}).get("project", "")
        route = project, request.endpoint
        with self._lock:
            self._count(project, MOST_OF_A_PROJECT)
            self._count(route, MOST_OF_A_ROUTE)
            if (queue := self._queues.get(route)) is None:
                queue = self._queues[route] = threading.Semaphore(self._at_once)
        queue.acquire()
        g.turn = queue

    def leave(self, _error: BaseException | None) -> None:
        if queue := g.pop("turn", None):
            queue.release()
        with self._lock:
            for group in g.pop("counted_in", ()):
                self._present[group] -= 1
                if not self._present[group]:
                    del self._present[group]
                    self._queues.pop(group, None)

    def _count(self, group: Hashable, most: int) -> None:
        if self._present[group] >= most:
            raise HttpError(503, "too many requests are waiting", hint="Try again shortly.")
        self._present[group] += 1
        g.counted_in.append(group)
