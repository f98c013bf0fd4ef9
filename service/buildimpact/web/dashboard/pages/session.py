"""Sign in with a token, and out again."""

import re

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from buildimpact.web import access

# A browser reads `//host` and `/\host` as another site, and drops tabs and line ends before it does.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[^\x00-\x20\x7f]*")


def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return form_page()
    access.check_csrf(request.form)
    if access.sign_in(request.form.get("token", "")):
        return redirect(_next_page(), 303)
    return form_page(refusal="That token is unknown or revoked."), 422


def sign_out() -> ResponseReturnValue:
    # A tab that outlived its session has nothing left to end, and its form may have expired too.
    if not access.current_viewer().can_sign_out:
        return redirect(url_for("dashboard.sign_in", next=_next_page()), 303)
    access.check_csrf(request.form)
    access.sign_out()
    return redirect(url_for("dashboard.index"), 303)


def form_page(target: str | None = None, **context: object) -> str:
    return render_template("dashboard/sign_in.html", target=target or _next_page(), **context)


def this_address() -> str:
    return request.url.removeprefix(request.host_url.rstrip("/"))


def _next_page() -> str:
    wanted = request.values.get("next", "")
    return wanted if _LOCAL_ADDRESS.fullmatch(wanted) else url_for("dashboard.index")
