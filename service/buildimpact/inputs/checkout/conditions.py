"""Decide which units follow an include under #if, from their flags and what they are recorded to read.

The records settle most: a unit that does not read the target skipped the line, and one that has no other way
to the target followed it. Only for the rest are the unit's directives walked. No count changes.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path

from pyroaring import BitMap, FrozenBitMap

from buildimpact.inputs.checkout.file_paths import lexed_on_disk
from buildimpact.inputs.options import ReadResult
from buildimpact.inputs.scan.conditions.directives import Inclusion, with_conditions
from buildimpact.inputs.scan.conditions.expressions import UNKNOWN
from buildimpact.inputs.scan.conditions.predefined import Predefined, this_platform, unit_macros
from buildimpact.inputs.scan.conditions.preprocessor import Place, Preprocessor
from buildimpact.inputs.scan.conditions.program import Program
from buildimpact.inputs.scan.lexing import Lexed, lex_whole
from buildimpact.inputs.scan.resolve.file_index import Lookup, name_tail
from buildimpact.model.closure import NO_UNITS, includers_of, union
from buildimpact.model.paths import is_system
from buildimpact.model.records import IncludeLine
from buildimpact.model.rewriting import without_unfollowed_includes
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.git.objects import Entry

_DEFINED_NAME = re.compile(rb"#[ \t]*define[ \t]+(\w+)")
# A walk's cost grows with the files that its unit reads. Past this many, the other units stay undecided.
_MOST_PAIRS = 5_000_000


def decide_conditions(snapshot: Snapshot, tree: Path, result: ReadResult) -> Snapshot:
    """`snapshot` is a build's, with the includes of `tree`. `result` is what the build's reader gave."""
    if snapshot.basis != "compiler":
        return snapshot
    lexed = lex_project(snapshot.units_by_file, tree, result.build_dir)
    questions = dict(_open_questions(snapshot, lexed))
    if not questions:
        return snapshot
    walker = _Walker(snapshot, lexed, result)
    asked = union([units for _, units in questions.values()])
    affordable = _MOST_PAIRS * len(snapshot.units) // max(snapshot.total_pairs, 1)
    possible: dict[Place, BitMap] = defaultdict(BitMap)
    certain: dict[Place, BitMap] = defaultdict(BitMap)
    for position in asked[:affordable]:
        for place, holds in walker.passed(position).items():
            (certain if holds else possible)[place].add(position)

    def decided(not_walked: FrozenBitMap) -> Snapshot:
        skipped, undecided = {}, {}
        for line, (place, units) in questions.items():
            hidden = units - not_walked - certain[place] - possible[place]
            skipped[line], undecided[line] = hidden, units - hidden - (certain[place] - not_walked)
        return replace(
            snapshot,
            skipped={line: units for line, units in skipped.items() if units},
            undecided={line: units for line, units in undecided.items() if units},
            known_reach=snapshot.reach,
        )

    first = decided(asked[affordable:])
    # A walk went wrong if it leaves its unit no way to a file that the unit read.
    wrong = union([units - snapshot.entries.get(path, NO_UNITS) for path, units in first.entries.items()])
    return without_unfollowed_includes(decided(asked[affordable:] | wrong) if wrong else first)


def lex_project(paths: Iterable[str], tree: Path, build_dir: str | None) -> dict[str, Lexed]:
    """The project's files among `paths`, generated ones too, as far as they are on this disk."""
    return lexed_on_disk(filterfalse(is_system, paths), tree, build_dir, lex_whole)


def _open_questions(
    snapshot: Snapshot, lexed: Mapping[str, Lexed]
) -> Iterator[tuple[IncludeLine, tuple[Place, FrozenBitMap]]]:
    """Each line under a condition, with the units that read both files and have another way to the target."""
    readers, includers = snapshot.units_by_file, includers_of(snapshot.includes)
    for path, file in lexed.items():
        places = {
            file.lines[each.place]: each.place
            for each, conditions in with_conditions(file.directives.block if file.directives else [])
            if conditions and isinstance(each, Inclusion)
        }
        for target in snapshot.includes.get(path, ()) if places else ():
            lines = snapshot.lines_of(path, target)
            if places.keys().isdisjoint(lines):
                continue
            others = [
                readers.get(each, NO_UNITS) for each in includers[target] if each != path or len(lines) > 1
            ]
            other_way = union([*others, snapshot.entries.get(target, NO_UNITS)])
            # The system's headers include each other, though the snapshot may not say how.
            units = snapshot.followers(path, target)
            if units := units if is_system(target) else units & other_way:
                for line in places.keys() & lines:
                    yield IncludeLine(path, target, line), ((path, places[line]), units)


class _Walker:
    def __init__(self, snapshot: Snapshot, lexed: Mapping[str, Lexed], result: ReadResult) -> None:
        self._snapshot = snapshot
        self._lexed = lexed
        self._known = Lookup({path: Entry("file", path) for path in snapshot.units_by_file})
        self._targets = cache(self._find_targets)
        # A build that was made elsewhere may have been made on another platform.
        native = this_platform() if os.path.isdir(result.build_dir or "") else None
        self._commands = [
            unit_macros(result.flags.get(unit.key), unit.source, native) for unit in snapshot.units
        ]
        self._program = Program(
            {path: file.directives for path, file in lexed.items() if file.directives},
            self._targets,
            list({id(each): each for each in self._commands if each is not None}.values()),
            _system_macros(snapshot),
        )
        self._all_unknown = dict.fromkeys(self._program.macros, UNKNOWN)
        # Files that a unit reads though no known include leads there, as through a macro.
        self._unexplained: dict[int, list[str]] = defaultdict(list)
        for path, units in snapshot.entries.items():
            for position in units if not is_system(path) and self._program.leads_to.get(path, 1) else ():
                self._unexplained[position].append(path)

    def passed(self, position: int) -> Mapping[Place, bool]:
        if (macros := self._commands[position]) is not None:
            walk = self._walk(position, macros)
            if not walk.contradicted:
                return walk.passed
        return self._walk(position, self._all_unknown).passed

    def _walk(self, position: int, macros: Predefined) -> Preprocessor:
        unit, readers = self._snapshot.units[position], self._snapshot.units_by_file

        def target(includer: str, spelling: str) -> str | None:
            return next(
                (each for each in self._targets(includer, spelling) if position in readers[each]), None
            )

        def is_unread(includer: str, spelling: str) -> bool:
            return bool(self._targets(includer, spelling)) and target(includer, spelling) is None

        walk = Preprocessor(self._program, macros, target, is_unread)
        starts = (*unit.forced, unit.source)
        # When these were read is not known, so they are tried both before and after the rest.
        unexplained = [path for path in self._unexplained[position] if path not in starts]
        for path in unexplained:
            walk.run(path, certain=False)
        for path in (*starts, *unexplained):
            walk.run(path)
        return walk

    def _find_targets(self, includer: str, spelling: str) -> Sequence[str]:
        snapshot, file = self._snapshot, self._lexed[includer]
        if includer in snapshot.lines:
            lines = {line for line, each in zip(file.lines, file.spellings, strict=True) if each == spelling}
            targets = zip(snapshot.includes[includer], snapshot.lines[includer], strict=True)
            found = [target for target, named_at in targets if not lines.isdisjoint(named_at)]
        else:
            found = list(self._known.ending_in(name_tail(spelling[1:]).lstrip("/")).values())
        return [each for each in found if not is_system(each) and each in snapshot.units_by_file]


def _system_macros(snapshot: Snapshot) -> set[str] | None:
    """The names that the system's headers define. None if the records or this disk lack those headers."""
    paths = [Path(path) for path in snapshot.units_by_file if is_system(path)]
    if not paths or not all(map(partial(os.access, mode=os.R_OK), paths)):
        return None
    return {name.decode() for path in paths for name in _DEFINED_NAME.findall(path.read_bytes())}
