"""The dashboard: server-rendered pages over the same workflows as the API."""

from flask import Blueprint, Flask, Response, g

from buildimpact.jobs.background import StillRunning
from buildimpact.web.access import allow
from buildimpact.web.dashboard import wording
from buildimpact.web.dashboard.pages import (
    badge,
    commits,
    cuts,
    failures,
    header,
    hotspots,
    projects,
    session,
)
from buildimpact.web.dashboard.scope import NothingRecorded, in_scope
from buildimpact.web.problems import render_pages_with

# No inline script or style, and nothing from another origin.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def register(app: Flask) -> None:
    """Add the dashboard's pages to `app`."""
    pages = Blueprint("dashboard", __name__, static_folder="static", template_folder="templates")
    pages.get("/")(allow("anyone")(projects.index))
    pages.route("/sign-in", methods=["GET", "POST"])(allow("anyone")(session.sign_in))
    pages.post("/sign-out")(allow("anyone")(session.sign_out))
    # These pages show a whole branch, so they ignore a commit in the URL.
    of_a_branch = (projects.overview, commits.commits, hotspots.hotspots)
    for address, view in (
        ("", projects.overview),
        ("/badge.svg", badge.badge),
        ("/commits", commits.commits),
        ("/commits/<commit>", commits.commit),
        ("/compare", commits.compare),
        ("/headers", commits.headers),
        ("/header", header.header),
        ("/hotspots", hotspots.hotspots),
        ("/cuts", cuts.cuts),
        ("/cuts/top", cuts.top_cuts),
        ("/what-if", cuts.what_if),
    ):
        route = in_scope(view, pinnable=view not in of_a_branch)
        pages.get(f"/projects/<project>{address}")(allow("read")(route))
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
