"""The files that a source asks about with __has_include. Adding one changes what the source means."""

import re

from buildimpact.model.paths import clean
from buildimpact.model.snapshot import ANY_NAME

# Many libraries wrap the operator in a macro such as QT_HAS_INCLUDE.
_PROBE = re.compile(
    rb'(?:has_include|has_embed|HAS_INCLUDE)\w*+[\s\\]*+\([\s\\]*+(?:[<"]([^>"\n]++)|[A-Z][A-Z0-9_]{3})'
)


def probed_names(data: bytes) -> tuple[str, ...]:
    if b"__has_" not in data and b"HAS_INCLUDE" not in data:
        return ()
    names = (clean(name.decode(errors="replace")) if name else ANY_NAME for name in _PROBE.findall(data))
    return tuple(dict.fromkeys(names))
