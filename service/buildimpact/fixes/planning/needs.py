"""What each file must go on including, judged by the names that it uses in all of its branches.

The compiler has the last word on the code that the given builds compile. For all other code these needs are
the only evidence, so there they err towards keeping.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import takewhile
from math import inf
from operator import or_

from buildimpact.fixes.planning.graph import Graph, mask_of, nodes_in
from buildimpact.fixes.planning.symbols import Symbols
from buildimpact.fixes.planning.system_needs import Source, SystemNeeds, Use
from buildimpact.fixes.project.files import File, preprocessed_tokens
from buildimpact.fixes.text.editing import ForwardDeclaration
from buildimpact.fixes.text.outline import UNCONDITIONAL
from buildimpact.fixes.text.standard_names import C_HOMES, CXX_HOMES, STREAM_CLASSES
from buildimpact.fixes.text.uses import Uses, pasted_parts, uncompiled_uses

# The kind of macro that a generated header defines in some configurations only.
_CONFIGURED = re.compile(r"(?:^|_)(?:HAVE|HAS|USE|ENABLE|WITH|CONFIG)_")


@dataclass(frozen=True)
class Need:
    # One of these nodes must stay in the file's view.
    any_of: int
    # What to include if none does.
    remedy: int | None
    # Why, as a phrase that follows the file's name.
    why: str = field(compare=False)
    # This serves as well as the remedy.
    declaration: ForwardDeclaration | None = None
    before: float = inf
    # None: it is enough that some configuration reaches the node.
    branch: int | None = UNCONDITIONAL
    # The need is that of this header, which relies on its includer, and lapses with it.
    on_behalf_of: int | None = None
    # The remedy must go where the lost include was, since the order matters.
    in_place: bool = False

    def is_met(self, graph: Graph, node: int) -> bool:
        if self.on_behalf_of is not None and not graph.possible[node] >> self.on_behalf_of & 1:
            return True
        wanted = self.any_of | (graph.declarers.get(self.declaration, 0) if self.declaration else 0)
        if self.branch is None:
            return bool(wanted & graph.possible[node])
        return bool(wanted & (1 << node | graph.view(node, self.branch, self.before)))


class Needs:
    """`graph` is the one before any edit. A need that it meets must stay met."""

    def __init__(self, graph: Graph, symbols: Symbols, advance: Callable[[int, int], None]) -> None:
        self._graph, self._symbols, self._system = graph, symbols, SystemNeeds(graph, symbols)
        self.of: dict[int, dict[Need, None]] = defaultdict(dict)
        # The names that each file leaves to its includers to provide, each with the header that uses it.
        self._inherited: dict[int, set[tuple[int, Use]]] = defaultdict(set)
        # For each header, the files that provide it with a name before they include it.
        self.supporters: dict[int, int] = defaultdict(int)
        self._done: dict[tuple[int, Need], set[Source]] = defaultdict(set)
        self._gateways = mask_of(n for n in graph.files if any(link.branch for link in graph.links[n]))
        for done, node in enumerate(graph.project_order()):
            advance(done, len(graph.files))
            self._add_code(node)
            self._add_conditions(node)
            self._add_effects(node)
            self._add_inherited(node)
            self._done.clear()

    def learn(self, node: int, names: Sequence[str]) -> None:
        """A compiler has missed these names in the file, so it needs all that declares them."""
        for name in names:
            self._add_use(node, Use(name, unproved=True, in_std=True), Need(0, None, f"uses `{name}`"))

    def _add_code(self, node: int) -> None:
        file, symbols, within = self._graph.files[node], self._symbols, self._graph.possible[node]
        uses = file.uses
        unproved = uncompiled_uses(file.outline, file.output, symbols.macros, symbols.varying_calls)
        first_code = file.outline.code[0].line if file.outline.code else inf
        complete = self._complete_types(node, unproved)
        pasted = {name for name in symbols.pasted_from(unproved) if symbols.providers[name] & within}
        unproved.names |= pasted
        sees_std = "std" in symbols.visible_namespaces(node)
        for name in sorted(
            uses.names.union(complete, pasted, self._pasted(node), uses.members & symbols.settings)
        ):
            in_std = sees_std or f"std::{name}" in uses.qualified or name not in uses.names
            use = Use(name, name in unproved.names, in_std)
            where = " in code that no given build compiles" if use.unproved and file.units else ""
            need = Need(0, None, f"uses `{name}`{where}", before=first_code)
            whole = use.unproved or name in complete or name in uses.direct
            if (whole or not self._add_declared(node, use, need)) and self._add_use(node, use, need):
                self._inherited[node].add((node, use))
        for name in sorted(uses.used_namespaces - {"std"}):
            if (openers := symbols.namespaces.get(name, 0) & within) and not openers >> node & 1:
                self._require(node, Need(openers, next(nodes_in(openers)), f"uses the namespace `{name}`"))
        for name in sorted(unproved.names - uses.introduced - set(preprocessed_tokens(file.runs))):
            if not symbols.members.get(name, 0) & within:
                why = f"uses `{name}`, which no given build declares"
                self._require_all(node, self._system.suspects(node, name), Need(0, None, why))

    def _add_conditions(self, node: int) -> None:
        for line, names in self._graph.files[node].outline.tests.items():
            for name in sorted(names):
                use, need = Use(name, unproved=True), Need(0, None, f"tests `{name}`", before=line)
                if self._add_use(node, use, need):
                    self._inherited[node].add((node, use))
                self._require_all(node, self._system.suspects(node, name), need)

    def _pasted(self, node: int) -> Iterator[str]:
        for start, end in set(pasted_parts(self._graph.files[node].outline)):
            if len(start + end) > 2:
                yield from (n for n in self._symbols.settings if n.startswith(start) and n.endswith(end))

    def _complete_types(self, node: int, unproved: Uses) -> set[str]:
        """The classes whose definitions the file may need without naming them, as `delete p` does."""
        graph, symbols = self._graph, self._symbols
        uses, bodies = graph.files[node].uses, graph.files[node].declared.body_tokens
        has_unproved = bool(unproved.names & (bodies | uses.types.keys()) or unproved.members)
        complete = set()
        for name, kind in symbols.types_in(node):
            # As after `struct stat;`.
            of_system = kind in symbols.system and kind in symbols.forwarders
            if (kind in STREAM_CLASSES or of_system) and (has_unproved or name in bodies):
                complete.add(kind)
            for owner, definition in symbols.classes.get(kind, ()):
                # A pointer converts to a base, or picks an operator, only if its class is known.
                converts = definition.has_bases or "operator" in graph.files[owner].text
                if graph.possible[node] >> owner & 1 and (
                    has_unproved
                    or name in uses.deleted
                    or definition.members & uses.members
                    or (converts and name in bodies and name in uses.passed)
                ):
                    complete.add(kind)
        return complete | set(self._pointed_to(node, unproved))

    def _pointed_to(self, node: int, unproved: Uses) -> Iterator[str]:
        """The classes that skipped code may reach through a pointer whose type cannot be followed."""
        symbols, within = self._symbols, self._graph.possible[node]
        members = reduce(or_, (symbols.members.get(name, 0) for name in unproved.members), 0)
        for kind in symbols.pointers.keys() & symbols.classes.keys() if unproved.names else ():
            for owner, _ in symbols.classes[kind]:
                # A member may be that of a base class.
                has_member = members & self._graph.possible[owner]
                elsewhere = symbols.pointers[kind] & within & ~(1 << owner)
                if elsewhere and within >> owner & 1 and (has_member or unproved.deleted):
                    yield kind

    def _add_declared(self, node: int, use: Use, need: Need) -> bool:
        """Add the need of a class that is only pointed to. False if the name is no such class."""
        symbols, name, within = self._symbols, use.name, self._graph.possible[node]
        if name in STREAM_CLASSES and use.in_std:
            self._require_all(node, [self._system.stream_declaration(name)], need)
            return True
        definers = symbols.providers.get(name, 0) & within
        declarers = definers | (symbols.forwarders.get(name, 0) & within)
        classes = mask_of(owner for owner, _ in symbols.classes.get(name, ()))
        # The macro in `class EXPORT Name` is no type.
        kinds = symbols.types.get(name, {}).items()
        is_alias = any(files & definers and kind not in symbols.project_macros for kind, files in kinds)
        if not declarers or definers & ~classes or is_alias:
            return False
        if not declarers >> node & 1:
            need = replace(need, declaration=symbols.forward_declaration(name, within))
            self._require_all(node, [Source(declarers, next(nodes_in(definers or declarers)))], need)
        return True

    def _add_use(self, node: int, use: Use, need: Need) -> bool:
        """Add the needs of one name. True if the file may also rely on its includer for it."""
        graph, symbols, name = self._graph, self._symbols, use.name
        file, within = graph.files[node], graph.possible[node]
        providers, system = symbols.providers.get(name, 0), self._system.sources(node, use)
        own = [Source(1 << each, each) for each in nodes_in(providers & within & ~(1 << node))]
        self._require_all(node, [*own, *system], need)
        inherited, in_macro = need.on_behalf_of is not None, name in file.macro_tokens
        in_code = inherited or in_macro or name in file.declared.body_tokens
        overloaded = in_code and name in symbols.functions and (inherited or name in file.uses.called)
        if name in symbols.project_macros or overloaded or name in symbols.specialised:
            # Another definition, overload or specialisation may come from a file that the includer reads.
            return bool(providers & ~within)
        is_member = not (in_macro or inherited) and symbols.members.get(name, 0) & within
        if system or providers & within or name in file.uses.introduced or is_member:
            return False
        configured = use.unproved and bool(_CONFIGURED.search(name)) and not within & graph.generated
        standard = name in C_HOMES or (use.in_std and name in CXX_HOMES)
        return bool(providers or name in symbols.system or standard or configured)

    def _require_all(self, node: int, sources: Iterable[Source], need: Need) -> None:
        # Most of a file's names come from the same few headers.
        done = self._done[node, need]
        for each in sources:
            if each not in done:
                done.add(each)
                specific = replace(need, any_of=each.any_of, remedy=each.remedy)
                self._require(node, specific, anywhere=each.is_standard)

    def _add_effects(self, node: int) -> None:
        graph, symbols = self._graph, self._symbols
        for each in nodes_in(graph.possible[node] & ~(1 << node) & symbols.with_effects):
            why = f"would lose {graph.label(each)}, which {symbols.effects[each]}"
            first = next(link for link in graph.links[node] if graph.through(link) >> each & 1)
            before = first.position + 0.1 if symbols.steering >> each & 1 else inf
            self._require(node, Need(1 << each, each, why, before=before, in_place=True))

    def _add_inherited(self, node: int) -> None:
        """Provide the names that the file's headers leave to their includers, or pass them further up."""
        graph, symbols = self._graph, self._symbols
        for link in graph.links[node]:
            earlier = graph.view(node, before=link.position)
            for header, use in sorted(each for target in link.targets for each in self._inherited[target]):
                if earlier >> header & 1 or header == node:
                    continue
                why = f"provides `{use.name}` to {graph.label(header)}"
                need = Need(0, None, why, before=link.position, on_behalf_of=header, in_place=True)
                if self._add_use(node, use, need):
                    self._inherited[node].add((header, use))
                if use.unproved and not symbols.providers.get(use.name) and _CONFIGURED.search(use.name):
                    for each in nodes_in(graph.generated & graph.possible_view(node, link.position)):
                        self._require(node, replace(need, any_of=1 << each, remedy=each))
                if _declares_above(graph.files[node], use.name, link.position):
                    self.supporters[header] |= 1 << node

    def _require(self, node: int, need: Need, *, anywhere: bool = False) -> None:
        """Record a need in the strongest form that the file meets today.

        `anywhere` says that the remedy exists in every configuration, as a standard header does.
        """
        graph, needs = self._graph, self.of[node]
        if (header := need.on_behalf_of) is not None:
            if need.any_of & graph.possible[header]:
                return
            if need.any_of & graph.possible_view(node, need.before):
                self.supporters[header] |= 1 << node
            # Only a template or a macro can use what is declared after it.
            elif "template" not in graph.files[header].text and not graph.files[header].macro_tokens:
                return
        for each in (need, replace(need, before=inf)):
            if each in needs or each.is_met(graph, node):
                needs[each] = None
                return
        need = replace(need, before=inf)
        if not need.any_of & graph.possible[node]:
            return
        needs[replace(need, branch=None, remedy=need.remedy if anywhere else None)] = None
        # Another configuration takes another way below each condition, so every file with one must stay.
        for branch in {link.branch for link in graph.links[node]} | {UNCONDITIONAL}:
            view = graph.view(node, branch)
            if view & need.any_of:
                needs[replace(need, branch=branch)] = None
                continue
            for gateway in nodes_in(view & self._gateways):
                if any(link.branch and graph.through(link) & need.any_of for link in graph.links[gateway]):
                    remedy = need.remedy if anywhere else gateway
                    through = replace(
                        need, any_of=need.any_of | 1 << gateway, remedy=remedy, declaration=None
                    )
                    needs[through if through.is_met(graph, node) else replace(through, branch=branch)] = None


def _declares_above(file: File, name: str, position: float) -> bool:
    outline = file.outline
    in_code = any(name in line.tokens for line in takewhile(lambda each: each.line < position, outline.code))
    return in_code or name == outline.guard or any(m.line < position for m in outline.macros.get(name, ()))
