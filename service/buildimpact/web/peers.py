"""Where a request comes from."""

from flask import request

from buildimpact.addresses import is_loopback, is_within
from buildimpact.web.context import current_settings


def addressed_to_loopback() -> bool:
    name, colon, port = request.host.rpartition(":")
    return is_loopback(name if colon and port.isdigit() else request.host)


def from_trusted_proxy() -> bool:
    return is_within(request.remote_addr or "", current_settings().trusted_proxies)


def client_address() -> str:
    """The last address in X-Forwarded-For that is not a trusted proxy. Earlier ones may be forged."""
    address, proxies = request.remote_addr or "", current_settings().trusted_proxies
    hops = request.headers.get("X-Forwarded-For", "").split(",") if proxies else []
    while hops and is_within(address, proxies):
        address = hops.pop().strip()[:64] or address
    return address
