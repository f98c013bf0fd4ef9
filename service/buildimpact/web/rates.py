"""Requests a minute, for each token, user or address. A caller's minute starts with their first request."""

import logging
import math
import threading
import time

from limits import RateLimitItemPerMinute
from limits.errors import ConfigurationError, StorageError
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from buildimpact.errors import InputError
from buildimpact.jobs.broker import with_verified_tls
from buildimpact.settings import Settings
from buildimpact.web.access import current_rule, current_viewer
from buildimpact.web.peers import client_address
from buildimpact.web.problems import HttpError

# How long each process counts by itself after Redis has failed.
_ALONE_SECONDS = 10

_log = logging.getLogger(__name__)


class RateLimiter:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        self._own = FixedWindowRateLimiter(MemoryStorage())
        # MemoryStorage restarts its clean-up timer unguarded, and two threads could start the same timer.
        self._own_lock = threading.Lock()
        self._shared = _in_redis(settings.rate_limit_url) if settings.rate_limit_url else None
        self._alone_until = 0.0

    def enforce(self) -> None:
        if current_rule() == "probe":
            return
        viewer = current_viewer()
        setting, caller = "requests_per_minute", f"{viewer.token_id}:{viewer.name}"
        if viewer.scope is None:
            setting, caller = "anonymous_requests_per_minute", client_address()
        if self._shared and time.monotonic() >= self._alone_until:
            try:
                self._count(self._shared, setting, caller)
                return
            except StorageError as error:
                _log.warning("counting requests in this process only: %s", error.storage_error)
                self._alone_until = time.monotonic() + _ALONE_SECONDS
        with self._own_lock:
            self._count(self._own, setting, caller)

    def _count(self, counter: FixedWindowRateLimiter, setting: str, caller: str) -> None:
        rate = RateLimitItemPerMinute(getattr(self._limits, setting))
        if not counter.hit(rate, caller):
            wait = max(1, math.ceil(counter.get_window_stats(rate, caller).reset_time - time.time()))
            raise HttpError(
                429,
                f"more than {rate.amount:,} requests in a minute",
                hint=f"Wait {wait} s, or raise limits.{setting} in the settings.",
                headers={"Retry-After": str(wait)},
            )


def _in_redis(url: str) -> FixedWindowRateLimiter:
    try:
        storage = RedisStorage(
            with_verified_tls(url),
            key_prefix="buildimpact",
            wrap_exceptions=True,
            socket_timeout=1,
            socket_connect_timeout=1,
        )
    except ConfigurationError as error:
        raise InputError("rate_limit_url needs the Redis client", hint="Run: pip install redis") from error
    return FixedWindowRateLimiter(storage)
