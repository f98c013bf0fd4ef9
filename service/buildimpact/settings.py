"""Settings of an installation: BUILDIMPACT_* variables over a TOML file. See config/buildimpact.toml."""

import os
import tomllib
from collections.abc import Collection, Mapping
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from buildimpact.errors import InputError

Positive = Annotated[int, msgspec.Meta(gt=0)]

_QUICKLY_READ_UNITS = 10_000


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The largest input accepted. The defaults leave room above Linux and Chromium."""

    upload_bytes: Positive = 1 << 30
    unpacked_bytes: Positive = 8 << 30
    members: Positive = 1_000_000
    path_length: Positive = 4096
    units: Positive = 500_000
    pairs: Positive = 500_000_000
    upload_parts: Positive = 100_000
    # A JSON body, or an upload's list of changed or renamed files.
    list_bytes: Positive = 32 << 20
    requests_per_minute: Positive = 600_000
    anonymous_requests_per_minute: Positive = 6_000

    @property
    def unit_records(self) -> int:
        """Some records turn out to be no units. A small input is cheap to read, so its units decide."""
        return max(self.units, _QUICKLY_READ_UNITS)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    database_url: str | None = None
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8000
    # Processes of `serve` or of `worker`. None: one for each processor, from 2 to 4.
    workers: Positive | None = None
    threads: Positive = 8
    helper_processes: Annotated[int, msgspec.Meta(ge=2)] = 4
    gunicorn_config: str | None = None
    shutdown_seconds: Positive = 30
    silence_seconds: Positive = 60
    database_wait_seconds: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 15
    database_pool_size: Annotated[int, msgspec.Meta(ge=2)] = 32
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    public_metrics: bool = False
    session_hours: Positive = 168
    insecure_cookies: bool = False
    trusted_proxies: tuple[str, ...] = ()
    proxy_user_header: str | None = None
    rate_limit_url: str | None = None
    broker_url: str | None = None
    async_upload_bytes: Annotated[int, msgspec.Meta(ge=0)] = 256 << 10
    job_lease_seconds: Positive = 60
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        for network in self.trusted_proxies:
            try:
                ip_network(network)
            except ValueError as error:
                raise ValueError(f"trusted_proxies: {error}") from error
        if self.proxy_user_header and not self.trusted_proxies:
            raise ValueError("proxy_user_header needs trusted_proxies, or anyone could send that header")
        for name in ("broker_url", "rate_limit_url"):
            if (url := getattr(self, name)) and not url.startswith(("redis://", "rediss://")):
                raise ValueError(f"{name} must start with redis:// or rediss://")

    def processes(self) -> int:
        return self.workers or min(max(os.cpu_count() or 2, 2), 4)

    def database(self) -> str:
        """The database's URL; by default a SQLite file in the user's data folder."""
        if self.database_url:
            return self.database_url
        import platformdirs

        return (
            f"sqlite:///{platformdirs.user_data_path('buildimpact', ensure_exists=True) / 'buildimpact.db'}"
        )


ALL_SETTINGS = frozenset(Settings.__struct_fields__)
DATABASE_SETTINGS = frozenset(name for name in ALL_SETTINGS if name.startswith("database_"))
ADDRESS_SETTINGS = frozenset({"host", "port"})


def load_settings(environ: Mapping[str, str], used: Collection[str] = ALL_SETTINGS) -> Settings:
    """Read the file that BUILDIMPACT_SETTINGS names, then let variables override it.

    Settings that are not `used` keep their defaults, so a bad value stops only a command that needs it.
    """
    values = _read_file(Path(file)) if (file := environ.get("BUILDIMPACT_SETTINGS")) else {}
    # Hosting platforms set these two without a prefix.
    values |= _variables(environ, "", ("database_url", "port"))
    # Platforms set this one by themselves, so it gives way to the file too.
    if concurrency := environ.get("WEB_CONCURRENCY", "").strip():
        values.setdefault("workers", concurrency)
    values |= _variables(environ, "BUILDIMPACT_", Settings.__struct_fields__)
    if isinstance(values.setdefault("limits", {}), dict):
        values["limits"] |= _variables(environ, "BUILDIMPACT_LIMITS_", Limits.__struct_fields__)
    if isinstance(level := values.get("log_level"), str):
        values["log_level"] = level.lower()
    if isinstance(proxies := values.get("trusted_proxies"), str):
        values["trusted_proxies"] = proxies.replace(",", " ").split()
    # An unknown key stays, to be refused: it may be a misspelling of one that is used.
    values = {name: value for name, value in values.items() if name in used or name not in ALL_SETTINGS}
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        key = key.rstrip("`")
        variable = key.replace(".", "_").upper()
        plain = "WEB_CONCURRENCY" if key == "workers" else variable
        given = [each for each in (f"BUILDIMPACT_{variable}", plain) if environ.get(each)]
        where = given[0] if given else ": ".join(filter(None, (file, key)))
        raise InputError(
            f"{where or 'invalid setting'}: {cause}", hint="config/buildimpact.toml explains every setting."
        ) from error


def _variables(environ: Mapping[str, str], prefix: str, names: tuple[str, ...]) -> dict[str, str]:
    values = {name: environ.get(prefix + name.upper(), "").strip() for name in names}
    # Kubernetes sets BUILDIMPACT_PORT=tcp://... in every pod beside a Service called buildimpact.
    return {name: value for name, value in values.items() if value and not value.startswith("tcp://")}


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: cannot read the settings: {error}",
            hint="Correct the file, or point BUILDIMPACT_SETTINGS at another.",
        ) from error
