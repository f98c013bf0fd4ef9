"""What a source depends on without including it: files that it asks about, and modules that it imports."""

import re

from buildimpact.model.paths import clean
from buildimpact.model.snapshot import ANY_NAME

# Many libraries wrap the operator in a macro such as QT_HAS_INCLUDE.
_PROBE = re.compile(
    rb'(?:has_include|has_embed|HAS_INCLUDE)\w*+[\s\\]*+\([\s\\]*+(?:[<"]([^>"\n]++)|[A-Z][A-Z0-9_]{3})'
)
# `module a;` imports its own interface.
_IMPORT = re.compile(rb'(?m)^[ \t]*+(?:(?:export[ \t]++)?import|module)[ \t]++[\w.:"<>/ ]++;')


def imports_modules(data: bytes) -> bool:
    return _IMPORT.search(data) is not None


def probed_names(data: bytes) -> tuple[str, ...]:
    """The names in __has_include. Adding such a file changes what the source means."""
    if b"__has_" not in data and b"HAS_INCLUDE" not in data:
        return ()
    names = (clean(name.decode(errors="replace")) if name else ANY_NAME for name in _PROBE.findall(data))
    return tuple(dict.fromkeys(names))
