"""System headers that are installed, though no unit reads them: one that a change removed, or would add.

No compiler is asked. The header's directives are walked with the macros of a unit's command line.
"""

import os
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from buildimpact.inputs.checkout.parse_density import density_of
from buildimpact.inputs.checkout.system.assumed_macros import assumed_macros
from buildimpact.inputs.scan.conditions.directives import (
    COMPUTED,
    NEXT,
    QUOTED,
    Definition,
    Inclusion,
    with_conditions,
)
from buildimpact.inputs.scan.conditions.predefined import Predefined
from buildimpact.inputs.scan.conditions.preprocessor import Preprocessor
from buildimpact.inputs.scan.conditions.program import Program
from buildimpact.inputs.scan.lexing import Lexed, lex_whole
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import is_absolute, joined, parent
from buildimpact.model.records import Unit
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import bare_name, system_folders
from buildimpact.toolchain.command_line import Flags

# The names that a compiler may define by itself. Any other, such as _GLIBCXX_DEBUG, is off until defined.
_BUILT_IN = re.compile(r"__\w+__|__(?:cpp|has)_\w+")


def with_installed_header(
    snapshot: Snapshot, written: str, unit: Unit, flags: Flags | None, tree: Path
) -> tuple[Snapshot, str] | None:
    """The snapshot with the header that `unit` would find, and its path. No unit reads the new files."""
    if snapshot.system_cost != "known":
        return None
    disk = _Disk(_search_path(snapshot, unit, flags, tree))
    if (start := disk.find("", "<" + bare_name(written))) is None:
        return None
    if start in snapshot.size_bytes:
        return snapshot, start
    followed = disk.followed(start, macros := assumed_macros(flags, unit.source))
    new = reached_from([start], lambda path: () if path in snapshot.size_bytes else followed[path])
    new.difference_update(snapshot.size_bytes)
    extended = replace(
        snapshot,
        includes={**snapshot.includes, **{path: followed[path] for path in new}},
        size_bytes={**snapshot.size_bytes, **{path: disk.lexed(path).size_bytes for path in new}},
        parse_density={**snapshot.parse_density, **{path: density_of(path, macros) for path in new}},
        system_names={**snapshot.system_names, start: f"<{bare_name(written)}>"},
    )
    return extended, start


def _search_path(snapshot: Snapshot, unit: Unit, flags: Flags | None, tree: Path) -> list[str]:
    folders = search_folders(snapshot, flags.include_dirs if flags else (), tree)
    return [each for each in folders if "/c++/" not in each or not unit.source.endswith(".c")]


def search_folders(snapshot: Snapshot, include_dirs: Iterable[str], tree: Path) -> list[str]:
    """Those given that lie outside the project, then those of the build's system files, deepest first."""
    given = (each for each in include_dirs if not Path(each).is_relative_to(tree.absolute()))
    found = sorted(system_folders(snapshot), key=lambda folder: ("/c++/" not in folder, -len(folder), folder))
    return [each for each in dict.fromkeys((*given, *found)) if is_absolute(each)]


class _Disk:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders
        self.find = cache(self._find)
        self.lexed = cache(self._lexed)

    def _find(self, includer: str, spelling: str) -> str | None:
        mark, name = spelling[0], spelling[1:]
        folders = [parent(includer), *self._folders] if mark == QUOTED else self._folders
        if mark == NEXT:
            holding = [n for n, folder in enumerate(folders) if includer.startswith(folder + "/")]
            folders = folders[holding[0] + 1 :] if holding else folders
        paths = (joined(folder, name) for folder in (folders if mark != COMPUTED else ()))
        return next((path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)), None)

    def _lexed(self, path: str) -> Lexed:
        with open(path, "rb") as file:
            return lex_whole(file.read())

    def _targets(self, includer: str, spelling: str) -> list[str]:
        return [path] if (path := self.find(includer, spelling)) else []

    def followed(self, start: str, macros: Predefined) -> Mapping[str, tuple[str, ...]]:
        """For each file that `start` may lead to, the includes whose conditions surely hold."""
        paths = reached_from(
            [start],
            lambda path: [t for each in self.lexed(path).spellings for t in self._targets(path, each)],
        )
        files = {path: file for path in paths if (file := self.lexed(path).directives)}
        items = {path: list(with_conditions(file.block)) for path, file in files.items()}
        program = Program(files, self._targets, [macros], system_macros=())
        defined = {each.name for found in items.values() for each, _ in found if isinstance(each, Definition)}
        off = dict.fromkeys(
            name for name in program.unknown if name in defined or not _BUILT_IN.fullmatch(name)
        )
        walk = Preprocessor(program, ChainMap(dict(macros), off), self.find)
        walk.run(start)

        def taken(path: str) -> tuple[str, ...]:
            targets = (
                self.find(path, each.spelling)
                for each, conditions in items.get(path, ())
                if isinstance(each, Inclusion) and (not conditions or walk.passed.get((path, each.place)))
            )
            return tuple(dict.fromkeys(each for each in targets if each and each != path))

        return {path: taken(path) for path in paths}
