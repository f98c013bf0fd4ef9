"""How each of a snapshot's mappings is laid out in a stored difference. docs/storage.md gives the format.

Text is held once, in a table of names, and numbers are packed little-endian arrays, so that decoding cannot
blow a few bytes up into many objects.
"""

import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise, takewhile
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec

from buildimpact.errors import InputError
from buildimpact.model.codec.framing import DamagedError
from buildimpact.model.records import IncludeLine, Step, StepKind
from buildimpact.model.registered_test import RegisteredTest
from buildimpact.model.snapshot import Lines

V = TypeVar("V")

# Set on a line number: it is a further line of the include before it. 0 is a line that is not known.
_FURTHER_LINE = 1 << 31


class Changes(msgspec.Struct, frozen=True, array_like=True):
    """Keys dropped from a mapping, and keys set. Where a value is a list, `counts` has each one's length."""

    dropped: bytes
    keys: bytes
    values: bytes = b""
    counts: bytes = b""


class Table(dict[V, int]):
    """Numbers values in the order of their first use."""

    def __missing__(self, value: V) -> int:
        self[value] = number = len(self)
        return number

    def pack(self, values: Iterable[V]) -> bytes:
        return pack_numbers(map(self.__getitem__, values))


def pack_numbers(numbers: Iterable[int], code: str = "I") -> bytes:
    packed = array(code, numbers)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def unpack_numbers(data: bytes, code: str = "I") -> "array[int]":
    numbers = array(code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def pack_names(names: Sequence[str]) -> bytes:
    text = "\0".join([*names, ""])
    try:
        if text.count("\0") == len(names):
            return text.encode()
        culprit = next(name for name in names if "\0" in name)
    except UnicodeEncodeError as error:
        culprit = names[text.count("\0", 0, error.start)]
    raise InputError(
        f"the name {culprit!r} holds a NUL or is not valid Unicode", hint="Rename or exclude it."
    )


def unpack_names(data: bytes) -> list[str]:
    return data.decode().split("\0")[:-1]


def looked_up(numbers: bytes, table: Sequence[V]) -> Iterator[V]:
    return map(table.__getitem__, unpack_numbers(numbers))


def bounds(counts: bytes, total: int) -> Iterator[tuple[int, int]]:
    """Where each list starts and ends, among `total` items laid end to end."""
    lengths = unpack_numbers(counts)
    if sum(lengths) != total:
        raise DamagedError("its lengths do not add up")
    return pairwise(accumulate(lengths, initial=0))


def pack_lists(lists: Sequence[Sequence[str]], names: Table[str]) -> tuple[bytes, bytes]:
    return names.pack(chain.from_iterable(lists)), pack_numbers(map(len, lists))


def unpack_lists(values: bytes, counts: bytes, names: list[str]) -> Iterator[tuple[str, ...]]:
    items = tuple(looked_up(values, names))
    return (items[start:end] for start, end in bounds(counts, len(items)))


def _pack_lines(files: Sequence[Lines], _names: Table[str]) -> tuple[bytes, bytes]:
    lists = [list(chain.from_iterable(map(_line_numbers, lines))) for lines in files]
    return pack_numbers(chain.from_iterable(lists)), pack_numbers(map(len, lists))


def _line_numbers(lines: tuple[int, ...]) -> tuple[int, ...]:
    if len(lines) < 2:
        return lines or (0,)
    return lines[0], *(line | _FURTHER_LINE for line in lines[1:])


def _unpack_lines(values: bytes, counts: bytes, _names: list[str]) -> Iterator[Lines]:
    numbers = unpack_numbers(values)
    # Most includes have one line, and those on the same line number share a tuple.
    alone = cache(lambda line: (line,) if line else ())
    for start, end in bounds(counts, len(numbers)):
        own = numbers[start:end]
        firsts = [at for at, number in enumerate(own) if number < _FURTHER_LINE]
        yield tuple(
            alone(own[first]) if after == first + 1 else tuple(n % _FURTHER_LINE for n in own[first:after])
            for first, after in pairwise([*firsts, len(own)])
        )


def _pack_steps(steps: Sequence[Step], names: Table[str]) -> tuple[bytes, bytes]:
    return pack_lists([(step.kind, *step.outputs, "", *step.inputs) for step in steps], names)


def _unpack_steps(values: bytes, counts: bytes, names: list[str]) -> Iterator[Step]:
    for kind, *files in unpack_lists(values, counts, names):
        gap = files.index("")
        kinds = get_args(StepKind)
        yield Step(kinds[kinds.index(kind)], tuple(files[gap + 1 :]), tuple(files[:gap]))


def _pack_tests(tests: Sequence[RegisteredTest], names: Table[str]) -> tuple[bytes, bytes]:
    rows = [
        (each.exposure, each.naming, *each.needs, "", *each.targets, "", *each.fixtures, "", *each.after, "")
        for each in tests
    ]
    return pack_lists(rows, names)


def _unpack_tests(values: bytes, counts: bytes, names: list[str]) -> Iterator[RegisteredTest]:
    for exposure, naming, *rest in unpack_lists(values, counts, names):
        items = iter(rest)
        lists = {field: tuple(takewhile(bool, items)) for field in ("needs", "targets", "fixtures", "after")}
        yield msgspec.convert({"exposure": exposure, "naming": naming, **lists}, RegisteredTest)


def _pack_include_lines(keys: Iterable[IncludeLine], names: Table[str]) -> bytes:
    return pack_numbers(n for key in keys for n in (names[key.includer], names[key.target], key.line))


def _unpack_include_lines(data: bytes, names: list[str]) -> Iterator[IncludeLine]:
    numbers = unpack_numbers(data)
    for includer, target, line in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
        yield IncludeLine(names[includer], names[target], line)


class Values(NamedTuple):
    """Turns the values of a mapping into the `values` and `counts` of `Changes`, and back."""

    pack: Callable[[Sequence[Any], Table[str]], tuple[bytes, bytes]]
    unpack: Callable[[bytes, bytes, list[str]], Iterable[Any]]


class Keys(NamedTuple):
    pack: Callable[[Iterable[Any], Table[str]], bytes]
    unpack: Callable[[bytes, list[str]], Iterable[Any]]


_NAME_KEYS = Keys(lambda keys, names: names.pack(keys), looked_up)
_LINE_KEYS = Keys(_pack_include_lines, _unpack_include_lines)

_LISTS = Values(pack_lists, unpack_lists)
_TEXTS = Values(lambda texts, names: (names.pack(texts), b""), lambda data, _, names: looked_up(data, names))
_SIZES = Values(lambda sizes, _: (pack_numbers(sizes, "Q"), b""), lambda data, *_: unpack_numbers(data, "Q"))

# A snapshot's mappings by name. To store another, add it here and to `Difference`.
COLUMNS = {
    "includes": _LISTS,
    "lines": Values(_pack_lines, _unpack_lines),
    "inactive": _LISTS,
    "size_bytes": _SIZES,
    "parse_density": _SIZES,
    "system_names": _TEXTS,
    "command_hashes": _TEXTS,
    "generated": _TEXTS,
    "steps": Values(_pack_steps, _unpack_steps),
    "targets": _TEXTS,
    "tests": Values(_pack_tests, _unpack_tests),
    "doubts": _TEXTS,
    "probes": _LISTS,
}
# Those whose values are sets of units. A value numbers a bitmap of the units that join or leave the set.
UNIT_SET_COLUMNS = {"recorded": _NAME_KEYS, "skipped": _LINE_KEYS, "undecided": _LINE_KEYS}
