"""The value of an #if, where some macros may be unknown. None stands for a value that cannot be told."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple


class Macro(NamedTuple):
    body: str
    # None unless it is called like a function.
    parameters: tuple[str, ...] | None = None


# A token that stands for any number.
_ANY = "@"
# Defined, to something that is not known.
DEFINED = Macro(_ANY)
# Perhaps defined, perhaps not.
UNKNOWN = Macro(f"({_ANY})")

# Gives None for a name that is not defined.
MacroLookup = Callable[[str], Macro | None]

NAME = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
_TOKEN = re.compile(r"""[\w']++|"[^"]*+"|&&|\|\||<<|>>|[<>=!]=|##|\S""")
_NUMBER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[0-7]{0,22}|[1-9][0-9]{0,19})[uUlLzZ]*")
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "true": "1", "false": "0"}
# Macros that call each other can double the text at each level.
_MOST_TOKENS = 5000
_MOST_BITS = 63

_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
# From the loosest binding to the tightest.
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": operator.lshift, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
)
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}


def evaluate(condition: str, macro: MacroLookup) -> bool | None:
    if tested := _plain_test(condition):
        found = macro(tested[0])
        return None if found is UNKNOWN else (found is not None) == tested[1]
    try:
        return _value_of(tuple(_Expansion(macro).of(_tokens(condition), frozenset())))
    except (ValueError, IndexError, RecursionError):
        return None


class Evaluator:
    """As `evaluate`, for many units. Most ask what the one before asked, with the same macros."""

    def __init__(self) -> None:
        # For each condition: the macros that its last evaluation looked up, and its value.
        self._last: dict[str, tuple[dict[str, Macro | None], bool | None]] = {}

    def __call__(self, condition: str, macro: MacroLookup) -> bool | None:
        if (last := self._last.get(condition)) and list(map(macro, last[0])) == list(last[0].values()):
            return last[1]
        looked_up: dict[str, Macro | None] = {}
        value = evaluate(condition, lambda name: looked_up.setdefault(name, macro(name)))
        self._last[condition] = looked_up, value
        return value


@lru_cache(maxsize=1 << 14)
def _plain_test(condition: str) -> tuple[str, bool] | None:
    """Most conditions only ask whether one name is defined. This gives the name, and the answer wanted."""
    match = re.fullmatch(r"(!?) *defined(?: +(\w+)| *\( *(\w+) *\))", condition)
    return (match[2] or match[3], not match[1]) if match else None


@lru_cache(maxsize=1 << 14)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


class _Expansion:
    """Replaces every name by numbers. Raises ValueError for what it cannot expand."""

    def __init__(self, macro: MacroLookup) -> None:
        self._macro = macro
        self._room = _MOST_TOKENS

    def of(self, tokens: tuple[str, ...], expanding: frozenset[str]) -> Iterator[str]:
        self._room -= len(tokens) + 1
        if self._room < 0:
            raise ValueError("too long")
        pending = list(reversed(tokens))
        while pending:
            token = pending.pop()
            if not token.isidentifier() or token in _WORDS:
                yield _WORDS.get(token, token)
                continue
            arguments = _take_arguments(pending) if pending and pending[-1] == "(" else None
            if token == "defined":
                found = self._macro(arguments[0][0] if arguments else pending.pop())
                yield _ANY if found is UNKNOWN else str(int(found is not None))
                continue
            found = None if token in expanding else self._macro(token)
            if arguments is None and (found is None or found.parameters is not None):
                yield "0"
            elif found is None or len(found.parameters or ()) != len(arguments or ()):
                # Such as __has_include(<a.h>), which only the compiler can answer.
                yield _ANY
            else:
                given = dict(zip(found.parameters or (), arguments or (), strict=True))
                body = (each for word in _tokens(found.body) for each in given.get(word, (word,)))
                expanded = tuple(islice(body, _MOST_TOKENS))
                # A call may stand in its own arguments, as in MAX(MAX(a, b), c).
                inner = expanding if any(token in each for each in given.values()) else expanding | {token}
                yield from (_ANY,) if "##" in expanded else self.of(expanded, inner)


def _take_arguments(pending: list[str]) -> list[list[str]]:
    """Pop a call's parentheses, and what lies between them."""
    pending.pop()
    arguments: list[list[str]] = [[]]
    depth = 0
    while (token := pending.pop()) != ")" or depth:
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments if arguments != [[]] else []


@lru_cache(maxsize=1 << 14)
def _value_of(tokens: tuple[str, ...]) -> bool | None:
    pending = list(reversed(tokens))
    has_unsigned = any(token[0].isdigit() and "u" in token.lower() for token in tokens)
    value = _Parser(pending, has_unsigned).choice()
    return None if value is None or pending else value != 0


class _Parser:
    """Where C's arithmetic may differ from Python's, as with mixed signs, the value is unknown."""

    def __init__(self, pending: list[str], has_unsigned: bool) -> None:
        self._pending = pending
        self._has_unsigned = has_unsigned

    def choice(self) -> int | None:
        test = self._binary(0)
        if self._pending[-1:] != ["?"]:
            return test
        self._pending.pop()
        one = self.choice()
        self._expect(":")
        other = self.choice()
        if test is None:
            return one if one == other else None
        return one if test else other

    def _binary(self, loosest: int) -> int | None:
        left = self._operand()
        while self._pending and (known := _BINARY.get(self._pending[-1])) and known[0] >= loosest:
            sign = self._pending.pop()
            right = self._binary(known[0] + 1)
            if sign == "&&" and 0 in (left, right):
                left = 0
            elif sign == "||" and (left or right):
                left = 1
            elif left is None or right is None or not self._is_portable(sign, left, right):
                left = None
            else:
                left = int(known[1](left, right))
        return left

    def _is_portable(self, sign: str, left: int, right: int) -> bool:
        if max(left.bit_length(), right.bit_length()) > _MOST_BITS:
            return False
        if sign in ("/", "%"):
            return left >= 0 and right > 0
        if sign in ("<<", ">>"):
            return left >= 0 and 0 <= right < _MOST_BITS
        return not self._has_unsigned or min(left, right) >= 0

    def _operand(self) -> int | None:
        token = self._pending.pop()
        if token == "(":
            value = self.choice()
            self._expect(")")
            return value
        if token in _UNARY:
            value = self._operand()
            return None if value is None else int(_UNARY[token](value))
        if number := _NUMBER.fullmatch(token.replace("'", "")) if token[0].isdigit() else None:
            return int(number[1], 8 if number[1].isdigit() and number[1][0] == "0" else 0)
        return None

    def _expect(self, token: str) -> None:
        if self._pending.pop() != token:
            raise ValueError(f"{token} is missing")
