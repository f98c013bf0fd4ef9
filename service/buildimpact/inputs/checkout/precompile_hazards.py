"""Find the project files whose meaning a precompiled header could change."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from buildimpact.inputs.scan.conditions.directives import Definition, Directives, with_conditions
from buildimpact.inputs.scan.lexing import lex_whole
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot

_CONDITION = re.compile(rb"^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b((?:.*\\\n)*.*)", re.MULTILINE)
_DEFINED = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_NAME = re.compile(rb"[A-Za-z_]\w+")
# The C library tests these and also defines them itself, where the user has not.
_FEATURE_TEST = re.compile(r"_\w+_(?:SOURCE|BITS)|__STDC_\w+")


def read_hazards(snapshot: Snapshot, tree: Path) -> tuple[dict[str, str], frozenset[str]]:
    """The files that define a macro for system headers to test, each with that macro; and unguarded files."""
    tested, defined = set[str](), set[str]()
    own: dict[str, Directives] = {}
    for path in snapshot.units_by_file:
        with suppress(OSError):
            data = (tree / path).read_bytes()
            if is_system(path):
                tested.update(
                    name.decode() for line in _CONDITION.findall(data) for name in _NAME.findall(line)
                )
                defined.update(name.decode() for name in _DEFINED.findall(data))
            else:
                own[path] = lex_whole(data).directives or Directives([])
    settings = {name for name in tested if name not in defined or _FEATURE_TEST.fullmatch(name)}
    configuring = {
        path: name for path, file in own.items() for name in _set_for_includes(file) if name in settings
    }
    return configuring, frozenset(path for path, file in own.items() if not file.read_once)


def _set_for_includes(file: Directives) -> Iterator[str]:
    """The macros that a file sets before one of its includes, or for its includers, as a config.h does."""
    pending: list[str] = []
    for each, _ in with_conditions(file.block):
        if not isinstance(each, Definition):
            yield from pending
            pending = []
        elif _FEATURE_TEST.fullmatch(each.name):
            yield each.name
        else:
            pending.append(each.name)
