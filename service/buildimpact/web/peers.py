"""Where a request comes from."""

from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from flask import request

from buildimpact.web.context import current_settings

_LOOPBACK = ("127.0.0.0/8", "::1")


@lru_cache(4096)
def _within(address: str, networks: tuple[str, ...]) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or parsed
    return any(parsed in ip_network(network) for network in networks)


def is_loopback(host: str) -> bool:
    """By its spelling alone: what any other name resolves to is up to whoever owns it."""
    return host.lower() == "localhost" or _within(host.strip("[]"), _LOOPBACK)


def addressed_to_loopback() -> bool:
    name, colon, port = request.host.rpartition(":")
    return is_loopback(name if colon and port.isdigit() else request.host)


def from_trusted_proxy() -> bool:
    return _within(request.remote_addr or "", current_settings().trusted_proxies)


def client_address() -> str:
    """The nearest hop that is not a trusted proxy. Whatever lies beyond it is the client's own claim."""
    address, proxies = request.remote_addr or "", current_settings().trusted_proxies
    hops = request.headers.get("X-Forwarded-For", "").split(",") if proxies else []
    while hops and _within(address, proxies):
        address = hops.pop().strip()[:64] or address
    return address
