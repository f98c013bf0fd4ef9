"""Who is asking, and what they may do.

Every view declares a rule with `@allow(...)`, below its route. One that declares none answers 403.
"""

import hmac
import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from flask import current_app, g, request

from buildimpact.errors import NotFoundError
from buildimpact.model.history.names import NAME_PATTERN
from buildimpact.schemas.history import Project
from buildimpact.store.tokens import Scope, Token
from buildimpact.web.context import current_catalog, current_service, current_settings
from buildimpact.web.cookies import read_cookie, write_cookie
from buildimpact.web.peers import addressed_to_loopback, from_trusted_proxy
from buildimpact.web.problems import HttpError

# A scope is required for the project that the URL names. `anyone` is for views that show nothing private, or
# only `visible_projects`. `probe` is like `anyone`, but no token is looked up and no rate limit applies.
Rule = Literal["probe", "anyone"] | Scope
View = TypeVar("View", bound=Callable[..., Any])

CSRF_FIELD = "csrf_token"

_SESSION_COOKIE = "buildimpact_session"
_CSRF_COOKIE = "buildimpact_csrf"
_RANKS: dict[Rule | None, int] = {None: 0, "read": 1, "write": 2, "admin": 3}


@dataclass(frozen=True, slots=True)
class Viewer:
    # `wrong_token`: the Authorization header holds a token that is unknown or revoked.
    via: Literal["nothing", "wrong_token", "token", "session", "proxy", "no_auth"]
    # For people: the token's label or id, or the proxy's user.
    name: str | None = None
    scope: Scope | None = None
    # None covers all projects.
    project: str | None = None
    token_id: str | None = None

    @property
    def signed_in(self) -> bool:
        return self.via in ("token", "session", "proxy")

    @property
    def auth_off(self) -> bool:
        return self.via == "no_auth"

    @property
    def can_sign_out(self) -> bool:
        return self.via == "session"

    def holds(self, scope: Rule, project: str) -> bool:
        return _RANKS[self.scope] >= _RANKS[scope] and self.project in (None, project)


_NOBODY = Viewer("nothing")


def allow(rule: Rule) -> Callable[[View], View]:
    def declare(view: View) -> View:
        view.access_rule = rule  # type: ignore[attr-defined]
        return view

    return declare


def current_rule() -> Rule | None:
    """The rule of the view that this request is for. Static files hold nothing private."""
    endpoint = request.endpoint or ""
    if endpoint.endswith(".static"):
        return "probe"
    return getattr(current_app.view_functions.get(endpoint), "access_rule", None)


def current_viewer() -> Viewer:
    if "viewer" not in g:
        # Set first, so that the error page has a viewer if looking up the token fails.
        g.viewer = _NOBODY
        g.viewer = _identify()
    viewer: Viewer = g.viewer
    return viewer


def _identify() -> Viewer:
    service = current_service()
    if service.no_auth:
        return Viewer("no_auth", scope="admin")
    tokens = service.catalog.store.tokens
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    bearer = scheme.lower() == "bearer"
    if bearer and (token := tokens.verify(secret.strip())):
        return _holder(token, "token", token.scope)
    # A proxy may pass on a bearer token of its own.
    header = service.settings.proxy_user_header
    if header and (user := request.headers.get(header)) and from_trusted_proxy():
        return Viewer("proxy", user[:200], "read")
    if bearer:
        return Viewer("wrong_token")
    # Any site can make a browser send its cookies, so a session, like a proxy's user, may only read.
    if (token_id := read_cookie(_SESSION_COOKIE)) and (token := tokens.by_id(token_id)):
        return _holder(token, "session", "read")
    return _NOBODY


def _holder(token: Token, via: Literal["token", "session"], scope: Scope) -> Viewer:
    return Viewer(via, token.label or token.id, scope, token.project, token.id)


def check_host() -> None:
    """Without tokens, any site could read the service by resolving its name to loopback (DNS rebinding)."""
    if current_service().no_auth and not addressed_to_loopback():
        raise HttpError(
            403,
            "with --no-auth the service answers only to localhost",
            hint="Use http://127.0.0.1, or serve with tokens.",
        )


def enforce_rule() -> None:
    """Runs before every view."""
    rule = current_rule()
    if rule == "probe" or request.routing_exception:
        return
    if rule is None:
        raise HttpError(403, "this route declares no access rule")
    viewer = current_viewer()
    if viewer.via == "wrong_token":
        raise unauthorized("read" if rule == "anyone" else rule)
    if rule == "anyone" or viewer.holds(rule, project := (request.view_args or {})["project"]):
        return
    if rule == "read":
        require_read(project)
    elif not viewer.signed_in:
        raise unauthorized(rule)
    else:
        raise _forbidden(viewer, rule, project)


def require_token(secret: str, scope: Scope, project: str) -> None:
    """For a form that writes. A session may only read, so the form carries a token of its own."""
    if current_viewer().holds(scope, project):
        return
    if (token := current_catalog().store.tokens.verify(secret.strip())) is None:
        raise HttpError(403, "the token is empty, unknown or revoked", hint=_how_to_get(scope, project))
    if not (holder := _holder(token, "token", token.scope)).holds(scope, project):
        raise _forbidden(holder, scope, project)


def _forbidden(viewer: Viewer, rule: Rule, project: str) -> HttpError:
    advice = _how_to_get(rule, project)
    if viewer.via != "token":
        held = "a browser that is signed in may only read"
        advice += " Send it as `Authorization: Bearer TOKEN`; on the API's page, choose Authorize."
    elif viewer.project not in (None, project):
        held = f"this one covers only {viewer.project}"
    else:
        held = f"this one has only the {viewer.scope} scope"
    return HttpError(
        403, f"this needs a token with the {rule} scope for that project, and {held}", hint=advice
    )


def _how_to_get(rule: Rule, project: str) -> str:
    name = project if re.fullmatch(NAME_PATTERN, project) else "NAME"
    return (
        f"Whoever runs the service can make one: `buildimpact token create --project {name} --scope {rule}`."
    )


def unauthorized(rule: Rule = "read") -> HttpError:
    wrong = current_viewer().via == "wrong_token"
    return HttpError(
        401,
        "the token is empty, unknown or revoked" if wrong else "this needs a token",
        hint=f"Send `Authorization: Bearer TOKEN`, with a token of the {rule} scope. {_how_to_get(rule, '')}",
        headers={"WWW-Authenticate": 'Bearer error="invalid_token"' if wrong else "Bearer"},
    )


def require_read(name: str) -> Project:
    """The project. One that the caller may not see fails exactly as one that does not exist:
    with 401 if they are not signed in, and otherwise with 404."""
    viewer = current_viewer()
    with suppress(NotFoundError):
        project = current_catalog().store.project(name)
        if project.public or viewer.holds("read", name):
            return project
    if viewer.scope is None:
        raise unauthorized()
    hint = "A project is created by its first upload."
    if viewer.project not in (None, name):
        hint += f" This token covers only {viewer.project}; any other needs its own, with the read scope."
    raise NotFoundError("there is no such project", hint=hint)


def visible_projects() -> list[Project]:
    viewer = current_viewer()
    return [
        each for each in current_catalog().store.projects() if each.public or viewer.holds("read", each.name)
    ]


def sign_in(secret: str) -> bool:
    """Start a session if `secret` is a live token. It ends when the token is revoked."""
    token = current_catalog().store.tokens.verify(secret.strip())
    if token:
        write_cookie(_SESSION_COOKIE, token.id)
        # Otherwise it would expire first, and the button that signs out would stop working.
        write_cookie(_CSRF_COOKIE, read_cookie(_CSRF_COOKIE))
        g.viewer = _holder(token, "session", "read")
    return token is not None


def sign_out() -> None:
    write_cookie(_SESSION_COOKIE, None)
    g.viewer = _NOBODY


def csrf_token() -> str:
    """The value for a form's hidden CSRF_FIELD. It differs each time, against the BREACH attack."""
    if "csrf_seed" not in g:
        g.csrf_seed = read_cookie(_CSRF_COOKIE)
        if g.csrf_seed is None:
            g.csrf_seed = secrets.token_hex(16)
            write_cookie(_CSRF_COOKIE, g.csrf_seed)
    return _csrf_value(g.csrf_seed, secrets.token_hex(8))


def check_csrf(form: Mapping[str, str]) -> None:
    """Refuse a form that does not come from one of our pages."""
    seed, sent = read_cookie(_CSRF_COOKIE), form.get(CSRF_FIELD, "")
    # A sibling subdomain can set our cookie, but it cannot forge the browser's Sec-Fetch-Site header.
    ours = request.headers.get("Sec-Fetch-Site") not in ("cross-site", "same-site")
    if seed and ours and hmac.compare_digest(sent.encode(), _csrf_value(seed, sent[:16]).encode()):
        return
    over_http = not (request.is_secure or addressed_to_loopback() or current_settings().insecure_cookies)
    advice = " Signing in needs HTTPS, or the insecure_cookies setting." if over_http else ""
    raise HttpError(
        403, "the form has expired, or came from another site", hint=f"Try again from this page.{advice}"
    )


def _csrf_value(seed: str, nonce: str) -> str:
    return nonce + hmac.new(seed.encode(), nonce.encode(), "sha256").hexdigest()
