"""The dashboard: server-rendered pages over the same workflows as the API."""

from collections.abc import Callable
from functools import partial

from flask import Blueprint, Flask, Response, g
from flask.typing import ResponseReturnValue

from buildimpact.jobs.background import StillRunning
from buildimpact.web.access import allow
from buildimpact.web.dashboard import wording
from buildimpact.web.dashboard.pages import (
    badge,
    clean_build,
    commits,
    cuts,
    failures,
    header,
    hotspots,
    overview,
    projects,
    session,
    upload,
    what_if,
)
from buildimpact.web.dashboard.scope import About, NothingRecorded, Scope, in_scope
from buildimpact.web.problems import render_pages_with

# No inline script or style, and nothing from another origin.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

_PROJECT_PAGES: tuple[tuple[str, Callable[[Scope], ResponseReturnValue], About], ...] = (
    ("", overview.overview, "branch"),
    ("/commits", commits.commits, "branch"),
    ("/hotspots", hotspots.hotspots, "branch"),
    ("/commits/<commit>", commits.commit, "commit"),
    ("/headers", commits.headers, "commit"),
    ("/header", header.header, "commit"),
    ("/system-headers", clean_build.system_headers, "commit"),
    ("/precompile", clean_build.precompile, "commit"),
    ("/cuts", cuts.cuts, "commit"),
    ("/cut", cuts.cut, "commit"),
    ("/what-if", what_if.what_if, "commit"),
    ("/compare", commits.compare, "either"),
    ("/badge.svg", badge.badge, "either"),
    ("/cause", overview.cause, "either"),
    ("/first-step", overview.first_step, "either"),
    ("/cuts/top", overview.top_cuts, "either"),
    ("/system-headers/top", overview.top_system_headers, "either"),
)


def register(app: Flask) -> None:
    """Add the dashboard's pages to `app`."""
    pages = Blueprint("dashboard", __name__, static_folder="static", template_folder="templates")
    pages.get("/")(allow("anyone")(projects.index))
    form = partial(pages.route, methods=["GET", "POST"], strict_slashes=False)
    form("/sign-in")(allow("anyone")(session.sign_in))
    pages.post("/sign-out")(allow("anyone")(session.sign_out))
    # It checks the token that the form carries.
    form("/upload")(allow("anyone")(upload.upload))
    for address, view, about in _PROJECT_PAGES:
        route = allow("read")(in_scope(view, about))
        pages.get(f"/projects/<project>{address}", strict_slashes=False)(route)
    pages.register_error_handler(NothingRecorded, failures.nothing_recorded)
    pages.register_error_handler(StillRunning, failures.still_running)
    app.register_blueprint(pages)
    render_pages_with(app, failures.problem_page)
    wording.install(app.jinja_env)
    app.after_request(_confine)


def _confine(response: Response) -> Response:
    """Also for the error pages of addresses that no route has."""
    if response.mimetype in ("text/html", "image/svg+xml"):
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        # A page's address names private paths, which a forge need not learn.
        response.headers.setdefault("Referrer-Policy", "same-origin")
    # Otherwise the Back button would show a private page again after signing out.
    if response.mimetype in ("text/html", "text/csv") and (viewer := g.get("viewer")) and viewer.signed_in:
        response.headers["Cache-Control"] = "private, no-store"
    return response
