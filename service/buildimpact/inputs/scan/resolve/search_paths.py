"""Resolve includes as the compiler does, along every unit's search path at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from buildimpact.inputs.layout import Layout
from buildimpact.inputs.scan.conditions.directives import ANGLED, COMPUTED, NEXT, QUOTED
from buildimpact.inputs.scan.resolve.file_index import Lookup, beneath, folder_of, name_tail
from buildimpact.inputs.scan.resolve.nearest_file import Resolved, not_found
from buildimpact.model.paths import clean, is_absolute, is_windows
from buildimpact.toolchain.standard_headers import is_standard


class SearchPath(NamedTuple):
    """Folders inside the tree, in search order; the root is ""."""

    quote_dirs: tuple[str, ...]
    include_dirs: tuple[str, ...]
    # The command's macros that name a header, for `#include NAME`, each with the spelling that it gives.
    header_macros: tuple[tuple[str, str], ...] = ()


class Searcher:
    """Answers for one state of the tree."""

    def __init__(self, lookup: Lookup, searches: Sequence[SearchPath], layout: Layout) -> None:
        self._lookup = lookup
        self._searches = searches
        self._relative = layout.relative
        # Elsewhere, "zlib.h" passes the project's Zlib.h by, and finds the system's.
        self._folds = (False, True) if is_windows(layout.root or layout.build_dir) else (False,)
        self._folders = {folder for search in searches for folder in search.quote_dirs + search.include_dirs}
        self._holders: dict[tuple[str, bool], dict[str, str]] = {}
        self._answers: dict[tuple[str, bool, str], Resolved | None] = {}
        self._winners: dict[tuple[frozenset[str], bool, frozenset[str]], dict[str, frozenset[int]]] = {}

    def resolve(self, includer: str, spelling: str) -> Resolved:
        mark, name = spelling[0], spelling[1:]
        if mark == COMPUTED:
            return self._through_macro(includer, name) or not_found(spelling)
        for fold in self._folds:
            find = self._lookup.find_folded if fold else self._lookup.find
            if is_absolute(name):
                if path := find(self._relative(clean(name))):
                    return Resolved((path,))
            elif mark == QUOTED and (path := find(beneath(folder_of(includer), name))):
                return Resolved((path,))
            else:
                question = (spelling, fold, includer if mark == NEXT else "")
                if question not in self._answers:
                    self._answers[question] = self._search(*question)
                if found := self._answers[question]:
                    return found
        # The project has such a file off every search path: the build may copy headers to where it looks.
        if mark == ANGLED and not is_standard(name) and self._lookup.ending_in(name_tail(name)):
            return Resolved(problem="unresolved")
        return not_found(spelling)

    def _through_macro(self, includer: str, name: str) -> Resolved | None:
        """None unless some command defines `name` as a header's name."""
        defining = defaultdict(set)
        for number, search in enumerate(self._searches):
            if spelling := dict(search.header_macros).get(name):
                defining[spelling].add(number)
        leading: dict[str, frozenset[int]] = defaultdict(frozenset)
        for spelling, numbers in defining.items():
            targets, searches, _ = self.resolve(includer, spelling)
            for place, target in enumerate(targets):
                leading[target] |= numbers & searches[place] if searches else numbers
        return Resolved(tuple(leading), tuple(leading.values())) if defining else None

    def _search(self, spelling: str, fold: bool, after: str) -> Resolved | None:
        holders = self._holding(spelling[1:], fold)
        # #include_next goes on behind the folder in which the includer was found.
        own = frozenset(folder for folder, path in holders.items() if path == after)
        if after and not own:
            own = frozenset(folder for folder in self._folders if folder == folder_of(after))
        question = (frozenset(holders), spelling[0] == QUOTED, own)
        if question not in self._winners:
            self._winners[question] = self._first_folders(*question)
        leading: dict[str, frozenset[int]] = defaultdict(frozenset)
        for folder, searches in self._winners[question].items():
            leading[holders[folder]] |= searches
        if not leading:
            return None
        everywhere = len(next(iter(leading.values()))) == len(self._searches)
        return Resolved(tuple(leading), () if everywhere else tuple(leading.values()))

    def _holding(self, name: str, fold: bool) -> dict[str, str]:
        """The search folders that hold `name`, with the file that each gives."""
        if (name, fold) not in self._holders:
            find = self._lookup.find_folded if fold else self._lookup.find
            exists = self._lookup.ending_in(name_tail(name).rpartition("/")[2], fold=fold)
            self._holders[name, fold] = {
                folder: path for folder in self._folders if exists and (path := find(beneath(folder, name)))
            }
        return self._holders[name, fold]

    def _first_folders(
        self, holders: frozenset[str], quoted: bool, own: frozenset[str]
    ) -> dict[str, frozenset[int]]:
        """Each folder of `holders` that some search paths try first, with those search paths."""
        winners = defaultdict(list)
        for number, search in enumerate(self._searches if holders else ()):
            folders = search.quote_dirs + search.include_dirs if quoted else search.include_dirs
            start = next((place for place, folder in enumerate(folders, 1) if folder in own), 0) if own else 0
            if (first := next((each for each in folders[start:] if each in holders), None)) is not None:
                winners[first].append(number)
        return {folder: frozenset(numbers) for folder, numbers in winners.items()}
