"""Values as CI services write them into variables."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from buildimpact.model.history.names import COMMIT_PATTERN

FORGE_TOKEN = "BUILDIMPACT_FORGE_TOKEN"

Environ = Mapping[str, str]

# `$(NAME)` on Azure Pipelines; `$NAME` or `${NAME}` where a service's configuration is not a shell's.
_UNEXPANDED = re.compile(r"\$\([\w.-]+\)|\$\{\w+\}|\$[A-Z_][A-Z0-9_]*")


def variables_set(environ: Environ) -> dict[str, str]:
    """Those that have a value. A reference to a secret that a fork may not see is left as it was written."""
    trimmed = ((name, value.strip()) for name, value in environ.items())
    return {name: value for name, value in trimmed if value and not _UNEXPANDED.fullmatch(value)}


def commit_in(text: str | None) -> str | None:
    """Services write all zeros, `HEAD` or nothing where they know no commit."""
    return text.lower() if text and re.fullmatch(COMMIT_PATTERN, text) and text.strip("0") else None


def number_in(text: str | None) -> str | None:
    return text if text and text.isascii() and text.isdecimal() else None


def branch_in(ref: str | None) -> str | None:
    name = (ref or "").removeprefix("refs/heads/")
    return None if name.startswith("refs/") else name or None


def time_in(value: int | str | None) -> datetime | None:
    """Seconds since 1970, or ISO 8601."""
    try:
        if isinstance(value, int):
            return datetime.fromtimestamp(value, UTC)
        return datetime.fromisoformat(value or "")
    except (ValueError, OverflowError):
        return None
