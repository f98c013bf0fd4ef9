"""What each file must go on including, judged by the names that it uses in all of its branches.

The compiler has the last word on the code that the given builds compile. For all other code these needs are
the only evidence, so there they err towards keeping.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf
from typing import NamedTuple

from buildimpact.fixes.planning.graph import Graph, mask_of, nodes_in
from buildimpact.fixes.planning.symbols import Symbols, SystemName
from buildimpact.fixes.text.editing import ForwardDeclaration
from buildimpact.fixes.text.outline import UNCONDITIONAL
from buildimpact.fixes.text.standard_names import (
    C_HEADERS,
    C_HOMES,
    CXX_HOMES,
    STANDARD_HEADERS,
    STREAM_CLASSES,
)
from buildimpact.fixes.text.uses import Uses, pasted_parts, uncompiled_uses

# The compiler or the command line defines these, if anything does.
_PREDEFINED = re.compile(
    r"N?DEBUG|_DEBUG|_?WIN(?:32|64)|_MSC_\w+|_MSVC_\w+|_M_\w+|_AIX|__(?!cpp_lib|GLIBC|STDC_LIB|BYTE)\w+"
)
_LIBRARY_FEATURE = re.compile(r"__cpp_lib_\w+|_*(?:GLIBC|LIBCPP|MSVC_STL)\w*")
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
        if self.branch is None:
            return bool(self.any_of & graph.possible[node])
        return bool(self.any_of & graph.view(node, self.branch, self.before))


class Use(NamedTuple):
    name: str
    # In code that no given build compiles, or in a condition.
    unproved: bool = False
    # The name may be one of namespace std, as far as its qualifier tells.
    in_std: bool = False


class Needs:
    def __init__(self, graph: Graph, symbols: Symbols) -> None:
        self._graph, self._symbols = graph, symbols
        self.of: dict[int, dict[Need, None]] = defaultdict(dict)
        # The names that each file leaves to its includers to provide.
        self._inherited: dict[int, set[Use]] = defaultdict(set)
        # The headers for which some includer does provide a name. They cannot be included just anywhere.
        self.reliant: set[int] = set()
        self._gateways = mask_of(n for n in graph.files if any(link.branch for link in graph.links[n]))
        self._generated = mask_of(node for node, file in graph.files.items() if file.generated)
        self._standard = mask_of(graph.ids[name] for name in STANDARD_HEADERS)
        self._of_c = mask_of(graph.ids[name] for name in C_HEADERS)
        self._distances = cache(self._distances_from)
        self._visible = {node: file.uses.used_namespaces for node, file in graph.files.items()}
        self._widening = mask_of(node for node, names in self._visible.items() if names)
        for node in graph.project_order():
            self._add_file(node)

    def learn(self, node: int, names: Sequence[str]) -> None:
        """A compiler has missed these names in the file, so it needs all that declares them."""
        for name in names:
            self._add_use(node, Use(name, unproved=True, in_std=True), Need(0, None, f"uses `{name}`"))

    def _add_file(self, node: int) -> None:
        file, symbols = self._graph.files[node], self._symbols
        uses, unproved = file.uses, uncompiled_uses(file.outline, file.output, symbols.macros)
        first_code = file.outline.code[0].line if file.outline.code else inf
        complete = self._complete_types(node, unproved)
        sees_std = "std" in self._namespaces(node)
        for name in sorted(uses.names | complete | set(self._pasted(node))):
            in_std = sees_std or f"std::{name}" in uses.qualified or name not in uses.names
            use = Use(name, name in unproved.names, in_std)
            where = " in code that no given build compiles" if use.unproved and file.units else ""
            need = Need(0, None, f"uses `{name}`{where}", before=first_code)
            whole = use.unproved or name in complete or name in uses.direct
            if (whole or not self._add_declared(node, use, need)) and self._add_use(node, use, need):
                self._inherited[node].add(use)
        for line, names in file.outline.tests.items():
            for name in sorted(names):
                need = Need(0, None, f"tests `{name}`", before=line)
                if self._add_use(node, Use(name, unproved=True), need):
                    self._inherited[node].add(Use(name, unproved=True))
                self._add_unknown(node, name, need)
        for name in sorted(unproved.names - uses.introduced - symbols.members):
            self._add_unknown(node, name, Need(0, None, f"uses `{name}`, which no given build declares"))
        self._add_effects(node)
        self._add_inherited(node)

    def _namespaces(self, node: int) -> set[str]:
        used = (self._visible[each] for each in nodes_in(self._graph.possible[node] & self._widening))
        return self._graph.files[node].declared.visible_namespaces.union(*used)

    def _pasted(self, node: int) -> Iterator[str]:
        for start, end in set(pasted_parts(self._graph.files[node].outline)):
            if len(start + end) > 2:
                yield from (
                    n for n in self._symbols.project_macros if n.startswith(start) and n.endswith(end)
                )

    def _complete_types(self, node: int, unproved: Uses) -> set[str]:
        """The classes whose definitions the file may need without naming them, as `delete p` does."""
        file, symbols, within = self._graph.files[node], self._symbols, self._graph.possible[node]
        uses, bodies = file.uses, file.declared.body_tokens
        has_unproved = bool(unproved.names & (bodies | uses.types.keys()) or unproved.members)
        complete = set()
        for name, kind in symbols.types_of(uses.names | uses.members, within):
            definitions = [each for owner, each in symbols.classes.get(kind, ()) if within >> owner & 1]
            if (
                ((definitions or kind in STREAM_CLASSES) and (has_unproved or name in uses.deleted))
                or (name in bodies and (kind in STREAM_CLASSES or any(d.has_bases for d in definitions)))
                or any(each.members & uses.members for each in definitions)
            ):
                complete.add(kind)
        return complete

    def _add_declared(self, node: int, use: Use, need: Need) -> bool:
        """Add the need of a class that is only pointed to. False if the name is no such class."""
        graph, symbols, name = self._graph, self._symbols, use.name
        if name in STREAM_CLASSES and use.in_std:
            homes = mask_of(graph.ids[each] for each in ("<iosfwd>", *CXX_HOMES[name]))
            self._require(node, replace(need, any_of=homes, remedy=graph.ids["<iosfwd>"]), anywhere=True)
            return True
        within = graph.possible[node]
        definers = symbols.providers.get(name, 0) & within
        forwarders = symbols.forwarders.get(name, 0) & within
        classes = mask_of(owner for owner, _ in symbols.classes.get(name, ()))
        is_alias = name in symbols.types and any(files & within for files in symbols.types[name].values())
        if not definers | forwarders or definers & ~classes or (is_alias and definers):
            return False
        if not (definers | forwarders) >> node & 1:
            declaration = symbols.forward_declaration(name, within)
            remedy = next(nodes_in(definers or forwarders))
            self._require(
                node, replace(need, any_of=definers | forwarders, remedy=remedy, declaration=declaration)
            )
        return True

    def _add_use(self, node: int, use: Use, need: Need) -> bool:
        """Add the needs of one name. True if the file may also rely on its includer for it."""
        graph, symbols, name = self._graph, self._symbols, use.name
        within = graph.possible[node]
        providers = symbols.providers.get(name, 0)
        for provider in nodes_in(providers & within & ~(1 << node)):
            self._require(node, replace(need, any_of=1 << provider, remedy=provider))
        found = self._add_system_use(node, use, need) or bool(providers & within)
        uses = graph.files[node].uses
        if name in symbols.project_macros or (name in symbols.functions and name in uses.called):
            # Another definition or overload may come from a file that the includer reads.
            return bool(providers & ~within)
        if found or name in uses.introduced or name in symbols.members:
            return False
        configured = use.unproved and bool(_CONFIGURED.search(name))
        return bool(providers or name in symbols.system or name in C_HOMES or configured)

    def _add_system_use(self, node: int, use: Use, need: Need) -> bool:
        graph, name = self._graph, use.name
        uses, within = graph.files[node].uses, graph.possible[node]
        known = [each for each in self._symbols.system.get(name, ()) if within >> each.node & 1]
        is_local = name in uses.introduced and name not in uses.called
        declarers = mask_of(
            each.node
            for each in known
            if self._may_mean(node, use, each) and not (each.is_function and is_local)
        )
        homes = CXX_HOMES.get(name) if use.in_std else None
        if not homes and (declarers or not known) and not is_local:
            homes = C_HOMES.get(name)
        if homes:
            return self._add_standard(node, name, homes, declarers, need)
        groups = [1 << each for each in nodes_in(declarers)] if use.unproved else [declarers]
        for group in filter(None, groups):
            nearest = self._nearest_names(group, within) or list(nodes_in(group))
            remedy = nearest[0] if graph.named >> nearest[0] & 1 else None
            self._require(node, replace(need, any_of=mask_of(nearest), remedy=remedy))
        return bool(declarers)

    def _may_mean(self, node: int, use: Use, declared: SystemName) -> bool:
        namespace = declared.namespace
        if not namespace or (namespace == "std" and use.in_std):
            return True
        qualified = f"{namespace}::{use.name}" in self._graph.files[node].uses.qualified
        return qualified or namespace in self._namespaces(node)

    def _add_standard(self, node: int, name: str, homes: Sequence[str], declarers: int, need: Need) -> bool:
        graph = self._graph
        named = mask_of(graph.ids[each] for each in homes)
        need = replace(need, remedy=graph.ids[self._in_own_style(node, name, homes)])
        if named & graph.possible[node]:
            self._require(node, replace(need, any_of=named), anywhere=True)
            return True
        real = mask_of(target for each in homes for target in graph.links[graph.ids[each]][0].targets)
        real &= graph.possible[node]
        for group in [real] if real else [1 << each for each in nodes_in(declarers)]:
            self._require(node, replace(need, any_of=named | group), anywhere=True)
        return bool(real or declarers)

    def _in_own_style(self, node: int, name: str, homes: Sequence[str]) -> str:
        """`<stdio.h>` or `<cstdio>`."""
        graph, file = self._graph, self._graph.files[node]
        if homes[0] not in C_HEADERS:
            return homes[0]
        own = [each.spelling for each in file.outline.includes if each.spelling in C_HEADERS]
        met = [each for each in homes if graph.sure[node] >> graph.ids[each] & 1]
        as_cxx = f"std::{name}" in file.uses.qualified or "." not in [*own, *met, "."][0]
        return homes[as_cxx and not any(unit.toolchain[2] == ".c" for unit in file.units)]

    def _distances_from(self, start: int) -> dict[int, int]:
        distances, order = {start: 0}, [start]
        for node in order:
            for target in (t for link in self._graph.links.get(node, ()) for t in link.targets):
                if target not in distances:
                    distances[target] = distances[node] + 1
                    order.append(target)
        return distances

    def _nearest_names(self, declarers: int, within: int) -> list[int]:
        """Of the system headers that the project names, those that lead most directly to a declarer."""
        graph = self._graph
        steps = {
            name: min(self._distances(name)[each] for each in nodes_in(graph.possible[name] & declarers))
            for name in nodes_in(graph.named & within)
            if graph.possible[name] & declarers
        }
        return [name for name, count in steps.items() if count == min(steps.values())]

    def _add_unknown(self, node: int, name: str, need: Need) -> None:
        """A name that nothing declares here may come from any header whose other forms we cannot read."""
        graph, symbols = self._graph, self._symbols
        within, in_std = graph.possible[node], f"std::{name}" in graph.files[node].uses.qualified
        in_system = any(within >> each.node & 1 for each in symbols.system.get(name, ()))
        standard = name in C_HOMES or name in CXX_HOMES
        if in_system or standard or symbols.providers.get(name, 0) or name in symbols.forwarders:
            return
        if name in symbols.predefined or _PREDEFINED.fullmatch(name) or name in symbols.namespaces:
            return
        suspects = self._generated | (graph.named & ~self._standard)
        if in_std or _LIBRARY_FEATURE.fullmatch(name):
            suspects = self._standard
        elif name.startswith("_") or name.endswith("_s"):
            suspects |= self._of_c
        for suspect in nodes_in(suspects & within & ~(1 << node)):
            self._require(node, replace(need, any_of=1 << suspect, remedy=suspect))

    def _add_effects(self, node: int) -> None:
        graph, symbols = self._graph, self._symbols
        for each in nodes_in(graph.possible[node] & ~(1 << node) & symbols.with_effects):
            why = f"would lose {graph.label(each)}, which {symbols.effects[each]}"
            first = next(link for link in graph.links[node] if graph.through(link) >> each & 1)
            before = first.position + 0.1 if symbols.steering >> each & 1 else inf
            self._require(node, Need(1 << each, each, why, before=before, in_place=True))

    def _add_inherited(self, node: int) -> None:
        graph, symbols = self._graph, self._symbols
        for link in graph.links[node]:
            for child in link.targets:
                for use in sorted(self._inherited.get(child, ())):
                    why = f"provides `{use.name}` to {graph.label(child)}"
                    need = Need(0, None, why, before=link.position, on_behalf_of=child, in_place=True)
                    count = len(self.of[node])
                    if self._add_use(node, use, need):
                        self._inherited[node].add(use)
                    if use.unproved and not symbols.providers.get(use.name) and _CONFIGURED.search(use.name):
                        for each in nodes_in(self._generated & graph.possible_view(node, link.position)):
                            self._require(node, replace(need, any_of=1 << each, remedy=each))
                    if len(self.of[node]) > count or symbols.providers.get(use.name, 0) >> node & 1:
                        self.reliant.add(child)

    def _require(self, node: int, need: Need, *, anywhere: bool = False) -> None:
        """Record a need in the strongest form that the file meets today.

        `anywhere` says that the remedy exists in every configuration, as a standard header does.
        """
        graph, needs = self._graph, self.of[node]
        if need.on_behalf_of is not None and need.any_of & graph.sure[need.on_behalf_of]:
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
