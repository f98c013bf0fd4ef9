"""Signed cookies that scripts cannot read and other sites cannot send."""

import hashlib

from flask import Response, after_this_request, request
from itsdangerous import BadData, TimestampSigner

from buildimpact.web.context import current_service, current_settings
from buildimpact.web.peers import addressed_to_loopback


def read_cookie(name: str) -> str | None:
    """None if it is absent, expired or not ours."""
    if not (signed := request.cookies.get(name)):
        return None
    try:
        return _signer(name).unsign(signed, max_age=_lifetime_seconds()).decode()
    except BadData:
        return None


def write_cookie(name: str, value: str | None) -> None:
    """Set it in this request's response. None deletes it."""
    signed = _signer(name).sign(value).decode() if value else ""
    # Some browsers drop a Secure cookie even from http://localhost.
    secure = request.is_secure or not (current_settings().insecure_cookies or addressed_to_loopback())

    @after_this_request
    def attach(response: Response) -> Response:
        seconds = _lifetime_seconds() if value else 0
        response.set_cookie(name, signed, max_age=seconds, secure=secure, httponly=True, samesite="Lax")
        return response


def _signer(name: str) -> TimestampSigner:
    return TimestampSigner(current_service().cookie_key, salt=name, digest_method=hashlib.sha256)


def _lifetime_seconds() -> int:
    return current_settings().session_hours * 3600
