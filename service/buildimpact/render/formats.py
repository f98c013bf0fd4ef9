"""The four output formats."""

import csv
import io
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec

from buildimpact.render.document import Document, as_markdown, as_text

Format = Literal["text", "json", "markdown", "csv"]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(row_type: type[msgspec.Struct], rows: Iterable[msgspec.Struct]) -> str:
    """One column for each field, under its JSON name. Unknown is an empty cell."""
    output = io.StringIO()
    writer = csv.DictWriter(output, row_type.__struct_encode_fields__)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in msgspec.to_builtins(row).items()} for row in rows)
    return output.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return msgspec.json.encode(value).decode()
    # A spreadsheet would run this as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def render(
    form: Format, answer: msgspec.Struct, document: Callable[[], Document], table: Callable[[], str]
) -> str:
    """`document` describes the answer for people, and `table` gives its main rows as CSV."""
    if form == "json":
        return msgspec.json.format(msgspec.json.encode(answer)).decode() + "\n"
    if form == "csv":
        return table()
    return as_markdown(document()) if form == "markdown" else as_text(document())
