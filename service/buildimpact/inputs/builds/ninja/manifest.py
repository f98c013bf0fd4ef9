"""Ninja's manifest language. A large one is mostly flags, so a statement's bindings are parsed on demand."""

import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from buildimpact.errors import LimitError

_STATEMENT = re.compile(r"^([^\s#][^\n]*+)((?:\n[ \t]++[^\n]*+|\n#[^\n]*+(?=\n ))*+)", re.MULTILINE)
_CONTINUATION = re.compile(r"(\$\$|^ *#.*)|\$\n *", re.MULTILINE)
_BINDING = re.compile(r"^ *([\w.-]+) *= *(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))")
_WORD = re.compile(r"(?:[^$ :|]++|\$.)++|:|\|[|@]?")
# CMake's and Meson's. Both end their manifests with a `default` statement.
REGENERATING_RULES = ("RERUN_CMAKE", "REGENERATE_BUILD")
_MAX_DEPTH = 32
# Variables and includes can each double the text. Real manifests expand to a few times their size.
_EXPANSION = 64
_FREE_CHARACTERS = 1 << 24


@dataclass(eq=False)
class Scope:
    """`subninja` opens a scope; `include` shares one."""

    variables: ChainMap[str, str] = field(default_factory=ChainMap)
    rules: ChainMap[str, dict[str, str]] = field(default_factory=ChainMap)


class Edge(msgspec.Struct, gc=False):
    rule: str
    # Explicit ones first.
    outputs: list[str]
    explicit: list[str]
    implicit: list[str]
    # These order the build, but never cause a rebuild.
    order_only: list[str]
    # Unparsed, with variables already replaced.
    bindings: str
    scope: Scope


class Manifest:
    """`load` gives the text of a file that the manifest names, or None."""

    def __init__(self, name: str, load: Callable[[str], str | None]) -> None:
        self.edges: list[Edge] = []
        self.defaults: list[str] = []
        # Files that are absent, or cut off.
        self.missing: list[str] = []
        self.scope = Scope()
        self._name = name
        self._load = load
        self._texts: dict[str, str | None] = {}
        self._allowance = _FREE_CHARACTERS
        self._include(name, self.scope, ())
        if not self.defaults and any(rule in self.scope.rules for rule in REGENERATING_RULES):
            self.missing.append(name)

    def value(self, edge: Edge, name: str, given: dict[str, str]) -> str:
        """A variable as the edge's command sees it. `given` holds `in`, `out` and its own bindings."""
        rule = edge.scope.rules.get(edge.rule, {})
        known = dict(given)

        def lookup(name: str) -> str:
            if name not in known:
                known[name] = edge.scope.variables.get(name, "")
                if name in rule and len(known) - len(given) < _MAX_DEPTH * 4:
                    known[name] = self._expand(rule[name], lookup)
            return known[name]

        return lookup(name)

    def keeps_depfiles(self) -> bool:
        """Ninja deletes the depfiles that it copies to its log, but a rule without `deps` keeps them."""
        return any("depfile" in rule and "deps" not in rule for rule in self.scope.rules.values())

    def _charge(self, characters: int) -> None:
        self._allowance -= characters
        if self._allowance < 0:
            raise LimitError(
                f"{self._name}: its variables and includes expand to over {_EXPANSION} times its size",
                hint="Leave the manifest out, and give compile_commands.json instead.",
            )

    def _expand(self, text: str, lookup: Callable[[str], str | None]) -> str:
        def replaced(match: re.Match[str]) -> str:
            value = match[1] or lookup(match[2] or match[3]) or ""
            self._charge(len(value))
            return value

        return _REFERENCE.sub(replaced, text) if "$" in text else text

    def _include(self, name: str, scope: Scope, parents: tuple[str, ...]) -> None:
        if name not in self._texts:
            self._texts[name] = text = _unfolded(self._load(name))
            self._allowance += len(text or "") * _EXPANSION
        elif text := self._texts[name]:
            self._charge(len(text) * 16)
        if text is None or name in parents or len(parents) > _MAX_DEPTH:
            self.missing.append(name)
            return
        # Ninja refuses a last line that has no end.
        if text.rpartition("\n")[2].strip():
            self.missing.append(name)
            text = text[: text.rfind("\n") + 1]
        lookup = scope.variables.get
        for line, bindings in _STATEMENT.findall(text):
            keyword, _, rest = line.partition(" ")
            if keyword == "build":
                self._build(rest, bindings, scope)
            elif keyword == "rule":
                scope.rules[rest.strip()] = bindings_of(bindings)
            elif keyword == "default":
                self.defaults += (self._expand(word, lookup) for word in _WORD.findall(rest))
            elif keyword in ("include", "subninja"):
                inner = Scope(scope.variables.new_child(), scope.rules.new_child())
                path = self._expand(rest.strip(), lookup)
                self._include(path, scope if keyword == "include" else inner, (*parents, name))
            elif binding := _BINDING.match(line):
                scope.variables[binding[1]] = self._expand(binding[2], lookup)

    def _build(self, line: str, bindings: str, scope: Scope) -> None:
        if "$" in bindings:
            bindings = self._expand(bindings, scope.variables.get)
        if "$" in line or line.count("|") != line.count(" |") + line.count("||") or not line.isascii():
            outputs, inputs, implicit, order_only = self._escaped_lists(line, bindings, scope)
        else:
            before, _, rest = line.partition(":")
            rest, _, ordered = rest.partition("|@")[0].partition("||")
            rest, _, implied = rest.partition("|")
            outputs, inputs = before.replace("|", " ").split(), rest.split()
            implicit, order_only = implied.split(), ordered.split()
        if outputs and inputs:
            self.edges.append(Edge(inputs[0], outputs, inputs[1:], implicit, order_only, bindings, scope))

    def _escaped_lists(self, line: str, bindings: str, scope: Scope) -> list[list[str]]:
        lookup = scope.variables.new_child(bindings_of(bindings)).get
        lists: dict[str, list[str]] = {mark: [] for mark in ("", ":", "|", "||", "|@")}
        current = ""
        for word in _WORD.findall(line):
            if word not in lists:
                lists[current].append(self._expand(word, lookup))
            elif current or word == ":":
                current = word
        return list(lists.values())[:4]


def bindings_of(text: str) -> dict[str, str]:
    return dict(_BINDING.findall(text))


def _unfolded(text: str | None) -> str | None:
    return _CONTINUATION.sub(r"\1", text) if text and "$\n" in text else text
