"""Find the files whose meaning a precompiled header could change."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from buildimpact.inputs.scan.conditions.directives import Definition, Directives, with_conditions
from buildimpact.inputs.scan.lexing import lex_whole
from buildimpact.model.paths import glob_matcher, is_system
from buildimpact.model.snapshot import Snapshot

_CONDITION = re.compile(rb"^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b((?:.*\\\n)*.*)", re.MULTILINE)
_DEFINED = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_NAME = re.compile(rb"[A-Za-z_]\w+")
# The C library tests these and also defines them itself, where the user has not.
_FEATURE_TEST = re.compile(r"_\w+_(?:SOURCE|BITS)|__STDC_\w+")
# Before C++11 these switched on names such as PRId64. Now those are always there.
_OBSOLETE = ("__STDC_FORMAT_MACROS", "__STDC_LIMIT_MACROS", "__STDC_CONSTANT_MACROS")
_C_LINKAGE = re.compile(rb'extern\s*"C"\s*\{[^}]*')
_OWN_LINKAGE = re.compile(rb'extern\s*"C"|__BEGIN_DECLS')


class FoundHazards(NamedTuple):
    """As the fields of `Hazards`."""

    configuring: dict[str, str]
    unguarded: frozenset[str]
    configured: frozenset[str]
    wrapped: frozenset[str]


def read_hazards(snapshot: Snapshot, tree: Path) -> FoundHazards:
    # By macro, the files whose conditions name it.
    testers: dict[str, set[str]] = defaultdict(set)
    defined, wrapped, linking = set[str](), set[str](), set[str]()
    own: dict[str, Directives] = {}
    for path in snapshot.units_by_file:
        with suppress(OSError):
            data = (tree / path).read_bytes()
            for name in _NAME.findall(b" ".join(_CONDITION.findall(data))):
                testers[name.decode()].add(path)
            if _OWN_LINKAGE.search(data):
                linking.add(path)
            if is_system(path):
                defined.update(name.decode() for name in _DEFINED.findall(data))
            else:
                own[path] = lex_whole(data).directives or Directives([])
                wrapped.update(_given_c_linkage(snapshot, path, data))
    sources, is_third_party = {unit.source for unit in snapshot.units}, glob_matcher(snapshot.third_party)
    configuring, configured = {}, set[str]()
    for path, file in own.items():
        fallbacks = set(_fallbacks(file)) & defined
        for name in _set_for_includes(file):
            if path in sources and name not in fallbacks:
                # A library may also define its setting, as a default.
                readers = snapshot.units_by_file
                testing = {each for each in testers[name] - {path} if readers[each].intersect(readers[path])}
                libraries = {each for each in testing if is_system(each) or is_third_party(each)}
                configured |= testing - libraries
                is_setting = bool(libraries)
            else:
                is_default = name in defined and not _FEATURE_TEST.fullmatch(name)
                is_setting = not is_default and any(map(is_system, testers[name]))
            if is_setting and name not in _OBSOLETE:
                configuring[path] = name
    unguarded = frozenset(path for path, file in own.items() if not file.read_once)
    return FoundHazards(configuring, unguarded, frozenset(configured), frozenset(wrapped - linking))


def _given_c_linkage(snapshot: Snapshot, path: str, data: bytes) -> Iterator[str]:
    """The files that `path` includes inside `extern "C" { }`."""
    line, position = 1, 0
    for block in _C_LINKAGE.finditer(data):
        line += data.count(b"\n", position, block.start())
        position, last = block.start(), line + block[0].count(b"\n")
        for target in snapshot.includes.get(path, ()) if b"include" in block[0] else ():
            if any(line <= each <= last for each in snapshot.lines_of(path, target)):
                yield target


def _fallbacks(file: Directives) -> Iterator[str]:
    """The macros that a file defines only if an earlier include has not, as with `#ifndef NAME_MAX`."""
    items = dropwhile(lambda item: isinstance(item[0], Definition), with_conditions(file.block))
    for each, conditions in items:
        if isinstance(each, Definition) and any(each.name in condition for condition in conditions):
            yield each.name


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
