"""The resolved includes of a tree's files, kept current as the tree changes."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from buildimpact.inputs.scan.conditions.directives import COMPUTED, Directives, hidden_places
from buildimpact.inputs.scan.conditions.predefined import platform_macros
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.inputs.scan.parallel_lexing import Loader
from buildimpact.inputs.scan.resolve.file_index import Lookup, folded_name, folder_of
from buildimpact.inputs.scan.resolve.nearest_file import Guesser, Resolved
from buildimpact.inputs.scan.resolve.search_paths import Searcher
from buildimpact.inputs.scan.setup import ScanSetup
from buildimpact.inputs.scan.warnings import Unfollowed
from buildimpact.model.closure import reached_from
from buildimpact.model.snapshot import Lines
from buildimpact.sources.git.objects import Entry

# Includes on the same line number share a tuple, which saves 20 MB on Linux.
_one_line = cache(lambda line: (line,))
# Stands for the name in an include whose file a macro gives.
_ANY_NAME = "/"


class Node(NamedTuple):
    """One file's includes."""

    targets: tuple[str, ...]
    lines: Lines
    # Further targets, named only under conditions that are false on the assumed platform.
    inactive: tuple[str, ...]
    # With compiler commands, each unit is walked through these, and finds what each spelling means.
    directives: Directives | None
    meanings: tuple[Resolved, ...]
    unfollowed: tuple[Unfollowed, ...]
    size_bytes: int


class FileGraph:
    """Every target of a node, inactive or not, has a node.

    A file is lexed once for each content, and resolved again only when a name that it includes comes or goes.
    """

    def __init__(self, setup: ScanSetup, excluded: Callable[[str], bool]) -> None:
        self.lookup = Lookup(relative=setup.layout.relative)
        self.nodes: dict[str, Node] = {}
        self.includers: dict[str, set[str]] = defaultdict(set)
        self.with_inactive: set[str] = set()
        self._setup = setup
        self._platform_macros = {} if setup.searches else platform_macros(setup.platform)
        self._excluded = excluded
        self.lexed: dict[str, Lexed] = {}
        # For every spelling met so far, what it means in each folder.
        self._meanings: dict[str, dict[str, Resolved]] = {}
        self._spellings_by_name: dict[str, list[str]] = defaultdict(list)
        self._resolver = self._new_resolver()
        self._linked: set[str | None] = set()

    def update(self, changes: Mapping[str, Entry | None]) -> tuple[dict[str, Node], set[str] | None]:
        """Apply `changes`. Return the nodes that went, which the caller must `read` again, and the names
        that `Lookup.update` gives."""
        names = self.lookup.update(changes)
        stale = {path for path in changes if self.lexed.pop(path, None)}
        if names is None or names:
            self._resolver = self._new_resolver()
            self._linked = set(map(self.lookup.find, self.lookup.links))
            by_name = self._spellings_by_name
            affected = {
                each
                for name in (by_name if names is None else (*names, _ANY_NAME))
                for each in by_name.get(name, ())
            }
            for spelling in affected:
                self._meanings[spelling].clear()
            if affected:
                stale.update(
                    path for path, each in self.lexed.items() if not affected.isdisjoint(each.spellings)
                )
        gone = {path: self.nodes.pop(path) for path in stale}
        for path, node in gone.items():
            self.with_inactive.discard(path)
            for target in node.targets + node.inactive:
                self.includers[target].remove(path)
        return gone, names

    def read(self, paths: Iterable[str], load: Loader) -> None:
        """Give a node to those of `paths` that exist, and to all that they lead to."""
        nodes, files = self.nodes, self.lookup.files
        while wave := sorted(path for path in paths if path not in nodes and path in files):
            for path in self._lexing(wave, load):
                nodes[path] = node = self._node(path, self.lexed[path])
                if node.inactive:
                    self.with_inactive.add(path)
                for target in node.targets + node.inactive:
                    self.includers[target].add(path)
            paths = set[str]().union(*[nodes[path].targets + nodes[path].inactive for path in wave])

    def targets(self, path: str) -> tuple[str, ...]:
        node = self.nodes.get(path)
        return node.targets if node else ()

    def following(self, path: str) -> Iterator[str]:
        """The includers of `path`, without those whose include of it is inactive."""
        return (each for each in self.includers.get(path, ()) if path not in self.nodes[each].inactive)

    def behind(self, starts: Iterable[str]) -> set[str]:
        """`starts`, and all that they lead to."""
        return reached_from(starts, self.targets)

    def is_included_from(self, path: str, starts: Container[str]) -> bool:
        """Whether at least one include leads from any of `starts` to `path`."""
        seen, pending = {path}, [path]
        while pending:
            for includer in self.includers.get(pending.pop(), ()):
                if includer in starts:
                    return True
                if includer not in seen:
                    seen.add(includer)
                    pending.append(includer)
        return False

    def _lexing(self, paths: Sequence[str], load: Loader) -> Iterator[str]:
        """Yield each path once it is lexed, so that it is resolved while other processes lex on."""
        unread = {path: self.lookup.files[path] for path in paths if path not in self.lexed}
        yield from (path for path in paths if path not in unread)
        for path, lexed in zip(unread, load(unread) if unread else (), strict=True):
            self.lexed[path] = lexed
            for spelling in lexed.spellings:
                if spelling not in self._meanings:
                    self._meanings[spelling] = {}
                    name = _ANY_NAME if spelling[0] == COMPUTED else folded_name(spelling[1:])
                    self._spellings_by_name[name].append(spelling)
            yield path

    def _new_resolver(self) -> Guesser | Searcher:
        if self._setup.searches:
            return Searcher(self.lookup, self._setup.searches, self._setup.layout)
        return Guesser(self.lookup, self._setup.include_dirs, self._excluded)

    def _node(self, path: str, lexed: Lexed) -> Node:
        resolve = self._resolver.resolve
        folder = folder_of(path)
        # A file is never its own target, so its names may mean something else to it than to its neighbours.
        own_names = (
            lexed.spellings if path in self._linked else self._spellings_by_name.get(folded_name(path), ())
        )
        known = self._platform_macros
        hidden = hidden_places(lexed.directives.block, known) if lexed.directives and known else ()
        lines: dict[str, tuple[int, ...]] = {}
        meanings, unfollowed = [], []
        for place, (spelling, line) in enumerate(zip(lexed.spellings, lexed.lines, strict=True)):
            by_folder = {} if spelling in own_names else self._meanings[spelling]
            if (meaning := by_folder.get(folder)) is None:
                meaning = by_folder[folder] = resolve(path, spelling)
            meanings.append(meaning)
            if place in hidden:
                continue
            if meaning.problem and not self._excluded(path):
                unfollowed.append(Unfollowed(meaning.problem, line, spelling))
            for target in meaning.targets:
                if target in lines:
                    lines[target] += (line,)
                elif target != path:
                    lines[target] = _one_line(line)
        inactive = (
            sorted({each for place in hidden for each in meanings[place].targets} - {path, *lines})
            if hidden
            else ()
        )
        walked = (lexed.directives, tuple(meanings)) if self._setup.searches else (None, ())
        return Node(
            tuple(lines), tuple(lines.values()), tuple(inactive), *walked, tuple(unfollowed), lexed.size_bytes
        )
