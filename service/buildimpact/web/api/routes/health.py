"""Probes for a load balancer or a supervisor."""

from flask import Blueprint, Response
from msgspec import Struct

from buildimpact.web.api.answers import json_answer
from buildimpact.web.api.operations import operation
from buildimpact.web.context import current_catalog

routes = Blueprint("health", __name__)


class Health(Struct, frozen=True):
    status: str


@operation(routes, "GET", "/healthz", "probe", {200: Health})
def check_alive() -> Response:
    """Whether the process answers."""
    return json_answer(Health("ok"))


@operation(routes, "GET", "/readyz", "probe", {200: Health})
def check_ready() -> Response:
    """Whether the database answers and has this release's schema."""
    current_catalog().store.check()
    return json_answer(Health("ok"))
