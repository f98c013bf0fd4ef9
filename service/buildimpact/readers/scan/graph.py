"""The resolved includes of a tree's files, kept current as the tree changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from buildimpact.readers.scan.guessing import Guesser
from buildimpact.readers.scan.lexing import Lexed
from buildimpact.readers.scan.listed import Plan
from buildimpact.readers.scan.loading import Loader
from buildimpact.readers.scan.lookup import Lookup, folded_name
from buildimpact.readers.scan.notices import Unfollowed
from buildimpact.readers.scan.searching import Searcher
from buildimpact.sources.git_objects import Entry


class Node(NamedTuple):
    """One file's includes."""

    targets: tuple[str, ...]
    # The targets that only some search paths lead to, with those search paths.
    searches: tuple[tuple[str, frozenset[int]], ...]
    lines: tuple[int, ...]
    unfollowed: tuple[Unfollowed, ...]
    size_bytes: int


class FileGraph:
    """A file is lexed once for each content, and resolved again only when a name that it includes comes or
    goes."""

    def __init__(self, plan: Plan, excluded: Callable[[str], bool]) -> None:
        self.lookup = Lookup()
        self.nodes: dict[str, Node] = {}
        self._plan = plan
        self._excluded = excluded
        self._lexed: dict[str, Lexed] = {}
        self._spellings: set[str] = set()
        self._spellings_by_name: dict[str, list[str]] = defaultdict(list)
        self._resolver = self._new_resolver()

    def update(self, changes: Mapping[str, Entry | None]) -> tuple[dict[str, Node], set[str] | None]:
        """Apply `changes`. Return the nodes that no longer hold, and the names as `Lookup.update` does."""
        names = self.lookup.update(changes)
        stale = self._lexed.keys() & changes.keys()
        for path in stale:
            del self._lexed[path]
        if names is None:
            stale.update(self.nodes)
        elif affected := {each for name in names for each in self._spellings_by_name.get(name, ())}:
            stale.update(
                path for path, each in self._lexed.items() if not affected.isdisjoint(each.spellings)
            )
        if names is None or names:
            self._resolver = self._new_resolver()
        return {path: self.nodes.pop(path) for path in stale if path in self.nodes}, names

    def read(self, paths: Iterable[str], load: Loader) -> None:
        """Give each of `paths` its node."""
        wanted = sorted(path for path in paths if path not in self.nodes)
        if unread := {path: self.lookup.files[path] for path in wanted if path not in self._lexed}:
            loaded = load(unread)
            self._lexed.update(zip(unread, loaded, strict=True))
            fresh = set[str]().union(*(each.spellings for each in loaded)) - self._spellings
            self._spellings |= fresh
            for spelling in fresh:
                self._spellings_by_name[folded_name(spelling[1:])].append(spelling)
        for path in wanted:
            self.nodes[path] = self._node(path, self._lexed[path])

    def reach(self, starts: Iterable[str], load: Loader) -> set[str]:
        """Read `starts` and all that they lead to, and return their paths."""
        reached: set[str] = set()
        wave = set(starts)
        nodes = self.nodes
        while wave:
            self.read(wave.difference(nodes), load)
            reached |= wave
            wave = set[str]().union(*[nodes[path].targets for path in wave]) - reached
        return reached

    def _new_resolver(self) -> Guesser | Searcher:
        if self._plan.searches:
            return Searcher(self.lookup, self._plan.searches, self._plan.layout.relative)
        return Guesser(self.lookup, self._plan.include_dirs, self._excluded)

    def _node(self, path: str, lexed: Lexed) -> Node:
        resolve, excluded = self._resolver.resolve, self._excluded
        lines: dict[str, int] = {}
        limited: dict[str, frozenset[int]] = {}
        unfollowed = []
        for spelling, line in zip(lexed.spellings, lexed.lines, strict=True):
            targets, searches, problem = resolve(path, spelling)
            if problem:
                unfollowed.append(Unfollowed(problem, line, spelling))
            for place, target in enumerate(targets):
                if target not in lines:
                    if target != path and not excluded(target):
                        lines[target] = line
                        if searches:
                            limited[target] = searches[place]
                elif not searches:
                    limited.pop(target, None)
                elif target in limited:
                    limited[target] |= searches[place]
        return Node(
            tuple(lines), tuple(limited.items()), tuple(lines.values()), tuple(unfollowed), lexed.size_bytes
        )
