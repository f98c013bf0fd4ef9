"""Requests to one origin, with its token, retried until a deadline."""

import threading
import time
import urllib.request
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from urllib.parse import unquote, urljoin

import urllib3
from urllib3 import BaseHTTPResponse, Retry, Timeout
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError, MaxRetryError
from urllib3.util import Url, parse_url

from buildimpact.addresses import is_loopback
from buildimpact.errors import InputError, UnavailableError

TRANSIENT = frozenset({429, 502, 503, 504})

_RETRY = Retry(total=4, allowed_methods=None, backoff_factor=0.5, backoff_jitter=0.2)
_CONNECT_SECONDS = 10
_MOST_REDIRECTS = 3
_PORTS = {"http": 80, "https": 443}

# The seconds to wait before asking again: 0 to back off as usual, None if the response is final.
Pause = Callable[[BaseHTTPResponse], float | None]


class Endpoint:
    """The token goes to the origin of `url` and nowhere else, and never into a message."""

    def __init__(self, name: str, url: str, token: str | None, header: str, pause: Pause) -> None:
        self.name = name
        self.url = url.strip().rstrip("/")
        parts = _parsed(self.url)
        if parts is None or parts.auth or parts.query or parts.fragment:
            raise InputError(
                f"the URL of {name} cannot be used",
                hint="Write it as https://host/ or https://host/prefix, with no password or query.",
            )
        self._origin = _origin(parts)
        self._pause = pause
        self._token = (token or "").strip()
        self._headers = {"User-Agent": "buildimpact", "Accept": "application/json"}
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError(f"the token for {name} has a character no token has", hint="Copy it again.")
        if self._token:
            self._headers[header] = f"Bearer {self._token}" if header == "Authorization" else self._token
        self._pool = _pool_for(parts)

    def request(
        self,
        method: str,
        url: str,
        deadline: float,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> BaseHTTPResponse:
        """A final response, whatever its status. `deadline` is on the clock of `time.monotonic`."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._retried(method, url, deadline, body, {**self._headers, **(headers or {})})
            if not (location := response.get_redirect_location()):
                return response
            url = self.follow(url, location)
            if response.status == 303:
                method, body, headers = "GET", None, None
        raise InputError(f"{self.name} at {self.url} redirects in a loop", hint="Check the URL.")

    def follow(self, url: str, reference: str) -> str:
        """Where a Location or Link header leads from `url`."""
        parts = _parsed(reference, url)
        if parts is None or _origin(parts) != self._origin:
            elsewhere = f"{parts.scheme}://{parts.netloc}" if parts else "a malformed URL"
            raise InputError(
                f"{self.name} at {self.url} points to {self.quoted(elsewhere)}",
                hint="A token is never sent to another origin. If that one is right, use it as the URL.",
            )
        return parts.url

    def quoted(self, text: str) -> str:
        """The other side's words, fit for a log."""
        return " ".join((text.replace(self._token, "***") if self._token else text).split())[:1000]

    def _retried(
        self, method: str, url: str, deadline: float, body: bytes | None, headers: Mapping[str, str]
    ) -> BaseHTTPResponse:
        # Driven by hand, because urllib3 would give each attempt the whole timeout anew.
        retry = _RETRY
        while True:
            left = max(deadline - time.monotonic(), 0.001)
            timeout = Timeout(connect=min(left, _CONNECT_SECONDS), total=left)
            send = partial(self._pool.request, method, url, body, headers=headers, timeout=timeout)
            try:
                response = _within(left, partial(send, retries=False, redirect=False))
            except (HTTPError, TimeoutError) as error:
                cause, pause = self.quoted(str(error.__cause__ or error)), 0.0
                repeatable = method != "POST"
            else:
                if (asked := self._pause(response)) is None:
                    return response
                cause, pause = f"HTTP {response.status}", asked
                # A POST may have taken effect, unless a rate limit turned it away.
                repeatable = method != "POST" or response.status < 500
            try:
                retry = retry.increment(method, url)
            except MaxRetryError:
                repeatable = False
            pause = max(pause, retry.get_backoff_time())
            if not repeatable or time.monotonic() + pause >= deadline:
                raise UnavailableError(
                    f"{self.name} at {self.url} is not available: {cause}",
                    hint="Check the URL, or try again later.",
                )
            time.sleep(pause)


def _within(seconds: float, exchange: Callable[[], BaseHTTPResponse]) -> BaseHTTPResponse:
    """A socket's timeout starts anew with each byte, and does not cover looking a name up."""
    outcome: Future[BaseHTTPResponse] = Future()

    def run() -> None:
        try:
            outcome.set_result(exchange())
        except Exception as error:
            outcome.set_exception(error)

    # An executor's thread would keep the process alive until the other side has finished.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise TimeoutError("the exchange timed out")
    return outcome.result()


def retry_after(response: BaseHTTPResponse) -> float | None:
    try:
        return _RETRY.get_retry_after(response)
    except InvalidHeader:
        return None


def _parsed(reference: str, base: str = "") -> Url | None:
    try:
        parts = parse_url(urljoin(base, reference))
    except (LocationParseError, ValueError):
        return None
    return parts if parts.scheme in _PORTS and parts.host else None


def _origin(parts: Url) -> tuple[str | None, str | None, int]:
    return parts.scheme, parts.host, parts.port or _PORTS[parts.scheme or ""]


def _pool_for(parts: Url) -> urllib3.PoolManager:
    setting = urllib.request.getproxies().get(parts.scheme or "")
    # A proxy would reach its own loopback, not ours.
    if not setting or is_loopback(parts.host or "") or urllib.request.proxy_bypass(parts.netloc or ""):
        return urllib3.PoolManager()
    if (proxy := _parsed(setting if "://" in setting else f"http://{setting}")) is None:
        raise InputError(f"{parts.scheme}_proxy cannot be used", hint="Write it as http://host:port.")
    credentials = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth) if proxy.auth else None)
    return urllib3.ProxyManager(f"{proxy.scheme}://{proxy.netloc}", proxy_headers=credentials)
