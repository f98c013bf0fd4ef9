"""Requests a minute, for each token, user or address."""

import logging
import math
import time

from limits import RateLimitItemPerMinute
from limits.errors import ConfigurationError, StorageError
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from buildimpact.errors import InputError
from buildimpact.settings import Settings
from buildimpact.web.access import current_rule, current_viewer
from buildimpact.web.peers import client_address
from buildimpact.web.problems import HttpError

# How long each process counts by itself after Redis has failed.
_ALONE_SECONDS = 10

_log = logging.getLogger(__name__)


class RateLimiter:
    def __init__(self, settings: Settings) -> None:
        self._known = RateLimitItemPerMinute(settings.limits.requests_per_minute)
        self._anonymous = RateLimitItemPerMinute(settings.limits.anonymous_requests_per_minute)
        self._own = FixedWindowRateLimiter(MemoryStorage())
        self._shared = _over_redis(settings.rate_limit_url) if settings.rate_limit_url else self._own
        self._alone_until = 0.0

    def enforce(self) -> None:
        if current_rule() == "probe":
            return
        try:
            self._count(self._shared if time.monotonic() >= self._alone_until else self._own)
        except StorageError as error:
            _log.warning("counting requests in this process only: %s", error.storage_error)
            self._alone_until = time.monotonic() + _ALONE_SECONDS
            self._count(self._own)

    def _count(self, counter: FixedWindowRateLimiter) -> None:
        viewer = current_viewer()
        limit, key = self._known, f"{viewer.token_id}:{viewer.name}"
        if viewer.scope is None:
            limit, key = self._anonymous, client_address()
        if counter.hit(limit, key):
            return
        seconds = max(1, math.ceil(counter.get_window_stats(limit, key).reset_time - time.time()))
        setting = "requests_per_minute" if viewer.scope else "anonymous_requests_per_minute"
        raise HttpError(
            429,
            f"more than {limit.amount:,} requests in a minute",
            hint=f"Wait {seconds} s, or raise limits.{setting} in the settings.",
            headers={"Retry-After": str(seconds)},
        )


def _over_redis(url: str) -> FixedWindowRateLimiter:
    try:
        storage = RedisStorage(
            url, key_prefix="buildimpact", wrap_exceptions=True, socket_timeout=1, socket_connect_timeout=1
        )
    except ConfigurationError as error:
        raise InputError(
            "rate_limit_url needs the Redis client", hint="Install it with: pip install 'buildimpact[worker]'"
        ) from error
    return FixedWindowRateLimiter(storage)
