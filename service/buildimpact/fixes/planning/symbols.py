"""Which files declare each name, and which files matter although nothing names what they declare."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from buildimpact.fixes.planning.graph import Graph, mask_of, nodes_in
from buildimpact.fixes.project.files import File, preprocessed_tokens
from buildimpact.fixes.project.survey import Survey
from buildimpact.fixes.text.declarations import Class, read_declarations
from buildimpact.fixes.text.editing import ForwardDeclaration
from buildimpact.fixes.text.outline import UNCONDITIONAL, Macro
from buildimpact.fixes.text.tokens import KEYWORDS, is_name
from buildimpact.fixes.text.uses import Uses, compiled_branches, is_attribute, pasted_parts
from buildimpact.model.closure import reached_from
from buildimpact.toolchain.include_trace import COMMAND_LINE

_DEFINE = re.compile(r"(?m)^#define (\w+)")
_CONDITION = re.compile(r"(?m)^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:.*\\\n)*.*)")
_NAME = re.compile(r"[A-Za-z_]\w*")
# How a configured header spells a macro that another configuration defines.
_SWITCHED_OFF = re.compile(r"/[*/]\s*#\s*(?:undef|define)\s+(\w+)")
# The headers of some platform test these, whether or not this machine's do.
_PLATFORM_SWITCH = re.compile(
    r"NDEBUG|NOMINMAX|NOGDI|WINVER|_?UNICODE|STRICT|WIN32_LEAN_AND_MEAN|FD_SETSIZE|_\w+_SOURCE\w*"
    r"|_(?:CRT|SCL|WIN32|WINSOCK|GLIBCXX|LIBCPP|DARWIN|USE|FILE_OFFSET|TIME|POSIX|ITERATOR|_STDC|_USE)_\w+"
)


class SystemName(NamedTuple):
    node: int
    # The innermost one, or nothing.
    namespace: str
    is_function: bool


def _works_on_arguments(macro: Macro) -> bool:
    arguments = {"__VA_ARGS__", *filter(is_name, macro.parameters)}
    return not is_attribute(macro) and not arguments.isdisjoint(macro.body)


class Symbols:
    """Masks are of the graph's nodes."""

    def __init__(self, graph: Graph, survey: Survey) -> None:
        self._graph = graph
        self.providers: dict[str, int] = defaultdict(int)
        self.forwarders: dict[str, int] = defaultdict(int)
        self.classes: dict[str, list[tuple[int, Class]]] = defaultdict(list)
        # For each variable, function or alias, the names in its type, each with the files that say so.
        self.types: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        # For each class, the files that point to it by a way that `types` does not hold.
        self.pointers: dict[str, int] = defaultdict(int)
        self.functions: set[str] = set()
        self.specialised: set[str] = set()
        self.members: dict[str, int] = defaultdict(int)
        self.namespaces: dict[str, int] = defaultdict(int, std=0)
        self._widening = mask_of(node for node, file in graph.files.items() if file.uses.used_namespaces)
        self.visible_namespaces = cache(self._visible_namespaces)
        self.project_macros: set[str] = set()
        # The same without include guards.
        self.settings: set[str] = set()
        self.system: dict[str, set[SystemName]] = defaultdict(set)
        self.predefined = {name for _, run in survey.texts[COMMAND_LINE] for name in _DEFINE.findall(run)}
        self.macros = set(self.predefined)
        self._system_switches: set[str] = set()
        for node, file in graph.files.items():
            self._add_project_file(node, file)
        for path, runs in survey.texts.items():
            if path != COMMAND_LINE and path in graph.ids and graph.ids[path] not in graph.files:
                self._add_system_file(path, runs)
        self.macros |= self.project_macros
        self._varying = self._varying_macros(lambda _: True)
        self.varying_calls = self._varying_macros(_works_on_arguments)
        self._add_extensions()
        self._pasted = self._pasted_names()
        # For each file that a program must go on reading, why, as a phrase that follows its name.
        self.effects = {node: why for node, file in graph.files.items() if (why := self._effect(file))}
        self.with_effects = mask_of(self.effects)
        # Those that change the meaning of the includes after them.
        self.steering = mask_of(node for node, file in graph.files.items() if self._steers(file))

    def _add_project_file(self, node: int, file: File) -> None:
        bit = 1 << node
        macros = file.outline.undefined.union(file.outline.macros, filter(None, [file.outline.guard]))
        macros.update(_SWITCHED_OFF.findall(file.text) if file.generated else ())
        self.project_macros |= macros
        self.settings |= macros - {file.outline.guard}
        names, members = set(macros), set[str]()
        for found in (file.declared, file.compiled):
            names.update(each.name for each in found.names)
            self.functions |= found.functions
            self.specialised |= found.specialised
            for name in found.namespaces:
                self.namespaces[name] |= bit
            for each in found.forward:
                self.forwarders[each.name] |= bit
            for each, definition in found.classes.items():
                self.classes[each.name].append((node, definition))
                members |= definition.members
        if file.is_textual and not any(unit.source == file.path for unit in file.units):
            # A piece of a declaration, such as a list of enumerators, cannot be read by itself.
            pieces = set(filter(is_name, preprocessed_tokens(file.runs)))
            names |= pieces if ";" not in "".join(file.output.values()) else pieces - file.uses.names
        for name in names:
            self.providers[name] |= bit
        for name in members:
            self.members[name] |= bit
        for name in file.uses.pointed_to:
            self.pointers[name] |= bit
        for name, definitions in file.outline.macros.items():
            # A macro such as `#define CURRENT engine()` has the type of what it stands for.
            for token in (token for each in definitions for token in each.body if is_name(token)):
                self.types[name][token] |= bit
        for name in (names | members) & file.uses.types.keys():
            for kind in file.uses.types[name]:
                self.types[name][kind] |= bit

    def _add_system_file(self, path: str, runs: set[tuple[int, str]]) -> None:
        node = self._graph.ids[path]
        found = read_declarations(preprocessed_tokens(runs), bodies=False)
        for namespaces, name in found.names:
            # A library's own inner namespaces, such as `std::__cxx11`, are inline.
            written = ["", *namespaces[:1], *(each for each in namespaces[1:] if each[0] != "_")]
            self.system[name].add(SystemName(node, written[-1], name in found.functions))
        for name in {name for _, run in runs for name in _DEFINE.findall(run)}:
            self.macros.add(name)
            self.system[name].add(SystemName(node, "", name in found.functions))
        conditions = _CONDITION.findall(Path(path).read_bytes().decode("latin-1"))
        self._system_switches.update(_NAME.findall(" ".join(conditions)))

    def _add_extensions(self) -> None:
        """Whoever uses a class may use an operator or a specialisation for it, without naming that."""
        for node, file in self._graph.files.items():
            for name in file.declared.extended | file.compiled.extended:
                if name in self.classes or name in self.functions or name in self.specialised:
                    self.providers[name] |= 1 << node

    def _varying_macros(self, counts: Callable[[Macro], bool]) -> set[str]:
        """The macros that may expand to something else in a configuration that was not given."""
        varying, users = set(), defaultdict(set)
        for file in self._graph.files.values():
            compiled = compiled_branches(file.outline, file.output)
            for name, definitions in file.outline.macros.items():
                if any(each.branch not in compiled and counts(each) for each in definitions):
                    varying.add(name)
                for token in {token for each in definitions for token in each.body}:
                    users[token].add(name)
        pending = list(varying)
        while pending:
            fresh = users[pending.pop()] - varying
            varying |= fresh
            pending += fresh
        return varying

    def _pasted_names(self) -> dict[str, set[str]]:
        """For each argument of a macro, the project's names that `##` could make of it."""
        parts = {part for file in self._graph.files.values() for part in pasted_parts(file.outline)}
        starts, ends = ({"", *(part[side] for part in parts)} for side in (0, 1))
        pasted = defaultdict(set)
        for name in self.providers if parts else ():
            for start, end in product(filter(name.startswith, starts), filter(name.endswith, ends)):
                if start or end:
                    pasted[name.removeprefix(start).removesuffix(end)].add(name)
        return pasted

    def pasted_from(self, uses: Uses) -> set[str]:
        """The project's names that macros may paste together from these."""
        joined = {first + glue + second for first, second in uses.neighbours for glue in ("", "_")}
        return (joined & self.providers.keys()).union(*(self._pasted.get(name, ()) for name in uses.names))

    def is_switch(self, macro: str) -> bool:
        """Whether system headers may read differently once the macro is defined."""
        return macro in KEYWORDS or macro in self._system_switches or bool(_PLATFORM_SWITCH.fullmatch(macro))

    def _steers(self, file: File) -> str | None:
        if file.outline.lasting_pragma:
            return f"has a `#pragma {file.outline.lasting_pragma}` that outlasts it"
        # A macro that a system header defines too is a stand-in for platforms that lack it.
        switches = [
            name
            for name in file.outline.settings.values()
            if self.is_switch(name) and (name not in self.system or _PLATFORM_SWITCH.fullmatch(name))
        ]
        return f"sets `{switches[0]}`, which changes what other headers mean" if switches else None

    def _effect(self, file: File) -> str | None:
        if steers := self._steers(file):
            return steers
        if "IWYU pragma: always_keep" in file.text:
            return "is marked `IWYU pragma: always_keep`"
        if file.is_textual and not file.outline.guarded and not file.declared.names:
            return None
        declared = file.declared
        only_c = bool(file.units) and all(unit.toolchain.language == ".c" for unit in file.units)
        if effect := declared.effect_in_c if only_c else declared.effect:
            return effect
        compiled = compiled_branches(file.outline, file.output)
        skipped = {
            token for line in file.outline.code if line.branch not in compiled for token in line.tokens
        }
        if invoked := {name for name in declared.invoked if name in self._varying or name in skipped}:
            return f"calls `{min(invoked)}`, which may define something in another configuration"
        if declared.extended and not any(name in self.classes for name in declared.extended):
            return "has an operator or a specialisation for types that are not the project's"
        checks = file.outline.has_error_directive or "static_assert" in file.text.lower()
        if checks and not (declared.names or file.outline.macros):
            return "checks the configuration"
        return None

    def types_in(self, node: int) -> Iterator[tuple[str, str]]:
        """Each variable or function that a file mentions, with each name in its type, through aliases."""
        uses, within = self._graph.files[node].uses, self._graph.possible[node]

        def declared_with(name: str) -> list[str]:
            shared = (kind for kind, files in self.types.get(name, {}).items() if files & within)
            return [*uses.types.get(name, ()), *shared]

        for name in uses.names | uses.members:
            yield from ((name, kind) for kind in reached_from(declared_with(name), declared_with))

    def steered_by(self, node: int) -> int:
        """The files whose macros or overloads give this one another meaning if they are read before it."""
        file, mask = self._graph.files[node], 0
        macros = self.project_macros & (file.uses.names | file.tested)
        for name in macros | (self.functions & file.uses.called):
            mask |= self.providers.get(name, 0)
        return mask & ~self._graph.sure[node]

    def _visible_namespaces(self, node: int) -> set[str]:
        """Those whose names a file may use without a qualifier."""
        files = self._graph.files
        used = (files[n].uses.used_namespaces for n in nodes_in(self._graph.possible[node] & self._widening))
        return files[node].declared.namespaces.union(*used)

    def forward_declaration(self, name: str, within: int) -> ForwardDeclaration | None:
        """How to declare the one class of this name, if every configuration would accept that."""
        nodes = list(nodes_in(self.providers.get(name, 0) & within))
        if len(nodes) != 1 or name in self.macros:
            return None
        file = self._graph.files[nodes[0]]
        written = [each for each in file.declared.classes if each.name == name]
        if file.third_party or file.generated or len(written) != 1 or written[0] not in file.compiled.classes:
            return None
        namespaces, definition = written[0].namespaces, file.declared.classes[written[0]]
        conditional = (line.tokens for line in file.outline.code if line.branch != UNCONDITIONAL)
        varies = any(name in tokens or "namespace" in tokens for tokens in conditional)
        plain = definition.plain and file.compiled.classes[written[0]].plain and not varies
        if not plain or "abi_tag" in file.text or {"std", *self.macros} & set(namespaces):
            return None
        return ForwardDeclaration(namespaces, definition.key, name)
