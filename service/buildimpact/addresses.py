"""Whether a host lies in a network."""

from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network


@lru_cache(4096)
def is_within(address: str, networks: tuple[str, ...]) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or parsed
    return any(parsed in ip_network(network) for network in networks)


def is_loopback(host: str) -> bool:
    """Names are not resolved, because whoever owns a name can point it anywhere."""
    return host.lower() == "localhost" or is_within(host.strip("[]"), ("127.0.0.0/8", "::1"))
