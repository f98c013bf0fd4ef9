"""Resolve includes with no compiler command at hand: the includer's folder, the given folders, then the
nearest path that ends in the name."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from buildimpact.inputs.scan.conditions.directives import ANGLED, COMPUTED, NEXT, QUOTED
from buildimpact.inputs.scan.resolve.file_index import Lookup, beneath, folder_of, name_tail
from buildimpact.model.paths import is_absolute
from buildimpact.toolchain.standard_headers import is_standard

Problem = Literal["unresolved", "ambiguous", "computed"]


class Resolved(NamedTuple):
    """What one include names. With neither targets nor a problem, it is a system header."""

    targets: tuple[str, ...] = ()
    # For each target, the search paths that lead there. Empty if all do.
    searches: tuple[frozenset[int], ...] = ()
    problem: Problem | None = None


SYSTEM = Resolved()


def not_found(spelling: str) -> Resolved:
    mark, name = spelling[0], spelling[1:]
    if mark == COMPUTED:
        return Resolved(problem="computed")
    if mark == QUOTED and not is_standard(name.lower()) and not is_absolute(name):
        return Resolved(problem="unresolved")
    return SYSTEM


def _may_fold(spelling: str) -> bool:
    """Whether to try other letter cases: "math.h" is no project's Math.h, nor <json.h> its Json.h."""
    name = spelling[1:]
    return not is_standard(name) if spelling[0] == QUOTED else "/" in name and not is_standard(name.lower())


class Guesser:
    """Answers for one state of the tree."""

    def __init__(self, lookup: Lookup, include_dirs: Sequence[str], excluded: Callable[[str], bool]) -> None:
        self._lookup = lookup
        self._include_dirs = include_dirs
        self._excluded = excluded
        # The answers that are the same for every includer.
        self._settled: dict[str, Resolved] = {}
        self._candidates: dict[tuple[str, bool], dict[str, list[tuple[int, str]]]] = {}

    def resolve(self, includer: str, spelling: str) -> Resolved:
        mark = spelling[0]
        if mark == ANGLED and (known := self._settled.get(spelling)):
            return known
        name = spelling[1:]
        if mark == COMPUTED or is_absolute(name):
            return not_found(spelling)
        beside = beneath(folder_of(includer), name)
        if mark == QUOTED and (path := self._lookup.find(beside)):
            return Resolved((path,))
        if found := self._settled.get(spelling) or self._elsewhere(includer, spelling, fold=False):
            return found
        if _may_fold(spelling):
            if mark == QUOTED and (path := self._lookup.find_folded(beside)):
                return Resolved((path,))
            if found := self._elsewhere(includer, spelling, fold=True):
                return found
        return not_found(spelling)

    def _elsewhere(self, includer: str, spelling: str, *, fold: bool) -> Resolved | None:
        mark, name = spelling[0], spelling[1:]
        find = self._lookup.find_folded if fold else self._lookup.find
        paths = [path for folder in self._include_dirs if (path := find(beneath(folder, name)))]
        passed = [includer]
        if mark == NEXT and includer in paths:
            passed = paths[: paths.index(includer) + 1]
            paths = [path for path in paths if path not in passed]
        if paths:
            found = Resolved((paths[0],))
            if mark != NEXT and not fold:
                self._settled[spelling] = found
            return found
        if mark != QUOTED and is_standard(name):
            return None
        return self._nearest(includer, name_tail(name), fold, passed)

    def _nearest(self, includer: str, tail: str, fold: bool, passed: Sequence[str]) -> Resolved | None:
        below = self._below_each_folder(tail, fold)
        folder = includer
        while below and folder:
            folder = folder_of(folder)
            near = [each for each in below.get(folder, ())[: len(passed) + 2] if each[1] not in passed]
            if not near:
                continue
            excluded = self._excluded(near[0][1])
            rivals = [each for each in near[1:] if self._excluded(each[1]) == excluded]
            # A search folder that is this folder or its child, such as `include`, beats deeper ones.
            shallow = folder.count("/") + bool(folder) + 1
            if not rivals or near[0][0] < min(rivals[0][0], shallow + 1):
                return Resolved((near[0][1],))
            return SYSTEM if excluded else Resolved(problem="ambiguous")
        return None

    def _below_each_folder(self, tail: str, fold: bool) -> dict[str, list[tuple[int, str]]]:
        """By folder, the candidates anywhere below it, each after the depth of its search folder.

        The shallowest come first, and excluded files last, so that these lose ties.
        """
        if (tail, fold) not in self._candidates:
            ranked = sorted(
                (self._excluded(path), spelled.count("/") - tail.count("/"), spelled, path)
                for spelled, path in self._lookup.ending_in(tail, fold=fold).items()
                if not self._lookup.is_built(spelled)
            )
            below: dict[str, dict[str, int]] = defaultdict(dict)
            for _, depth, folder, path in ranked:
                while folder:
                    below[folder := folder_of(folder)].setdefault(path, depth)
            self._candidates[tail, fold] = {
                folder: [(depth, path) for path, depth in paths.items()] for folder, paths in below.items()
            }
        return self._candidates[tail, fold]
