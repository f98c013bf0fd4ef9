"""Which system header a file needs for a name, on this platform and on others."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from buildimpact.fixes.planning.graph import Graph, mask_of, nodes_in
from buildimpact.fixes.planning.symbols import Symbols, SystemName
from buildimpact.fixes.text.standard_names import C_HEADERS, C_HOMES, CXX_HOMES, STANDARD_HEADERS

# The compiler or the command line defines these, if anything does.
_PREDEFINED = re.compile(
    r"N?DEBUG|_DEBUG|_?WIN(?:32|64)|_MSC_\w+|_MSVC_\w+|_M_\w+|_AIX|__(?!cpp_lib|GLIBC|STDC_LIB|BYTE)\w+"
)
_LIBRARY_FEATURE = re.compile(r"__cpp_lib_\w+|_*(?:GLIBC|LIBCPP|MSVC_STL)\w*")

# How platforms name what they add to the C library, as in `_wfopen`, `fopen_s`, `strlcpy` and `SIGINFO`.
_C_EXTENSION = re.compile(
    r"_\w*|\w+_(?:s|l|np)|(?:str|wcs|mem|arc4|realloc|[gs]etprog|fget|fpurge|funopen)[a-z0-9_]*|u?[il]toa"
    r"|SIG[A-Z0-9]+|E[A-Z]{3,}|(?:CLOCK|LC|SA|FE)_\w+"
)


class Use(NamedTuple):
    name: str
    # In code that no given build compiles, or in a condition.
    unproved: bool = False
    # The name may be one of namespace std, as far as its qualifier tells.
    in_std: bool = False


class Source(NamedTuple):
    """Where a name comes from: any one of these nodes. `remedy` is the one to include."""

    any_of: int
    remedy: int | None
    # The remedy exists in every configuration.
    is_standard: bool = False


class SystemNeeds:
    def __init__(self, graph: Graph, symbols: Symbols) -> None:
        self._graph, self._symbols = graph, symbols
        self._standard = self._mask(STANDARD_HEADERS)
        self._of_c = self._mask(C_HEADERS)
        self._nearest = cache(self._nearest_names)
        self._distances = cache(self._distances_from)

    def _mask(self, names: Sequence[str] | frozenset[str]) -> int:
        return mask_of(self._graph.ids[name] for name in names)

    def stream_declaration(self, name: str) -> Source:
        return Source(self._mask(["<iosfwd>", *CXX_HOMES[name]]), self._graph.ids["<iosfwd>"], True)

    def sources(self, node: int, use: Use) -> list[Source]:
        """The file needs each of these."""
        graph, name = self._graph, use.name
        uses, within = graph.files[node].uses, graph.possible[node]
        known = [each for each in self._symbols.system.get(name, ()) if within >> each.node & 1]
        is_local = name in uses.introduced and name not in uses.called
        meant = (each for each in known if self._may_mean(node, use, each))
        declarers = mask_of(each.node for each in meant if not (each.is_function and is_local))
        homes = CXX_HOMES.get(name) if use.in_std else None
        if not homes and (declarers or not known) and not is_local:
            homes = C_HOMES.get(name)
        if homes:
            return self._standard_sources(node, name, homes, declarers)
        groups = [1 << each for each in nodes_in(declarers)] if use.unproved else [declarers]
        return [self._nearest(group, within & graph.named) for group in groups if group]

    def _may_mean(self, node: int, use: Use, declared: SystemName) -> bool:
        namespace = declared.namespace
        if not namespace or (namespace == "std" and use.in_std):
            return True
        qualified = f"{namespace}::{use.name}" in self._graph.files[node].uses.qualified
        return qualified or namespace in self._symbols.visible_namespaces(node)

    def _standard_sources(self, node: int, name: str, homes: Sequence[str], declarers: int) -> list[Source]:
        graph = self._graph
        remedy = graph.ids[self._in_own_style(node, name, homes)]
        # <math.h>, <cmath> and <stdlib.h> each add overloads, so one does not stand for another.
        overloaded = "<math.h>" in homes
        if f"std::{name}" in graph.files[node].uses.qualified:
            homes = [each for each in homes if "." not in each]
        named = self._mask(homes)
        if present := named & graph.possible[node]:
            each_one = [Source(1 << each, each, True) for each in nodes_in(present)]
            return each_one if overloaded else [Source(named, remedy, True)]
        # The file has the name by this library's accident. It gets the right header if that accident ends.
        real = mask_of(target for each in homes for target in graph.links[graph.ids[each]][0].targets)
        real &= graph.possible[node]
        groups = [real] if real else [1 << each for each in nodes_in(declarers)]
        return [Source(named | group, remedy, True) for group in groups]

    def _in_own_style(self, node: int, name: str, homes: Sequence[str]) -> str:
        """`<stdio.h>` or `<cstdio>`."""
        graph, file = self._graph, self._graph.files[node]
        if homes[0] not in C_HEADERS:
            return homes[0]
        own = [each.spelling for each in file.outline.includes if each.spelling in C_HEADERS]
        met = [each for each in homes if graph.possible[node] >> graph.ids[each] & 1]
        # Only <stdio.h> promises the name without `std::`. A file that did with <cstdio> may go on so.
        does_without = any("." not in each for each in met) and "." not in [*own, *met][0]
        as_cxx = f"std::{name}" in file.uses.qualified or does_without
        return homes[as_cxx and not any(unit.toolchain.language == ".c" for unit in file.units)]

    def _distances_from(self, start: int) -> dict[int, int]:
        distances, order = {start: 0}, [start]
        for node in order:
            for target in (each for link in self._graph.links.get(node, ()) for each in link.targets):
                if target not in distances:
                    distances[target] = distances[node] + 1
                    order.append(target)
        return distances

    def _nearest_names(self, declarers: int, within: int) -> Source:
        """Of the system headers that the project names, those that lead most directly to a declarer."""
        graph = self._graph
        steps = {
            name: min(self._distances(name)[each] for each in nodes_in(graph.possible[name] & declarers))
            for name in nodes_in(graph.named & within)
            if graph.possible[name] & declarers
        }
        nearest = [name for name, count in steps.items() if count == min(steps.values())]
        return Source(mask_of(nearest), nearest[0]) if nearest else Source(declarers, None)

    def suspects(self, node: int, name: str) -> Iterator[Source]:
        """A name that nothing declares here may come from any header whose other forms we cannot read."""
        graph, symbols = self._graph, self._symbols
        within = graph.possible[node]
        if (
            any(within >> each.node & 1 for each in symbols.system.get(name, ()))
            or (symbols.providers.get(name, 0) | symbols.forwarders.get(name, 0)) & within
            or any(name in known for known in (C_HOMES, CXX_HOMES, symbols.predefined, symbols.namespaces))
            or _PREDEFINED.fullmatch(name)
        ):
            return
        suspects = graph.generated | graph.computed | (graph.named & ~self._standard)
        if f"std::{name}" in graph.files[node].uses.qualified or _LIBRARY_FEATURE.fullmatch(name):
            suspects = graph.named
        elif _C_EXTENSION.fullmatch(name):
            suspects |= self._of_c
        yield from (Source(1 << each, each) for each in nodes_in(suspects & within & ~(1 << node)))
