"""Work out what a cut takes and what it saves, without running a compiler."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from buildimpact.fixes.planning.additions import Additions
from buildimpact.fixes.planning.graph import Graph, Link, mask_of, nodes_in
from buildimpact.fixes.planning.keeping import why_kept
from buildimpact.fixes.planning.needs import Need, Needs
from buildimpact.fixes.planning.symbols import Symbols
from buildimpact.fixes.project.files import Files
from buildimpact.fixes.project.survey import Survey
from buildimpact.fixes.text.editing import FileEdits, ForwardDeclaration, NewInclude
from buildimpact.fixes.text.outline import UNCONDITIONAL


class Cut(NamedTuple):
    """An include to remove, by its file and its line before any edit."""

    node: int
    line: int


# Cuts that are made together: one, or several that save nothing apart.
Move = tuple[Cut, ...]


class Addition(NamedTuple):
    node: int
    what: NewInclude | ForwardDeclaration


class Saving(NamedTuple):
    size_bytes: int
    pairs: int
    # Those that read less.
    units: int


@dataclass(frozen=True)
class Step:
    cuts: Move
    additions: tuple[Addition, ...]
    saving: Saving


@dataclass(frozen=True)
class Plan:
    graph: Graph
    steps: tuple[Step, ...] = ()
    # By path.
    edits: Mapping[str, FileEdits] = field(default_factory=dict)

    @property
    def bytes_saved(self) -> int:
        return sum(step.saving.size_bytes for step in self.steps)


class RefusedError(Exception):
    """A move cannot be made. The message is a sentence without its full stop."""


class _Reader(NamedTuple):
    roots: tuple[int, ...]
    # The graph joins all units' includes. These are the files that this unit can really come to read.
    readable: int


class Planner:
    def __init__(self, survey: Survey, files: Files, advance: Callable[[int, int], None]) -> None:
        graph = Graph(survey, files)
        self.start = Plan(graph)
        self._symbols = Symbols(graph, survey)
        self.needs = Needs(graph, self._symbols, advance)
        self._additions = Additions(graph, files, self._symbols, self.needs)
        self._sizes = [os.path.getsize(name) if name[0] != "<" else 0 for name in graph.names]
        self._project = mask_of(graph.files)
        self._weight = lru_cache(maxsize=1 << 14)(self._size_of)
        self._readers: dict[int, list[_Reader]] = defaultdict(list)
        libraries = {key: mask_of(map(graph.ids.__getitem__, each)) for key, each in survey.libraries.items()}
        for unit in survey.units:
            roots = tuple(graph.ids[path] for path in (unit.source, *unit.forced) if path in graph.ids)
            reads = mask_of(map(graph.ids.__getitem__, unit.reads))
            reader = _Reader(roots, reads | (libraries.get(unit.toolchain, 0) & ~_closure(graph, roots)))
            for root in roots:
                self._readers[root].append(reader)
        forced = [graph.ids[p] for unit in survey.units for p in unit.forced if p in graph.ids]
        forced += [graph.ids[unit.pch_source] for unit in survey.units if unit.pch_source]
        self._forced = _closure(graph, forced)
        self.links = {
            Cut(node, int(link.position)): link
            for node, file in graph.files.items()
            for link in graph.links[node]
            if file.units and link.position
        }
        # Why each include that can never go stays.
        self.kept = dict(self._kept())

    def _kept(self) -> Iterator[tuple[Cut, str]]:
        graph = self.start.graph
        for cut, link in self.links.items():
            include = next(each for each in graph.files[cut.node].outline.includes if each.line == cut.line)
            if why := why_kept(graph, self._symbols, cut.node, include, link):
                yield cut, why
            elif self._forced >> cut.node & 1:
                yield cut, "A forced or precompiled header leads to it, so any source may rely on it"

    def _size_of(self, mask: int) -> int:
        return sum(self._sizes[node] for node in nodes_in(mask))

    def saving(self, old: Graph, new: Graph, changed: Sequence[int]) -> Saving:
        """`changed` holds every node whose closure differs."""
        size_bytes = pairs = units = 0
        for reader in {id(each): each for node in changed for each in self._readers.get(node, ())}.values():
            before, after = (_closure(each, reader.roots) & reader.readable for each in (old, new))
            lost, gained = before & ~after, after & ~before
            size_bytes += self._weight(lost) - self._weight(gained)
            pairs += (lost & self._project).bit_count() - (gained & self._project).bit_count()
            units += bool(lost)
        return Saving(size_bytes, pairs, units)

    def upper_bound(self, plan: Plan, cut: Cut) -> Saving:
        """What the cut would save if no file needed anything in its place."""
        return self.saving(plan.graph, _without(plan.graph, cut), plan.graph.dependents(cut.node))

    def useful_cuts(self, plan: Plan) -> Move:
        """The cuts of the plan's last step without which some unit would read more."""
        graph, useful = plan.graph, []
        for cut in plan.steps[-1].cuts:
            undone = graph.copy()
            undone.set_links(cut.node, [*graph.links[cut.node], self.links[cut]])
            if self.saving(undone, graph, graph.dependents(cut.node)).units:
                useful.append(cut)
            else:
                graph = undone
        return tuple(useful)

    def with_move(self, plan: Plan, move: Move) -> Plan:
        """The plan with one more step, which may save nothing. Raises RefusedError."""
        graph, additions, changed = plan.graph, list[Addition](), list[int]()
        for cut in move:
            old, graph = graph, _without(graph, cut)
            dependents = old.dependents(cut.node)
            for node in dependents:
                if node in graph.files:
                    additions += self._repair(old, graph, node, cut)
            changed += dependents
        saving = self.saving(plan.graph, graph, changed)
        written = sum((len(str(what)) + 1) * len(graph.files[node].units) for node, what in additions)
        step = Step(move, tuple(additions), saving._replace(size_bytes=saving.size_bytes - written))
        return Plan(graph, (*plan.steps, step), _edits_with(plan.edits, step, graph))

    def _repair(self, old: Graph, graph: Graph, node: int, cut: Cut) -> list[Addition]:
        """Give a file what the cut takes from it, and change `graph` to match."""
        file, additions = graph.files[node], list[Addition]()
        broken = [
            each for each in self.needs.of[node] if not each.is_met(graph, node) and each.is_met(old, node)
        ]
        # A large header may bring the smaller ones with it, but a declaration brings nothing.
        broken.sort(key=lambda each: (each.remedy is None, bool(each.declaration), -_reach(old, each.remedy)))
        for need in broken:
            if need.is_met(graph, node):
                continue
            refusal = RefusedError(f"{file.name} {need.why}")
            if file.fixed:
                raise RefusedError(f"{refusal}, and it {file.fixed}")
            if self._may_declare(old, node, need):
                assert need.declaration
                graph.declarers[need.declaration] = graph.declarers.get(need.declaration, 0) | 1 << node
                additions.append(Addition(node, need.declaration))
                continue
            if (new := self._new_include(old, graph, node, need, cut)) is None:
                raise refusal
            link, include = new
            graph.set_links(node, [*graph.links[node], link])
            if not need.is_met(graph, node):
                raise refusal
            additions.append(Addition(node, include))
        return additions

    @staticmethod
    def _may_declare(old: Graph, node: int, need: Need) -> bool:
        file = old.files[node]
        if not need.declaration or need.branch != UNCONDITIONAL or not file.last_leading_include:
            return False
        return not file.forbids(f"no_forward_declare {need.declaration.qualified_name}")

    def _new_include(
        self, old: Graph, graph: Graph, node: int, need: Need, cut: Cut
    ) -> tuple[Link, NewInclude] | None:
        target = None if need.remedy is None else self._additions.header_for(node, need.remedy)
        if target is None or (node == cut.node and target in self.links[cut].targets):
            return None
        allowed = (UNCONDITIONAL, need.branch)
        if any(target in each.targets and each.branch in allowed for each in graph.links[node]):
            # The file includes it already, but too late.
            return None
        suppliers = [each for each in old.links[node] if old.through(each) & need.any_of]
        supplier = next((each for each in suppliers if need.branch is None or each.branch in allowed), None)
        spelling = self._additions.spelling(node, target)
        if supplier is None or spelling is None or old.files[node].forbids(f"no_include {spelling}"):
            return None
        include = self._additions.place(node, target, spelling, need, supplier)
        return include and (Link(include.position, spelling, (target,), supplier.branch), include)


def _without(graph: Graph, cut: Cut) -> Graph:
    fewer = graph.copy()
    fewer.set_links(cut.node, (each for each in graph.links[cut.node] if each.position != cut.line))
    return fewer


def _closure(graph: Graph, roots: Sequence[int]) -> int:
    mask = 0
    for root in roots:
        mask |= graph.possible[root]
    return mask


def _reach(graph: Graph, node: int | None) -> int:
    return 0 if node is None else graph.possible[node].bit_count()


def _edits_with(edits: Mapping[str, FileEdits], step: Step, graph: Graph) -> dict[str, FileEdits]:
    updated = defaultdict(FileEdits, edits)
    for node, line in step.cuts:
        own = updated[graph.names[node]]
        updated[graph.names[node]] = replace(own, removed=own.removed | {line})
    for node, what in step.additions:
        own = updated[graph.names[node]]
        if isinstance(what, NewInclude):
            updated[graph.names[node]] = replace(own, added=own.added | {what})
        else:
            updated[graph.names[node]] = replace(own, declared=own.declared | {what})
    return dict(updated)
