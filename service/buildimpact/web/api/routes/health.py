"""Probes for a load balancer or a supervisor."""

from concurrent.futures import ThreadPoolExecutor

from flask import Blueprint, Response
from msgspec import Struct

from buildimpact.errors import UnavailableError
from buildimpact.web.api.answers import json_answer
from buildimpact.web.api.operations import operation
from buildimpact.web.context import current_catalog, current_settings

routes = Blueprint("health", __name__)

_READY_SECONDS = 4
# The check runs in another thread, so that the probe answers in time whatever the check is waiting for.
_checks = ThreadPoolExecutor(2, "readiness")


class Health(Struct, frozen=True):
    status: str


@operation(routes, "GET", "/healthz", "probe", {200: Health})
def check_alive() -> Response:
    """Whether the process answers."""
    return json_answer(Health("ok"))


@operation(routes, "GET", "/readyz", "probe", {200: Health})
def check_ready() -> Response:
    """Whether the database answers and has this release's schema."""
    seconds = min(_READY_SECONDS, current_settings().database_wait_seconds)
    check = _checks.submit(current_catalog().store.check)
    try:
        check.result(seconds)
    except TimeoutError:
        check.cancel()
        raise UnavailableError(f"the database has not answered a probe within {seconds:g} s") from None
    return json_answer(Health("ok"))
