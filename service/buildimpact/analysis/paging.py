"""Search, sort and page rows the same way for every table."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import msgspec

from buildimpact.errors import InputError

Row = TypeVar("Row", bound=msgspec.Struct)


class Page(msgspec.Struct, frozen=True):
    # 0 for all rows.
    limit: int = 0
    offset: int = 0
    search: str | None = None
    # A field's name, with `-` before it for descending. None keeps the ranking.
    sort: str | None = None

    def select(self, rows: Sequence[Row], searched: Iterable[str] = ("path",)) -> tuple[int, Sequence[Row]]:
        """How many rows fit the search, and this page of them. Unknown values sort last."""
        if self.search:
            text, fields = self.search.casefold(), tuple(searched)
            rows = [row for row in rows if any(text in getattr(row, field).casefold() for field in fields)]
        if self.sort and rows:
            field = self.sort.removeprefix("-")
            if field not in rows[0].__struct_fields__:
                raise InputError(
                    f"cannot sort by {field}", hint=f"Use {', '.join(rows[0].__struct_fields__)}."
                )
            known = [row for row in rows if getattr(row, field) is not None]
            known.sort(key=lambda row: getattr(row, field), reverse=self.sort.startswith("-"))
            rows = known + [row for row in rows if getattr(row, field) is None]
        return len(rows), rows[self.offset : self.offset + self.limit if self.limit else None]
