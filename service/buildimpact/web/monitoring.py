"""An id, a log line and metrics for every request. No metric names a project."""

import logging
import os
import re
import secrets
import time
from http import HTTPMethod

from flask import Response, g, request

from buildimpact.web.access import allow, current_viewer, unauthorized
from buildimpact.web.context import current_settings
from buildimpact.web.peers import client_address

# Where prometheus_client keeps each process's numbers. It reads this variable when it is first imported.
METRICS_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_REQUEST_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
_METHODS = frozenset(HTTPMethod)

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Histogram
        from prometheus_client.multiprocess import MultiProcessCollector

        self._registry = CollectorRegistry()
        own: CollectorRegistry | None = self._registry
        if os.environ.get(METRICS_FOLDER_VARIABLE):
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            own = None
        labels = ("method", "route")
        self._requests = Counter(
            "buildimpact_http_requests", "Requests answered.", (*labels, "status"), registry=own
        )
        self._seconds = Histogram(
            "buildimpact_http_request_seconds", "Time to answer.", labels, buckets=_BUCKETS, registry=own
        )

    def begin(self) -> None:
        g.started = time.perf_counter()
        given = request.headers.get("X-Request-ID", "")
        g.request_id = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)

    def finish(self, response: Response) -> Response:
        seconds, status, viewer = time.perf_counter() - g.started, response.status_code, g.get("viewer")
        response.headers["X-Request-ID"] = g.request_id
        # Labels come from small fixed sets, whatever a client sends.
        method = request.method if request.method in _METHODS else "other"
        route = request.url_rule.rule if request.url_rule else "unknown"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        fields = {
            "request_id": g.request_id,
            "method": method,
            "path": request.path,
            "status": status,
            "seconds": round(seconds, 4),
            "client": client_address(),
            "caller": viewer and (viewer.token_id or viewer.name),
        }
        fields |= {name: g.get(name) for name in ("problem", "job") if name in g}
        _log.info("request", extra={"fields": fields})
        return response

    @allow("probe")
    def metrics(self) -> Response:
        from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

        if not current_settings().public_metrics and current_viewer().scope is None:
            raise unauthorized()
        return Response(generate_latest(self._registry), content_type=CONTENT_TYPE_LATEST)
