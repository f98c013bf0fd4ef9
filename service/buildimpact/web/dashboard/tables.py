"""Tables that search, sort and page on the server, keep their state in the URL, and export CSV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import msgspec
from flask import Response, g, make_response, render_template

from buildimpact.analysis.paging import Page
from buildimpact.errors import InputError, NotFoundError
from buildimpact.render.formats import as_csv
from buildimpact.web.dashboard.scope import Scope, argument, arguments_without, here, number

# Each is drawn by `cell` in templates/dashboard/tables.html.
Figure = Literal["count", "delta", "blame", "credit", "bar", "share", "duration", "size", "growth"]
Name = Literal["path", "located", "include", "folder", "unit", "commit"]
Other = Literal["includes", "names", "date", "budget", "tick", "losers"]

_LAST_PAGE = 10**7


@dataclass(frozen=True)
class Column:
    field: str
    heading: str
    kind: Figure | Name | Other
    help: str = ""
    # "largest": this column sorts one way only.
    sorts: Literal["both", "largest", "never"] = "both"
    # The name to sort by, where that is not the field's.
    sort_as: str = ""
    # Left out where the rows have this field, which tells more.
    unless: str = ""
    # How much of a bar a row fills. Without it, the table's `full_bar` fills it.
    fills: Callable[[Any], float | None] | None = None

    @property
    def key(self) -> str:
        return self.sort_as or self.field

    @property
    def numeric(self) -> bool:
        return self.kind in get_args(Figure)

    @property
    def is_name(self) -> bool:
        """Whether it says what the row is about."""
        return self.kind in get_args(Name)


@dataclass(frozen=True)
class Layout:
    """A kind of table. Its arguments in the URL start with `name`."""

    name: str
    title: str
    row_type: type[msgspec.Struct]
    columns: Sequence[Column]
    searched: Sequence[str] = ("path",)
    size: int = 25
    search_hint: str = "Search"

    @property
    def exported(self) -> bool:
        return argument("csv") == self.name

    def page(self) -> Page:
        """The rows that the URL asks for. An export takes every page."""
        sort = argument(f"{self.name}-sort")
        keys = [each.key for each in self.columns if each.sorts != "never"]
        if sort and sort.removeprefix("-") not in keys:
            raise InputError(f"{self.name} cannot be sorted by {sort[:40]!r}", hint=f"Use {', '.join(keys)}.")
        offset = (number(f"{self.name}-page", 1, _LAST_PAGE) - 1) * self.size
        search = argument(f"{self.name}-q")
        return Page(0, 0, search, sort) if self.exported else Page(self.size, offset, search, sort)

    def of(self, rows: Sequence[Any], order: str | None = None) -> "Table":
        return self.filled(*self.page().select(rows, self.searched), order).out_of(self.largest(rows))

    def largest(self, rows: Sequence[Any]) -> float:
        fields = [each.field for each in self.columns if each.kind == "bar"]
        return max((getattr(row, field) or 0 for field in fields for row in rows), default=0)

    def filled(self, total: int, rows: Sequence[Any], order: str | None = None) -> "Table":
        """`order` is how the rows are sorted when the URL does not say."""
        page = self.page()
        return Table(self, page, total, rows, page.sort or order)

    def excerpt(self, rows: Sequence[Any], order: str | None = None) -> "Table":
        """A few rows, to show without controls."""
        return Table(self, Page(), len(rows), rows, order, self.largest(rows))


@dataclass(frozen=True)
class Table:
    layout: Layout
    page: Page
    total: int
    rows: Sequence[Any]
    order: str | None
    # The same on every page, so that the last page's small values do not look large.
    full_bar: float = 0

    def out_of(self, full_bar: float) -> "Table":
        return replace(self, full_bar=full_bar)

    @property
    def columns(self) -> list[Column]:
        """Those that say something about these rows."""

        def is_known(field: str) -> bool:
            return any(getattr(row, field, None) not in (None, "not_configured") for row in self.rows)

        return [each for each in self.layout.columns if is_known(each.field) and not is_known(each.unless)]

    def direction(self, column: Column) -> str | None:
        return {column.key: "ascending", f"-{column.key}": "descending"}.get(self.order or "")

    def sort_url(self, column: Column) -> str:
        now = self.direction(column)
        descending = now == "ascending" if now else column.numeric or column.kind == "date"
        sort = f"-{column.key}" if descending or column.sorts == "largest" else column.key
        return self._url(sort=sort, page=None)

    @property
    def number(self) -> int:
        return self.page.offset // self.layout.size + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.layout.size))

    def page_url(self, page: int) -> str:
        return self._url(page=page if page > 1 else None)

    @property
    def unsearched_url(self) -> str:
        return self._url(q=None, page=None)

    @property
    def csv_url(self) -> str:
        return here({"csv": self.layout.name, f"{self.layout.name}-page": None})

    @property
    def other_arguments(self) -> list[tuple[str, str]]:
        """What a new search keeps."""
        return arguments_without(f"{self.layout.name}-q", f"{self.layout.name}-page")

    def _url(self, **state: object) -> str:
        name = self.layout.name
        return here({f"{name}-{key}": value for key, value in state.items()}, name)


def selected(
    scope: Scope, layout: Layout, question: tuple[object, ...], rows: Callable[[], Sequence[Any]]
) -> Table:
    """As `layout.of`, for rows of the page's commit that are too many to search and sort on every visit."""
    if layout.exported:
        return layout.of(rows())
    return scope.answer((layout.name, question, layout.page()), lambda: layout.of(rows()))


def respond(template: str, status: int = 200, **context: object) -> Response:
    """The page or, if the URL asks for one of the tables in `context`, that table as CSV."""
    if (wanted := argument("csv")) is None or status != 200:
        return make_response(render_template(f"dashboard/{template}.html", **context), status)
    for table in context.values():
        if isinstance(table, Table) and table.layout.name == wanted:
            response = Response(as_csv(table.layout.row_type, table.rows), mimetype="text/csv")
            filename = f"{g.scope.project.name}-{wanted}.csv"
            response.headers.set("Content-Disposition", "attachment", filename=filename)
            return response
    raise NotFoundError(f"this page has no table {wanted[:40]!r}", hint="Follow the CSV link above a table.")
