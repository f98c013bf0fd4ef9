"""Walk one unit's directives in the order in which its compiler meets them.

A branch whose condition cannot be decided is walked too. What it includes is then only possible, and what
it defines becomes unknown.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from buildimpact.inputs.scan.conditions.directives import Block, Choice, Definition, Inclusion
from buildimpact.inputs.scan.conditions.expressions import UNKNOWN, Macro
from buildimpact.inputs.scan.conditions.predefined import Predefined
from buildimpact.inputs.scan.conditions.program import Program

# An includer, and the place of an include among its includes.
Place = tuple[str, int]
# Gives the project's file that an includer's spelling names in one unit, if there is one.
Finder = Callable[[str, str], str | None]

# A file with no guard is read again only if a macro has changed since, and at most this often.
_MOST_READINGS = 64


class _OpenBlock(NamedTuple):
    path: str
    items: Iterator[Inclusion | Definition | Choice]
    # Every condition on the way from the unit's source is known to hold.
    certain: bool
    # Likewise for those of this file. None outside any condition.
    holds: bool | None


class Preprocessor:
    """`is_unread` says that an includer's spelling names a file which the unit is recorded not to read."""

    def __init__(
        self,
        program: Program,
        predefined: Predefined,
        target: Finder,
        is_unread: Callable[[str, str], bool] = lambda _includer, _spelling: False,
    ) -> None:
        # The includes under a condition that may be followed, each with whether it is known to hold.
        self.passed: dict[Place, bool] = {}
        # An include that seemed certain names a file that the unit is recorded not to read.
        self.contradicted = False
        self._program = program
        self._macros = dict(predefined)
        self._target = target
        self._is_unread = is_unread
        # The bits of the deciding files still to be read: at all, and with certainty.
        self._unread = [-1, -1]
        self._changes = 0
        # For each file and certainty: how often it was read, and `_changes` at the last time.
        self._readings: dict[tuple[str, bool], tuple[int, int]] = {}
        self._open: list[_OpenBlock] = []

    def run(self, path: str, *, certain: bool = True) -> None:
        """Read a source or a forced include. Macros carry over to the next call."""
        self._enter(path, certain)
        while self._open:
            path, items, certain, holds = top = self._open[-1]
            for item in items:
                if isinstance(item, Inclusion):
                    self._include(top, item)
                elif isinstance(item, Definition):
                    self._define(item.name, item.macro, certain)
                else:
                    for block, sure in reversed(list(self._branches(path, item))):
                        self._open.append(
                            _OpenBlock(path, iter(block), certain and sure, sure and holds is not False)
                        )
                if self._open[-1] is not top:
                    break
            else:
                self._open.pop()

    def _macro(self, name: str) -> Macro | None:
        return self._macros.get(name, UNKNOWN if name in self._program.unknown else None)

    def _define(self, name: str, macro: Macro | None, certain: bool) -> None:
        before = self._macro(name)
        if macro != before and (certain or before is not UNKNOWN):
            self._macros[name] = macro if certain else UNKNOWN
            self._changes += 1

    def _branches(self, path: str, choice: Choice) -> Iterator[tuple[Block, bool]]:
        """The branches that may be taken, each with whether it surely is."""
        sure = True
        for condition, block in choice.branches:
            value = self._program.evaluate(condition, self._macro)
            if value:
                yield block, sure
                return
            if value is None and not any(
                isinstance(each, Inclusion) and self._is_unread(path, each.spelling) for each in block
            ):
                sure = False
                yield block, False

    def _include(self, within: _OpenBlock, inclusion: Inclusion) -> None:
        path, (place, spelling) = within.path, inclusion
        if within.holds is not None:
            self.passed[path, place] = within.holds or self.passed.get((path, place), False)
        if (target := self._target(path, spelling)) is not None:
            self._enter(target, within.certain)
        elif self._is_unread(path, spelling):
            self.contradicted |= within.certain
        else:
            self._doubt(self._program.outside_macros(spelling))

    def _doubt(self, names: tuple[str, ...] | set[str]) -> None:
        """A header that is not read here may define these."""
        for name in names:
            if name not in self._macros:
                self._define(name, UNKNOWN, certain=True)

    def _enter(self, path: str, certain: bool) -> None:
        program = self._program
        if not program.leads_to.get(path, -1) & self._unread[certain]:
            return
        file = program.files.get(path)
        times, changes = self._readings.get((path, certain), (0, -1))
        if file is None or file.read_once:
            if times or (path, True) in self._readings:
                return
            for each in range(certain + 1):
                self._unread[each] &= ~program.bits.get(path, 0)
        elif changes == self._changes or times == _MOST_READINGS:
            return
        self._readings[path, certain] = times + 1, self._changes
        if file is None:
            self._doubt(program.macros)
        else:
            self._open.append(_OpenBlock(path, iter(file.block), certain, None))
