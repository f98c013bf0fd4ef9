"""Requests a minute, for each token, user or address. A caller's minute starts with their first request."""

import logging
import math
import threading
import time

from cachetools import TTLCache

from buildimpact.errors import InputError
from buildimpact.settings import Settings
from buildimpact.web.access import current_rule, current_viewer
from buildimpact.web.peers import client_address
from buildimpact.web.problems import HttpError

_MINUTE = 60
_MOST_CALLERS = 100_000
# How long each process counts by itself after Redis has failed.
_ALONE_SECONDS = 10

_log = logging.getLogger(__name__)


class RateLimiter:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        self._own = _OwnCounts()
        self._shared = _SharedCounts(settings.rate_limit_url) if settings.rate_limit_url else None

    def enforce(self) -> None:
        if current_rule() == "probe":
            return
        viewer = current_viewer()
        setting, caller = "requests_per_minute", f"{viewer.token_id}:{viewer.name}"
        if viewer.scope is None:
            setting, caller = "anonymous_requests_per_minute", client_address()
        count, seconds_left = (self._shared and self._shared.add(caller)) or self._own.add(caller)
        if count > (limit := getattr(self._limits, setting)):
            wait = max(1, math.ceil(seconds_left))
            raise HttpError(
                429,
                f"more than {limit:,} requests in a minute",
                hint=f"Wait {wait} s, or raise limits.{setting} in the settings.",
                headers={"Retry-After": str(wait)},
            )


class _OwnCounts:
    def __init__(self) -> None:
        self._windows: TTLCache[str, list[float]] = TTLCache(_MOST_CALLERS, _MINUTE)
        self._lock = threading.Lock()

    def add(self, caller: str) -> tuple[float, float]:
        """The caller's requests in their minute, and the seconds left of it."""
        now = time.monotonic()
        with self._lock:
            window = self._windows.setdefault(caller, [0, now + _MINUTE])
            window[0] += 1
            return window[0], window[1] - now


class _SharedCounts:
    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError as error:
            raise InputError(
                "rate_limit_url needs the Redis client", hint="Run: pip install redis"
            ) from error
        self._redis = redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1)
        self._failure = redis.RedisError
        self._alone_until = 0.0

    def add(self, caller: str) -> tuple[float, float] | None:
        """None while Redis does not answer: it must not take the service down with it."""
        if time.monotonic() < self._alone_until:
            return None
        key = f"buildimpact:rate:{caller}"
        commands = self._redis.pipeline()
        commands.set(key, 0, ex=_MINUTE, nx=True)
        commands.incr(key)
        commands.ttl(key)
        try:
            _, count, seconds_left = commands.execute()
        except self._failure as error:
            _log.warning("counting requests in this process only: %s", error)
            self._alone_until = time.monotonic() + _ALONE_SECONDS
            return None
        return count, seconds_left
