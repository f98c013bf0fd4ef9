"""What `cc -E -dD -dI` tells about a unit: which file each include led to, and the text that each file gave.

`# LINE "FILE" FLAGS` enters a file with flag 1 and returns to one with flag 2. `#line` changes the name in
later markers, so the reader keeps its own stack. An include that a guard skips leaves no marker, only the
`#include` line that -dI prints.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

TRACE_FLAGS = ("-E", "-dD", "-dI", "-g0", "-w")
# Stands for the compiler's own macros and the command line's, and for the includer of a forced include.
COMMAND_LINE = "<command line>"

_MARKER = re.compile(r'\n# (\d+) "((?:[^"\\\n]|\\.)*)"( [12])?[^\n]*')
_INCLUDE = re.compile(r'\n#(?:include|import|(include_next)) ([<"][^\n>"]+[>"])')
_ESCAPE = re.compile(r"\\([0-7]{3}|.)")
_DEPFILE_WORD = re.compile(r"(?:\\[ #]|\S)+")


@dataclass
class Trace:
    # For each includer, the file that each spelling, such as `<vector>`, led to.
    targets: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    # For each file, runs of preprocessed text with the line at which each begins, decoded as Latin-1.
    texts: dict[str, list[tuple[int, str]]] = field(default_factory=lambda: defaultdict(list))


def parse_trace(output: bytes, source: str, locate: Callable[[str], str]) -> Trace:
    """`locate` gives the one path under which a file goes, however the compiler spelt it."""
    trace = Trace()
    stack = [locate(source)]
    entered: dict[str, list[tuple[str, str]]] = defaultdict(list)
    current, pending = stack[0], None
    _, *parts = _MARKER.split("\n" + output.decode("latin-1"))
    for line, name, flag, text in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
        if flag == " 1":
            spelt = _unescaped(name)
            stack.append(COMMAND_LINE if name.startswith("<") else locate(spelt))
            if stack[-1] != COMMAND_LINE:
                trace.targets[current][pending or spelt] = stack[-1]
                entered[os.path.basename(spelt)].append((os.path.normpath(spelt), stack[-1]))
        elif flag == " 2" and len(stack) > 1:
            stack.pop()
        if flag:
            pending = None
        current = COMMAND_LINE if name.startswith("<") else stack[-1]
        if text and not text.isspace():
            trace.texts[current].append((int(line), text[1:]))
            for is_next, found in _INCLUDE.findall(text):
                pending = os.fsdecode(found.encode("latin-1"))
                # This stands unless a marker follows, which names the file for certain.
                if repeated := _entered_before(pending, current, bool(is_next), entered):
                    trace.targets[current].setdefault(pending, repeated)
    return trace


def _unescaped(name: str) -> str:
    plain = _ESCAPE.sub(lambda match: chr(int(match[1], 8)) if len(match[1]) == 3 else match[1], name)
    return os.fsdecode(plain.encode("latin-1"))


def _entered_before(
    spelling: str, includer: str, is_next: bool, entered: dict[str, list[tuple[str, str]]]
) -> str | None:
    name = os.path.normpath(spelling[1:-1])
    namesakes = entered.get(os.path.basename(name), [])
    if spelling[0] == '"':
        beside = os.path.normpath(os.path.join(os.path.dirname(includer), name))
        if any(path == beside for _, path in namesakes):
            return beside
    ending = "/" + name.rpartition("../")[2]
    fitting = [
        (spelt, path)
        for spelt, path in namesakes
        if f"/{spelt}".endswith(ending) and not (is_next and path == includer)
    ]
    # <time.h> is not sys/time.h, though that ends the same way.
    return min(fitting, key=lambda each: len(each[0]))[1] if fitting else None


def depfile_flags(path: str) -> tuple[str, ...]:
    """Flags that make a compiler list at `path` all that it reads, for `listed_files`."""
    return "-MD", "-MT", "unit", "-MF", path


def listed_files(depfile: bytes) -> list[str]:
    words = _DEPFILE_WORD.findall(os.fsdecode(depfile).replace("\\\n", " ").partition("\n")[0])
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words[1:]]
