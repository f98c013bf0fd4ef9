"""The names that a file uses, and which of those uses no given build has compiled."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from buildimpact.fixes.text.outline import UNCONDITIONAL, Macro, Outline
from buildimpact.fixes.text.tokens import TYPE_KEYWORDS, is_name, tokens_of

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_TYPE_ENDS = TYPE_KEYWORDS - {"const", "volatile"} | {"*", ">", "class", "struct"}
_AFTER_DECLARED_NAME = frozenset("=;,)([{:")
_INDIRECT_TEMPLATES = ("shared_ptr", "weak_ptr")
# The most lines that a macro's arguments are followed over.
_LONGEST_CALL = 40
# C gets these from a header.
_KEYWORD_MACROS = frozenset({"bool", "true", "false", "static_assert", "alignas", "alignof", "thread_local"})


@dataclass
class Uses:
    # Every name but those after `.` or `->`, which are `members`.
    names: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)
    # Names that stand at least once where a class would have to be complete.
    direct: set[str] = field(default_factory=set)
    # For each variable, function or alias, the names in the type that it is declared with.
    types: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The classes that are pointed to where `types` cannot tell by what, as in `Node* operator->()`.
    pointed_to: set[str] = field(default_factory=set)
    # Each two names with a comma between them. A macro may paste them together.
    neighbours: set[tuple[str, str]] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    # As `std::vector`: a name with the one qualifier before it.
    qualified: set[str] = field(default_factory=set)
    # Names that follow a type, so that the file itself declares them.
    introduced: set[str] = field(default_factory=set)
    used_namespaces: set[str] = field(default_factory=set)
    # Names that stand as an argument, after a cast or after `<<`.
    passed: set[str] = field(default_factory=set)
    # The names in the operands of `delete`.
    deleted: set[str] = field(default_factory=set)

    def add(self, tokens: Sequence[str]) -> None:
        padded = ["", "", *tokens, "", "", ""]
        for at, name in enumerate(tokens, 2):
            before = padded[at - 1]
            if name == "delete":
                self.deleted.update(takewhile(lambda each: each != ";", padded[at + 1 : at + 12]))
            if name in ("typeid", "new", "for") and (implied := _implied_name(padded[at : at + 10])):
                self.names.add(implied)
                self.qualified.add(f"std::{implied}")
            if name[0].isdigit() and "_" in name:
                # The suffix of a literal, as in `10_km`.
                name = name[name.index("_") :]
            if not is_name(name) and name not in _KEYWORD_MACROS:
                continue
            is_condition = padded[at - 2] in ("if", "while")
            is_dereferenced = before == "*" and not is_name(padded[at - 2])
            if (before in (".", "->", "(", ")", ",", "<") and not is_condition) or is_dereferenced:
                self.passed.add(name)
            if before in (".", "->"):
                self.members.add(name)
                # It may be a return type, as in `auto find() -> Node*`.
                self.pointed_to.update([name] if padded[at + 1] in ("*", "&") else [])
                continue
            self.names.add(name)
            if before == "::":
                self.qualified.add(f"{padded[at - 2]}::{name}")
            elif _is_declared_between(before, padded[at + 1]):
                self.introduced.add(name)
            if padded[at + 1] == "(" or before in ("&", "::"):
                self.called.add(name)
            if padded[at + 1] == ";" and "namespace" in padded[max(at - 4, 0) : at]:
                self.used_namespaces.add(name)
            if padded[at + 1] == ",":
                self.neighbours.add((name, padded[at + 2]))
            self._add_class_use(padded, at)

    def _add_class_use(self, tokens: Sequence[str], at: int) -> None:
        name = tokens[at]
        after = [*(each for each in tokens[at + 1 : at + 6] if each != "const"), "", ""]
        start = at
        while tokens[start - 1] == "::" and start > 3:
            start -= 2
        start -= tokens[start - 1] == "const"
        only_declared = tokens[at - 1] in ("class", "struct", "union") and (
            after[0] == ";" or (tokens[at - 2] == "typedef" and is_name(after[0]))
        )
        held = after[0] == ">" and tokens[start - 2] in _INDIRECT_TEMPLATES
        # As the second `loop` in `struct loop *loop`.
        is_variable = tokens[at - 1] in ("*", "&") and tokens[at - 2] == name
        if not (after[0] in ("*", "&") or only_declared or held or is_variable):
            self.direct.add(name)
        if is_name(declared := next(each for each in after if each not in ("*", "&", ">"))):
            self.types[declared].add(name)
        elif tokens[start - 1] == "=" and tokens[start - 3] == "using":
            self.types[tokens[start - 2]].add(name)
        elif (after[0] in ("*", "&") or held) and not _ends_parameters(tokens[at + held + 1 : at + 30]):
            self.pointed_to.add(name)


def _ends_parameters(tokens: Sequence[str]) -> bool:
    return next((each for each in tokens if each in ("(", ")", ">", ";")), "") == ")"


def _implied_name(tokens: Sequence[str]) -> str | None:
    """The name, among the standard library's, that stands for what a construct needs from a header."""
    if tokens[0] == "for":
        return "initializer_list" if (":", "{") in pairwise(tokens) else None
    return tokens[0] if tokens[1] == "(" else None


def _is_declared_between(before: str, after: str) -> bool:
    is_template_parameter = before in ("class", "typename") and after in (",", ">")
    return is_template_parameter or (
        (is_name(before) or before in _TYPE_ENDS) and after in _AFTER_DECLARED_NAME
    )


def all_uses(outline: Outline) -> Uses:
    uses = Uses()
    uses.add([token for line in outline.code for token in line.tokens])
    for definitions in outline.macros.values():
        for macro in definitions:
            uses.add(_own_tokens(macro))
    # A macro that the file defines or undefines may be another file's too.
    uses.names |= outline.undefined.union(outline.macros)
    return uses


def compiled_branches(outline: Outline, output: Mapping[int, str]) -> set[int]:
    """`output` holds what each line came to after preprocessing, in any unit. Empty: no unit reads it."""
    if not output or outline.has_line_directive:
        return set()
    lines = [(each.line, each.branch, each.tokens) for each in outline.code]
    lines += [(each.line, each.branch, [name]) for name, found in outline.macros.items() for each in found]
    shown = {
        branch
        for line, branch, tokens in lines
        if line in output and any(token in output[line] for token in tokens if token.isidentifier())
    }
    return shown | {UNCONDITIONAL}


def uncompiled_uses(
    outline: Outline, output: Mapping[int, str], macros: Container[str], varying: Container[str]
) -> Uses:
    """The uses in skipped branches, and in arguments that a macro drops, as `assert` does under NDEBUG.

    The `varying` macros do something else with their arguments in another configuration.
    """
    compiled = compiled_branches(outline, output)
    uses = Uses()
    uses.add([token for line in outline.code if line.branch not in compiled for token in line.tokens])
    for definitions in outline.macros.values():
        for macro in definitions:
            if macro.branch not in compiled and not is_attribute(macro):
                uses.add(_own_tokens(macro))
    placed = [(line.line, token) for line in outline.code if line.branch in compiled for token in line.tokens]
    for name, first, last, arguments in _macro_calls(placed, macros):
        result = " ".join(output.get(line, "") for line in range(first, last + 1))
        kept = set(tokens_of(_STRING.sub("", result)))
        dropped = any(is_name(each) and each not in macros and each not in kept for each in arguments)
        if dropped or name in varying:
            uses.add(arguments)
    return uses


def is_attribute(macro: Macro) -> bool:
    return not {"__attribute__", "__declspec"}.isdisjoint(macro.body)


def _own_tokens(macro: Macro) -> list[str]:
    return ["0" if each in macro.parameters and is_name(each) else each for each in macro.body]


def pasted_parts(outline: Outline) -> Iterator[tuple[str, str]]:
    """The start and the end of each name that a macro pastes together, as in `HAVE_##x`. One is empty."""
    for definitions in outline.macros.values():
        for tokens in map(_own_tokens, definitions):
            for left, operator, right in zip(tokens, tokens[1:], tokens[2:], strict=False):
                if operator == "##" and is_name(left) != is_name(right):
                    yield (left, "") if is_name(left) else ("", right)


def _macro_calls(
    placed: Sequence[tuple[int, str]], macros: Container[str]
) -> Iterator[tuple[str, int, int, list[str]]]:
    """The name, the first line, the last line and the arguments of each outermost call of a macro."""
    at = 0
    while at < len(placed) - 1:
        first, name = placed[at]
        at += 1
        if placed[at][1] != "(" or name not in macros:
            continue
        start, depth = at, 0
        while at < len(placed) and placed[at][0] <= first + _LONGEST_CALL:
            depth += (placed[at][1] == "(") - (placed[at][1] == ")")
            at += 1
            if not depth:
                break
        yield name, first, placed[at - 1][0], [token for _, token in placed[start:at]]
