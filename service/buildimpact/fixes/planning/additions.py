"""Which header to add to a file, how that file would spell it, and where the line goes."""

import os
import re
from collections import Counter, defaultdict
from functools import cache

from buildimpact.fixes.planning.graph import Graph, Link, nodes_in
from buildimpact.fixes.planning.keeping import is_own_header
from buildimpact.fixes.planning.needs import Need, Needs
from buildimpact.fixes.planning.symbols import Symbols
from buildimpact.fixes.project.files import Files
from buildimpact.fixes.text.editing import Neighbour, NewInclude, place_include
from buildimpact.fixes.text.outline import UNCONDITIONAL
from buildimpact.model.paths import below, parent

_PRIVATE = re.compile(r"IWYU pragma:\s*private|(?i:#\s*error\b.*\b(?:directly|include\b.*\binstead))")


class Additions:
    """`graph` is the one before any edit."""

    def __init__(self, graph: Graph, files: Files, symbols: Symbols, needs: Needs) -> None:
        self._graph, self._files, self._symbols, self._needs = graph, files, symbols, needs
        self._steered_by = cache(symbols.steered_by)
        self._spellings: dict[int, Counter[str]] = defaultdict(Counter)
        for node, file in graph.files.items():
            for link in graph.links[node] if not file.third_party else ():
                for target in link.targets:
                    self._spellings[target][link.spelling] += 1

    def header_for(self, node: int, wanted: int) -> int | None:
        """`wanted`, or the nearest header above it in the file's closure that is meant to be included."""
        graph = self._graph
        within, order = graph.possible[node] & ~(1 << node), [wanted]
        for each in order:
            if self._may_be_included(each) and self._stands_alone(each, node):
                return each
            above = [n for n in graph.includers[each] if within >> n & 1 and n not in order]
            order += sorted(above, key=lambda n: (graph.possible[n].bit_count(), n))
        return None

    def _may_be_included(self, node: int) -> bool:
        if (file := self._graph.files.get(node)) is None:
            return bool(self._graph.named >> node & 1)
        if file.third_party and not self._spellings[node]:
            return False
        return not (file.is_textual or _PRIVATE.search(file.text))

    def _stands_alone(self, header: int, node: int) -> bool:
        """Whether no file on the way from `node` provides the header with something that it uses."""
        graph = self._graph
        between = graph.possible[node] & ~graph.possible[header] & ~(1 << node)
        supporters = self._needs.supporters
        return not any(files & between for n, files in supporters.items() if graph.possible[header] >> n & 1)

    def spelling(self, node: int, target: int) -> str | None:
        graph = self._graph
        file = graph.files[node]
        if target not in graph.files:
            return graph.names[target]
        path, known = graph.names[target], self._spellings[target]
        # The folders from which the file's own includes start, with the delimiter of each.
        own = Counter(
            (graph.names[each].removesuffix(f"/{link.spelling[1:-1]}"), link.spelling[0])
            for link in graph.links[node]
            for each in link.targets
            if each in graph.files and graph.names[each].endswith(f"/{link.spelling[1:-1]}")
        )
        home, searched = parent(file.path), self._files.search_folders(file)
        if not file.units:
            searched = self._files.search_folders(graph.files[target]) | {folder for folder, _ in own}
        ranked = []
        for folder in sorted({home, *searched}):
            name = below(folder, path)
            if name is None or (folder != home and os.path.exists(f"{home}/{name}")):
                continue
            for spelt in (f'"{name}"', f"<{name}>") if folder in searched else (f'"{name}"',):
                habit = own[folder, spelt[0]]
                # The users of an installed header search only the folders that its own includes start from.
                fits = bool(habit and (known[spelt] or file.installed))
                ranked.append(((fits, known[spelt], habit, spelt[0] == '"'), spelt))
        return max(ranked)[1] if ranked else f'"{os.path.relpath(path, home)}"'

    def place(self, node: int, target: int, spelling: str, need: Need, supplier: Link) -> NewInclude | None:
        """`supplier` is the include through which the file met the need until now."""
        graph, file = self._graph, self._graph.files[node]
        lines = file.outline.includes
        anchor = min(lines, key=lambda each: abs(each.line - supplier.position), default=None)
        if anchor is None or anchor.nested or anchor.runs_on or not supplier.position:
            return None
        run = [each for each in lines if each.run == anchor.run and each.spelling]
        links = {link.position: link for link in graph.links[node]}
        pinned = {e.line for e in run if is_own_header(file, graph.files.get(links[e.line].targets[0]))}
        pinned &= {run[0].line}
        seen = graph.possible_view(node, run[0].line)
        for each in run:
            if graph.through(links[each.line]) & self._symbols.steering & ~seen:
                pinned.update(earlier.line for earlier in run if earlier.line <= each.line)
            seen |= graph.through(links[each.line])
        # A comment above a marked line must stay with it.
        early = need.in_place and not anchor.marked and anchor.line not in pinned - {supplier.position}
        beside = NewInclude(anchor.line + (-0.5 if early else 0.5), spelling, apart=False)
        if need.in_place or any(each.marked for each in run) or anchor.branch != UNCONDITIONAL:
            return beside
        styled = place_include(spelling, [Neighbour(e.line, e.spelling, e.line in pinned) for e in run])
        is_safe = styled.position < need.before and self._may_move(node, target, anchor.line, styled.position)
        return styled if is_safe else beside

    def _may_move(self, node: int, target: int, line: int, position: float) -> bool:
        """Whether a header may pass the includes between two places: neither side steers the other."""
        graph = self._graph
        top, bottom = (line + 0.5, position) if position > line else (position, line)
        passed = graph.possible_view(node, bottom) & ~graph.view(node, before=top)
        moved = graph.possible[target] & ~graph.view(node, before=min(line, position))
        sides = moved & ~passed, passed & ~moved
        return not any(
            self._steered_by(each) & other
            for own, other in (sides, sides[::-1])
            for each in nodes_in(own)
            if each in graph.files
        )
