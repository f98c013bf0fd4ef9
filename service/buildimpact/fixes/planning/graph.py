"""The include graph of all configurations, with each file's closure as a bit mask of nodes.

An include of a system header leads to a node for its name, such as `<memory>`, and from there to the real
files. So "some project file names `<memory>`" differs from "this library happens to read it".
"""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from buildimpact.fixes.project.files import File, Files
from buildimpact.fixes.project.survey import STANDARD_PROBE, Survey
from buildimpact.fixes.text.editing import ForwardDeclaration
from buildimpact.fixes.text.outline import UNCONDITIONAL
from buildimpact.fixes.text.standard_names import STANDARD_HEADERS


class Link(NamedTuple):
    # The include's line. One that an edit adds lies between two lines.
    position: float
    spelling: str
    targets: tuple[int, ...]
    # Negative where the target depends on the configuration, although no condition encloses the line.
    branch: int


def nodes_in(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(nodes: Iterable[int]) -> int:
    mask = 0
    for node in nodes:
        mask |= 1 << node
    return mask


class Graph:
    def __init__(self, survey: Survey, files: Files) -> None:
        self.names: list[str] = []
        self.ids: dict[str, int] = {}
        self.files: dict[int, File] = {self._node(path): file for path, file in files.by_path.items()}
        self.links: dict[int, tuple[Link, ...]] = {}
        # The files to which edits have added each forward declaration.
        self.declarers: dict[ForwardDeclaration, int] = {}
        # Edits only add to this, so that all copies can share it.
        self.includers: dict[int, set[int]] = defaultdict(set)
        named: dict[str, set[str]] = {name: set() for name in sorted(STANDARD_HEADERS)}
        for node, file in self.files.items():
            self.links[node] = tuple(self._links_of(file, files, named))
        for includer, spellings in sorted(survey.targets.items()):
            if includer == STANDARD_PROBE:
                for spelling, paths in spellings.items():
                    named.setdefault(spelling, set()).update(paths)
            elif includer not in files.by_path:
                self._link_all(includer, set[str]().union(*spellings.values()))
        for name, paths in named.items():
            self._link_all(name, paths)
        for reads in (*(unit.reads for unit in survey.units), *survey.libraries.values()):
            for path in sorted(reads - self.ids.keys()):
                self._node(path)
        # The nodes that stand for the names of system headers.
        self.named = mask_of(self.ids[name] for name in named)
        self.generated = mask_of(node for node, file in self.files.items() if file.generated)
        # The files in which a macro names an include, which another configuration may point anywhere.
        self.computed = mask_of(
            node for node, file in self.files.items() if not all(i.spelling for i in file.outline.includes)
        )
        # What each node reaches under no condition, and what it reaches in any configuration.
        self.sure = [1 << node for node in range(len(self.names))]
        self.possible = list(self.sure)
        for node, links in self.links.items():
            self._note_includers(node, links)
        self._close(self._targets_first(self.links))

    def _node(self, name: str) -> int:
        if name not in self.ids:
            self.ids[name] = len(self.names)
            self.names.append(name)
        return self.ids[name]

    def _link_all(self, name: str, paths: Iterable[str]) -> None:
        self.links[self._node(name)] = (Link(0, "", tuple(map(self._node, sorted(paths))), UNCONDITIONAL),)

    def _links_of(self, file: File, files: Files, named: dict[str, set[str]]) -> Iterator[Link]:
        written = [(each.line, each.spelling, each.branch) for each in file.outline.includes if each.spelling]
        computed = files.traced_targets(file).keys() - {spelling for _, spelling, _ in written}
        for line, spelling, branch in [*written, *((0, each, -1) for each in sorted(computed))]:
            paths = files.targets(file, spelling)
            targets = sorted(path for path in paths if path in files.by_path)
            if len(targets) < len(paths) or not paths:
                targets.append(f"<{spelling[1:-1]}>")
                named.setdefault(targets[-1], set()).update(paths.difference(targets))
            varies = len(targets) > 1 and branch == UNCONDITIONAL
            yield Link(line, spelling, tuple(map(self._node, targets)), -line if varies else branch)

    def _note_includers(self, node: int, links: Iterable[Link]) -> None:
        for link in links:
            for target in link.targets:
                self.includers[target].add(node)

    def _targets_first(self, nodes: Iterable[int]) -> list[int]:
        """Outside cycles, each node follows those of `nodes` that it includes."""
        unseen, order = set(nodes), list[int]()
        pending = [(node, False) for node in sorted(unseen, reverse=True)]
        while pending:
            node, finished = pending.pop()
            if finished:
                order.append(node)
            elif node in unseen:
                unseen.remove(node)
                pending.append((node, True))
                pending += [(t, False) for link in self.links[node] for t in link.targets if t in unseen]
        return order

    def _close(self, order: Sequence[int]) -> None:
        for node in order:
            self.sure[node] = self.possible[node] = 1 << node
        changed = True
        while changed:
            changed = False
            for node in order:
                sure, possible = 1 << node | self.view(node), 1 << node | self.possible_view(node)
                changed |= sure != self.sure[node] or possible != self.possible[node]
                self.sure[node], self.possible[node] = sure, possible

    def view(self, node: int, branch: int = UNCONDITIONAL, before: float = inf) -> int:
        """What a file has surely included above a line, in configurations that compile `branch`."""
        mask = 0
        for link in self.links[node]:
            if link.branch in (UNCONDITIONAL, branch) and link.position < before:
                for target in link.targets:
                    mask |= self.sure[target]
        return mask

    def possible_view(self, node: int, before: float = inf) -> int:
        mask = 0
        for link in self.links[node]:
            if link.position < before:
                mask |= self.through(link)
        return mask

    def through(self, link: Link) -> int:
        mask = 0
        for target in link.targets:
            mask |= self.possible[target]
        return mask

    def dependents(self, node: int) -> list[int]:
        """The node and all that reach it, each after those that it includes."""
        found, pending, bit = {node}, [node], 1 << node
        while pending:
            fresh = [each for each in self.includers[pending.pop()] - found if self.possible[each] & bit]
            found.update(fresh)
            pending += fresh
        return self._targets_first(found)

    def project_order(self) -> list[int]:
        return self._targets_first(self.files)

    def copy(self) -> "Graph":
        other = copy.copy(self)
        other.links, other.sure, other.possible = dict(self.links), list(self.sure), list(self.possible)
        other.declarers = dict(self.declarers)
        return other

    def set_links(self, node: int, links: Iterable[Link]) -> None:
        self.links[node] = tuple(sorted(links))
        self._note_includers(node, self.links[node])
        self._close(self.dependents(node))

    def label(self, node: int) -> str:
        return self.files[node].name if node in self.files else self.names[node]
