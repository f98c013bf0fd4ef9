"""Sign in with a token, and out again."""

import re

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from buildimpact.web import access

# A browser reads `//host` and `/\host` as another site, and drops tabs and line ends before it does.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[^\x00-\x20\x7f]*")


def sign_in() -> ResponseReturnValue:
    wanted = request.values.get("next", "")
    target = wanted if _LOCAL_ADDRESS.fullmatch(wanted) else url_for("dashboard.index")
    refused = False
    if request.method == "POST":
        access.check_csrf(request.form)
        if access.sign_in(request.form.get("token", "")):
            return redirect(target, 303)
        refused = True
    return render_template("dashboard/sign_in.html", target=target, refused=refused), 422 if refused else 200


def sign_out() -> ResponseReturnValue:
    access.check_csrf(request.form)
    access.sign_out()
    return redirect(url_for("dashboard.index"), 303)
