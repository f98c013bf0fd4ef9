"""Which macros a header from outside the project may define, judged by names, since its text is not read."""

import re
from collections.abc import Collection

from buildimpact.inputs.scan.conditions.directives import COMPUTED
from buildimpact.model.paths import base_name
from buildimpact.toolchain.standard_headers import is_standard

# The compiler's own names, and the families of names in the C library's and the system's headers.
_PLATFORM_MACRO = re.compile(
    r"""_[A-Z_]\w*|E[A-Z0-9]{2,14}|SIG[A-Z0-9]+|\w+_(?:MAX|MIN|ENDIAN)|(?:PRI|SCN)[diouxX]\w+|[a-z]\w*
    |(?:AF|AI|AT|CLOCK|CPU|DT|F|FD|FE|FP|IFF|IP|IPPROTO|IPV6|LC|LOCK|M|MADV|MAP|MSG|NI|O|PF|POSIX|PR|PROT
       |PTHREAD|RLIMIT|RTLD|S|SA|SCM|SEEK|SO|SOCK|SOL|SYS|TCP|TIME|UDP)_\w+
    |BYTE_ORDER|BSD|CHAR_BIT|INFINITY|MAXHOSTNAMELEN|MAXPATHLEN|NAN|NSIG|NULL|PAGE_?SIZE|TRUE|FALSE""",
    re.VERBOSE,
)
# A header that a configure step writes can define anything.
_SETTINGS_HEADER = re.compile(r"(?i)conf|cfg|option|feature|setting|platform|defs|defines|^python\.h")


def is_platform_macro(name: str) -> bool:
    return _PLATFORM_MACRO.fullmatch(name) is not None


def library_macros(spelling: str, macros: Collection[str]) -> tuple[str, ...]:
    """Those of `macros` that the header may define: <zlib.h> may define ZLIB_VERNUM and Z_SOLO."""
    name = spelling[1:].lower()
    if spelling[0] == COMPUTED or (_SETTINGS_HEADER.search(base_name(name)) and not is_standard(name)):
        return tuple(macros)
    if is_standard(spelling[1:]):
        return ()
    return tuple(each for each in macros if _names_library(each.lower().partition("_")[0], name))


def _names_library(word: str, header: str) -> bool:
    return header.startswith(word) or (len(word) > 2 and word in header)
