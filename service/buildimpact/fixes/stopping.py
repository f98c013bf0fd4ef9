"""End a run early, at a time limit or on a signal."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from math import inf

from buildimpact.schemas.fix import Stop
from buildimpact.toolchain.running import Runner


class Stopper:
    def __init__(self) -> None:
        self.reason: Stop = "finished"
        self._started = time.monotonic()
        self._limit_seconds = inf
        self._runner: Runner | None = None

    def stop(self, reason: Stop) -> None:
        """This may be called from any thread, and from a signal handler."""
        self.reason = reason
        if self._runner:
            # The thread that a signal interrupts may hold the runner's lock.
            threading.Thread(target=self._runner.cancel).start()

    def check(self) -> None:
        """Raises CancelledError once the run should end, as the runner does."""
        if self.reason != "finished":
            raise CancelledError

    def seconds_left(self) -> float:
        return self._limit_seconds - (time.monotonic() - self._started)

    @contextmanager
    def watching(self, runner: Runner, limit_seconds: float | None) -> Iterator[None]:
        self._runner, self._limit_seconds = runner, limit_seconds or inf
        timer = threading.Timer(min(self.seconds_left(), threading.TIMEOUT_MAX), self.stop, ["time_limit"])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
