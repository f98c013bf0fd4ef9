"""The four output formats."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec

from buildimpact.render.document import Document, as_markdown, as_text, printable

Format = Literal["text", "json", "markdown", "csv"]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# JSON need not escape these, but a terminal acts on them.
_CONTROLS_LEFT_IN_JSON = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_csv(row_type: type[msgspec.Struct], rows: Iterable[msgspec.Struct]) -> str:
    """One column for each field, under its JSON name. Unknown is an empty cell."""
    output = io.StringIO()
    writer = csv.DictWriter(output, row_type.__struct_encode_fields__)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in msgspec.to_builtins(row).items()} for row in rows)
    return output.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return _json(msgspec.json.encode(value))
    if not isinstance(value, str):
        return value
    # A spreadsheet would run this as a formula.
    return printable(f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value)


def _json(encoded: bytes) -> str:
    return _CONTROLS_LEFT_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded.decode())


def render(
    form: Format, answer: msgspec.Struct, document: Callable[[], Document], table: Callable[[], str]
) -> str:
    """`document` describes the answer for people, and `table` gives its main rows as CSV."""
    if form == "json":
        return _json(msgspec.json.format(msgspec.json.encode(answer))) + "\n"
    if form == "csv":
        return table()
    return as_markdown(document()) if form == "markdown" else as_text(document())
