"""Pages for what cannot be shown."""

from flask import g, render_template, request

from buildimpact.web.dashboard.pages import session, upload
from buildimpact.web.problems import Problem


def problem_page(problem: Problem) -> str:
    """A form that was refused comes back with the cause, and a private page asks for a token in place."""
    if problem.status == 401:
        return session.form_page(session.this_address(), needed=True)
    if request.endpoint == "dashboard.upload":
        return upload.form_page(g.get("typed", {}), problem=problem)
    if request.endpoint == "dashboard.sign_in" and problem.status == 403 and request.method == "POST":
        return session.form_page(refusal=f"{problem.detail.capitalize()}. {problem.hint}")
    return render_template("dashboard/error.html", problem=problem)


def nothing_recorded(_error: Exception) -> str:
    return render_template("dashboard/empty.html")


def still_running(_error: Exception) -> tuple[str, int, dict[str, str]]:
    return render_template("dashboard/running.html"), 202, {"Refresh": "1"}
