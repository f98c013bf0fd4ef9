"""The database's URL, as SQLAlchemy or libpq would take it."""

import re
from urllib.parse import unquote

from sqlalchemy import URL, exc, make_url

from buildimpact.errors import InputError

_HINT = (
    "Set BUILDIMPACT_DATABASE_URL to sqlite:////path/to/file.db or postgresql://user:password@host/name, "
    "with any special characters percent-encoded."
)
# libpq's `host1:5432,host2:5433` and its percent-encoded socket folders, which SQLAlchemy cannot read.
_LIBPQ_HOSTS = re.compile(r"(?i)(postgres[^:]*://(?:[^@]*@)?)([^/?@]*[,%][^/?@]*)((?:/[^?@]*)?(?:\?.*)?)")
_HOST_AND_PORT = re.compile(r"(.*?)(?::(\d*))?")


def parse_url(text: str) -> URL:
    try:
        url = _with_hosts_in_query(text.strip())
    except (exc.ArgumentError, ValueError):
        raise unreadable_url() from None
    backend = url.get_backend_name().lower()
    if backend in ("postgres", "postgresql"):
        # What follows a bare @ in a password would be taken for the host, and shown as that.
        if "@" in (url.host or "") + (url.database or ""):
            raise InputError("the database's URL holds more than one @", hint=_HINT)
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"{backend} databases are not supported", hint=_HINT)
    if url.host or url.database in (None, "", ":memory:"):
        raise InputError("the SQLite URL names no file", hint=_HINT)
    return url.set(drivername="sqlite")


def unreadable_url() -> InputError:
    return InputError("the database's URL cannot be read", hint=_HINT)


def server_name(url: URL) -> str:
    """A PostgreSQL database's name for messages: its hosts and ports, but no credentials."""
    place = {key: url.query[key] for key in ("host", "port") if key in url.query}
    return unquote(str(URL.create("postgresql", None, None, url.host, url.port, url.database, place)))


def _with_hosts_in_query(text: str) -> URL:
    if not (found := _LIBPQ_HOSTS.fullmatch(text)):
        return make_url(text)
    before, listed, after = found.groups()
    servers = [match for each in listed.split(",") if (match := _HOST_AND_PORT.fullmatch(each))]
    hosts = ",".join(unquote(server[1].strip("[]")) for server in servers)
    url = make_url(before + after)
    ports = ",".join(server[2] or "5432" for server in servers)
    return url.set(query={"host": hosts, "port": ports, **url.query})
