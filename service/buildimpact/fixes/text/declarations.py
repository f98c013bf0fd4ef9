"""The names that a run of tokens declares at namespace scope, and whether merely reading it has an effect.

This reads statements by their shape, without knowing types or macros. Where it cannot tell, it errs towards
more names and more effects, since either only keeps an include.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from buildimpact.fixes.text.tokens import LITERAL, PACK_LITERAL, TYPE_KEYWORDS, is_name

_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_CLASS_KEYS = ("class", "struct", "union", "enum")
_ATTRIBUTES = frozenset(
    {"__attribute__", "__attribute", "__declspec", "alignas", "_Alignas", "noexcept", "throw", "decltype"}
    | {"__asm__", "__asm", "asm", "_Pragma", "__typeof__", "sizeof", "alignof"}
)
_KEEPING_ATTRIBUTES = frozenset(
    {"constructor", "destructor", "used", "retain", "section", "weak", "alias", "init_priority", "dllexport"}
)
_NOT_DEFINITIONS = frozenset({"typedef", "using", "constexpr", "friend", "concept", "template", "namespace"})


class ClassName(NamedTuple):
    namespaces: tuple[str, ...]
    name: str


@dataclass
class Class:
    key: str
    # Nothing but `key name;` within its namespaces is needed to declare it.
    plain: bool
    has_bases: bool
    members: set[str]


@dataclass
class Declarations:
    # Everything but namespaces and mere forward declarations, each with the namespaces that enclose it.
    names: set[ClassName] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    classes: dict[ClassName, Class] = field(default_factory=dict)
    forward: set[ClassName] = field(default_factory=set)
    # The names in each operator or specialisation for another file's types. Code compiles without these,
    # differently.
    extended: set[str] = field(default_factory=set)
    # The templates that are specialised here.
    specialised: set[str] = field(default_factory=set)
    # Those that are opened.
    namespaces: set[str] = field(default_factory=set)
    # Macros that are called where a declaration should stand.
    invoked: set[str] = field(default_factory=set)
    # The tokens within function bodies.
    body_tokens: set[str] = field(default_factory=set)
    # What the text does even if nothing names it, as a phrase such as "defines the variable x".
    effect: str | None = None
    # The same without static variables, which in C run no code.
    effect_in_c: str | None = None


class _Group(str):
    """A bracketed run of tokens. It compares equal to its opening bracket."""

    inner: Sequence[str]


def read_declarations(tokens: Sequence[str], *, bodies: bool = True) -> Declarations:
    """Without `bodies`, what classes and functions hold is skipped, which is faster."""
    reader = _Reader(bodies)
    reader.scope(tokens, (), plain=True)
    found = reader.found
    own = {each.name for each in found.classes}
    for name, mentioned in reader.extensions:
        # Whoever can use an operator or a specialisation for a class of this file needs the file anyway.
        if own.isdisjoint(mentioned):
            found.extended.update(filter(is_name, {name, *mentioned}))
    if tokens.count("{") != tokens.count("}"):
        reader.note("has braces that only some configurations close")
    return found


def _grouped(tokens: Sequence[str]) -> Iterator[str]:
    position = 0
    while position < len(tokens):
        token = tokens[position]
        position += 1
        if token not in _CLOSERS:
            yield token
            continue
        start, depth, closer = position, 1, _CLOSERS[token]
        while depth and position < len(tokens):
            depth += (tokens[position] == token) - (tokens[position] == closer)
            position += 1
        group = _Group(token)
        group.inner = tokens[start : position - 1]
        yield group


def _inner(token: str) -> Sequence[str]:
    return token.inner if isinstance(token, _Group) else ()


def _flat(head: Sequence[str]) -> set[str]:
    return {token for each in head for token in (each, *_inner(each))}


def _signature(head: Sequence[str]) -> set[str]:
    return _flat([each for each in head if each != "{"])


def _operands(head: Sequence[str]) -> set[str]:
    """An operator's signature without its return type, which its users need not name."""
    at = head.index("operator")
    return _signature(head if "::" in head[max(at - 1, 0) : at] else head[at:])


def _simplified(head: Sequence[str]) -> list[str]:
    """Without attributes and the contents of angle brackets, each pair of which leaves a `<>`."""
    kept: list[str] = []
    depth = 0
    for position, token in enumerate(head):
        before = head[position - 1] if position else ""
        if token == "<" and "operator" not in head[max(position - 2, 0) : position] and "=" not in kept:
            depth += 1
        elif depth:
            depth -= token == ">"
            kept += [] if depth else ["<>"]
        elif token in _ATTRIBUTES or (token == "(" and before in _ATTRIBUTES):
            continue
        elif not (token == "[" and "[" in _inner(token)[:1]):
            kept.append(token)
    return kept


class _Reader:
    def __init__(self, bodies: bool, *, in_class: bool = False) -> None:
        self.found = Declarations()
        self.extensions: list[tuple[str, set[str]]] = []
        self._bodies = bodies
        self._in_class = in_class
        self._after_macro = self._unnamed = self._is_generic = False
        self._simple_types = {*TYPE_KEYWORDS - {"const", "auto"}, "*"}

    def note(self, effect: str, *, in_c: bool = True) -> None:
        self.found.effect = self.found.effect or effect
        self.found.effect_in_c = self.found.effect_in_c or (effect if in_c else None)

    def scope(self, tokens: Sequence[str], path: tuple[str, ...], *, plain: bool) -> None:
        head: list[str] = []
        items = list(_grouped(tokens))
        for token, following in pairwise([*items, ";", ";"]):
            if token == ";":
                self._statement(head, path, plain)
                head = []
            elif token == "(" and len(head) == 1 and is_name(head[0]) and not self._in_class:
                self.found.invoked.add(head[0])
                self._after_macro |= following != ";"
                head = []
            elif token == "{" and ("namespace" in head or head[-2:] == ["extern", LITERAL]):
                self._namespace(head, _inner(token), path, plain)
                head = []
            elif token == "{" and following not in (",", "{") and self._is_function(head):
                self.found.body_tokens.update(_inner(token) if self._bodies else ())
                self._statement([*head, token], path, plain)
                head = []
            else:
                head.append(token)

    def _namespace(self, head: list[str], tokens: Sequence[str], path: tuple[str, ...], plain: bool) -> None:
        if "namespace" not in head:
            self.scope(tokens, path, plain=plain)
            return
        names = tuple(filter(is_name, _simplified(head[head.index("namespace") :])))
        self.found.namespaces.update(names)
        ordinary = head[0] == "namespace" and bool(names) and len(head) == 2 * len(names)
        self._after_macro |= is_name(head[0])
        outer, self._unnamed = self._unnamed, self._unnamed or not names
        self.scope(tokens, path if "inline" in head else path + names, plain=plain and ordinary)
        self._unnamed = outer

    @staticmethod
    def _is_function(head: Sequence[str]) -> bool:
        words = _simplified(head)
        if "operator" in words or not words:
            return True
        if "(" not in words or "=" in words:
            return False
        # `class EXPORT(x) Name {` is a class, and `struct s *make(void) {` is a function.
        key = next((at for at, word in enumerate(words) if word in _CLASS_KEYS), None)
        return key is None or words[key + 2 : key + 3] != ["("] or key > words.index("(")

    def _statement(self, head: list[str], path: tuple[str, ...], plain: bool) -> None:
        found, everything = self.found, _flat(head)
        words = _simplified(head)
        self._is_generic = head[:3] != ["template", "<", ">"]
        if PACK_LITERAL in everything or head[:1] in (["asm"], ["__asm__"], ["__asm"]):
            self.note("holds a pragma or assembly")
        attributes = _flat([each for before, each in pairwise(head) if before.startswith("__attribute")])
        if keeping := _KEEPING_ATTRIBUTES.intersection(each.strip("_") for each in attributes):
            self.note(f"has a definition with the attribute {min(keeping)}")
        if not words or "static_assert" in words or "_Static_assert" in words:
            return
        if len(words) == 1 and is_name(words[0]) and not self._in_class:
            found.invoked.add(words[0])
        elif words[:2] == ["using", "namespace"]:
            self.note(f"has `using namespace {words[-1]}`")
        elif "template" in words and words[words.index("template") + 1 :][:1] != ["<>"]:
            self.extensions += [(name, set()) for name, after in pairwise(words) if after == "<>"][:1]
            self.note("instantiates a template")
        elif "operator" in words:
            self.extensions += [] if self._in_class else [("operator", _operands(head))]
            found.names.update(ClassName(path, b) for a, b in pairwise(words) if a == LITERAL and b[0] == "_")
        else:
            self._declarators(self._class(head, words, path, plain), _signature(head), path)

    def _class(self, head: list[str], words: list[str], path: tuple[str, ...], plain: bool) -> list[str]:
        """Record the class or enum that a statement declares, if any. Gives the rest of the statement."""
        key = next((at for at, word in enumerate(words) if word in _CLASS_KEYS), None)
        if key is None or "=" in words[:key] or "(" in words[:key]:
            return words
        if "{" not in words or not self._opens_class(words[key : words.index("{")]):
            named = [word for word in words[key:] if is_name(word)]
            only_declares = len(named) == 1 or all(each.isupper() for each in named[:-1])
            if named and "typedef" in words:
                self.found.forward.add(ClassName(path, named[0]))
            elif named and only_declares and is_name(words[-1]) and "*" not in words:
                self.found.forward.update([] if "friend" in words else [ClassName(path, named[-1])])
                return []
            return words
        brace = words.index("{")
        title = words[key : words.index(":", key) if ":" in words[key:brace] else brace]
        name = next(filter(is_name, reversed(title)), None)
        members = self._members(words[key], _inner(words[brace]), path, scoped=title[1:2] == ["class"])
        if name and ("<>" in title or "::" in title):
            self.found.specialised.update([name] if title[-1] == "<>" else [])
            self.extensions.append(
                (name, _flat(list(takewhile(lambda each: each not in ("{", ":"), head))) - {name})
            )
        elif name:
            simple = plain and key == 0 and words[0] != "enum" and not self._after_macro
            self._simple_types.update([name] if words[key] == "enum" else [])
            self.found.names.add(ClassName(path, name))
            self.found.classes[ClassName(path, name)] = Class(
                words[key], simple, ":" in words[key:brace], members
            )
        self._after_macro |= key > 0 and is_name(words[0])
        return [*words[:key], "int", *words[brace + 1 :]] if words[brace + 1 :] else []

    def _opens_class(self, words: list[str]) -> bool:
        return "=" not in words and not self._is_function(words)

    def _members(self, key: str, tokens: Sequence[str], path: tuple[str, ...], *, scoped: bool) -> set[str]:
        if key == "enum":
            names = {name for before, name in pairwise([",", *tokens]) if before == "," and is_name(name)}
            self.found.names.update(ClassName(path, name) for name in ([] if scoped else names))
            return names
        if not self._bodies:
            return set()
        inner = _Reader(bodies=True, in_class=True)
        inner.scope(tokens, (), plain=False)
        self.found.body_tokens |= inner.found.body_tokens
        if inner.found.effect:
            self.note(inner.found.effect)
        nested = (each.members for each in inner.found.classes.values())
        return {each.name for each in inner.found.names}.union(*nested)

    def _declarators(self, words: list[str], signature: set[str], path: tuple[str, ...]) -> None:
        assigned = False
        for position, (word, after) in enumerate(pairwise([*words, ";"])):
            assigned = word == "=" or (assigned and word != ",")
            name = (after in ("(", "[") and _pointer_name(word)) or word
            if assigned or not is_name(name) or (position == 0 and not self._in_class):
                continue
            specialised = after == "<>" and words[position + 2 : position + 3] in (["("], ["="])
            if name is word and after not in ("(", "=", "[", ",", ";", "{", ":") and not specialised:
                continue
            is_function = name is word and after == "(" and _are_parameters(_inner(words[position + 1]))
            if specialised or (
                words[position - 1] in ("::", "~") and not self._in_class and "using" not in words
            ):
                self.extensions.append((name, signature))
                self.found.specialised.update([name] if specialised or not self._is_generic else [])
            else:
                self.found.names.add(ClassName(path, name))
                self.found.functions.update([name] if is_function else [])
            if words[0] in ("typedef", "using") and self._is_simple([w for w in words if w != name]):
                self._simple_types.add(name)
            self._note_definition(name, words, position, is_function)
            if is_function and "{" in words:
                return

    def _note_definition(self, name: str, words: list[str], position: int, is_function: bool) -> None:
        specifiers, rest = words[:position], words[position + 1 :]
        # `template <> bool Registrar<Png>::done = add();` defines a variable, which a template does not.
        if not (self._is_generic or is_function):
            specifiers = specifiers[2:]
        if not _NOT_DEFINITIONS.isdisjoint(specifiers) or "(" in specifiers:
            return
        if self._in_class:
            if not is_function and {"static", "inline"} <= set(specifiers):
                self.note(f"defines the variable `{name}`")
        elif is_function:
            local = any(part in each.lower() for each in specifiers for part in ("inline", "static"))
            if "{" in rest and not local:
                self.note(f"defines the function `{name}`")
            elif "{" not in rest and ("static" in specifiers or self._unnamed) and is_name(specifiers[-1]):
                self.note(f"may define the variable `{name}`", in_c=False)
        elif (
            "=" in rest or not any("extern" in each.lower() for each in specifiers)
        ) and not self._is_constant(specifiers, rest):
            self.note(f"defines the variable `{name}`", in_c="static" not in specifiers)

    def _is_simple(self, specifiers: list[str]) -> bool:
        return any(each in self._simple_types or each.endswith("_t") for each in specifiers)

    def _is_constant(self, specifiers: list[str], rest: list[str]) -> bool:
        """Whether a variable is a constant of a simple type, whose value takes no code to work out."""
        is_simple = self._is_simple(specifiers)
        value = [token for each in rest for token in (each, *_inner(each))]
        calls = sum(b == "(" and (is_name(a) or a in (">", "]", "}")) for a, b in pairwise(value))
        computed = (
            "++" in value or "new" in value or value[1:2] == ["["] or calls > value.count("static_cast")
        )
        return "const" in specifiers and "extern" not in specifiers and is_simple and not computed


def _pointer_name(token: str) -> str | None:
    """The name in `(*name)`, as of a pointer to a function."""
    inner = _inner(token) if token == "(" else ()
    return inner[-1] if len(inner) in (2, 3) and inner[-2] == "*" and "*" in inner[:2] else None


def _are_parameters(tokens: Sequence[str]) -> bool:
    return not tokens or not (tokens[0][0].isdigit() or tokens[0] in (LITERAL, "&", "new", "true", "false"))
