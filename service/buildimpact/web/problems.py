"""Every failure as one problem (RFC 9457): JSON for programs, and a page for people."""

import errno
import logging
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import msgspec
from flask import Flask, Response, current_app, g, make_response, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from buildimpact.errors import (
    BuildImpactError,
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from buildimpact.jobs.tasks import out_of_memory

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 2

_PAGE_RENDERER = "buildimpact.error_page"
_FOR_PROGRAMS = ("/api/", "/healthz", "/readyz", "/metrics")
_STATUSES = {LimitError: 413, InputError: 422, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
_LONGEST_DETAIL = 2000
_MOST_DISCARDED = 64 << 20

_log = logging.getLogger(__name__)


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """`detail` is the cause and `hint` the next step. `request_id` finds the request in the log."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    hint: str | None = None
    request_id: str | None = None


class HttpError(BuildImpactError):
    """A failure that only HTTP has."""

    def __init__(
        self, status: int, message: str, *, hint: str | None = None, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.status = status
        self.headers = headers or {}


def install(app: Flask) -> None:
    app.register_error_handler(Exception, _respond)


def render_pages_with(app: Flask, renderer: Callable[[Problem], ResponseReturnValue]) -> None:
    """Have `renderer` answer failures outside the API. Unless it sets a status, the problem's is used."""
    app.extensions[_PAGE_RENDERER] = renderer


def _respond(error: Exception) -> Response:
    failure = _as_http(error)
    g.problem = detail = _tidy(failure.message)
    problem = Problem(
        title=HTTPStatus(failure.status).phrase,
        status=failure.status,
        detail=detail,
        hint=failure.hint and _tidy(failure.hint),
        request_id=g.get("request_id"),
    )
    renderer = current_app.extensions.get(_PAGE_RENDERER)
    if renderer is None or request.path.startswith(_FOR_PROGRAMS):
        response = Response(msgspec.json.encode(problem) + b"\n", mimetype=MEDIA_TYPE)
    else:
        response = make_response(renderer(problem))
    if response.status_code == 200:
        response.status_code = failure.status
    response.headers.update(failure.headers)
    if failure.status == 503:
        response.headers["Retry-After"] = str(RETRY_SECONDS)
    # After a 400 the body has ended or stalled, so there is nothing more to read.
    if failure.status != 400:
        _discard_body()
    return response


def _discard_body() -> None:
    """Most clients read nothing until they have sent everything, and would see only a broken connection."""
    if request.environ.get("wsgi.input_terminated") and 0 < (request.content_length or 0) <= _MOST_DISCARDED:
        with suppress(OSError):
            while request.input_stream.read(1 << 18):
                pass


def _as_http(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    fields = {"fields": {"request_id": g.get("request_id")}}
    if isinstance(error, UnavailableError):
        # Its message names the database's host or file, and the caller may be anyone.
        _log.error("%s", error, extra=fields)
        return HttpError(
            503, "the database is busy or unavailable", hint="Try again shortly. The service's log says why."
        )
    if isinstance(error, BuildImpactError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        return HttpError(status, error.message, hint=error.hint)
    if isinstance(error, HTTPException):
        return _of_flask(error)
    _log.error("a request failed", exc_info=error, extra=fields)
    if isinstance(error, MemoryError):
        return _as_http(out_of_memory())
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return HttpError(503, "the service's disk is full", hint="Try again once there is room on it.")
    return HttpError(500, "the service failed unexpectedly", hint="Its log has the cause, under request_id.")


def _of_flask(error: HTTPException) -> HttpError:
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        message = f"this address does not take {request.method}"
        return HttpError(405, message, hint=f"Use {allowed}.", headers={"Allow": allowed})
    if error is request.routing_exception:
        return HttpError(404, "there is nothing at this address", hint="/api/docs lists the API's routes.")
    return HttpError(error.code or 500, error.description or error.name)


def _tidy(text: str) -> str:
    """Messages quote input, which may be long or not Unicode."""
    if len(text) > _LONGEST_DETAIL:
        text = f"{text[: _LONGEST_DETAIL // 2]}…{text[-_LONGEST_DETAIL // 2 :]}"
    return text.encode(errors="backslashreplace").decode()
