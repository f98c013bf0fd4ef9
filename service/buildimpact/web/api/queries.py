"""The parameters of the API's routes. An unknown one is refused: a misspelt `variant` would pass silently."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.analysis.paging import Page
from buildimpact.analysis.rebuild.hotspots import DEFAULT_WINDOW, RECENT_COMMITS
from buildimpact.model.history.names import NAME_PATTERN
from buildimpact.render.formats import Format
from buildimpact.schemas.affected import ListKind
from buildimpact.schemas.explanation import MAX_PLAN_STEPS, MAX_REQUEST_WINDOW
from buildimpact.schemas.report import DEFAULT_VARIANT

PREFIX_PATTERN = "[0-9a-fA-F]{1,64}"
NO_NUL = r"^[^\x00]*$"
MOST_ROWS = 1_000_000_000

_RECENT = "How many recent commits count."

Text = Annotated[str, Meta(max_length=4096, pattern=NO_NUL)]
VariantName = Annotated[
    str,
    Meta(
        pattern=f"^{NAME_PATTERN}$",
        description="The build configuration, in letters, digits and . _ + -; `default` unless named.",
    ),
]
BaseCommit = Annotated[
    str, Meta(pattern=f"^{PREFIX_PATTERN}$", description="The commit to compare with: its id, or a prefix.")
]
Limit = Annotated[int, Meta(ge=0, le=MOST_ROWS, description="Rows; 0 for all.")]
Offset = Annotated[int, Meta(ge=0, le=MOST_ROWS, description="Rows to skip.")]
Jobs = Annotated[int, Meta(ge=1, le=100_000, description="Parallel jobs, for wall time.")]
Window = Annotated[int, Meta(ge=0, le=MAX_REQUEST_WINDOW, description=f"{_RECENT} 0 leaves history out.")]


class VariantQuery(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    variant: VariantName | None = None

    @property
    def variant_name(self) -> str:
        return self.variant or DEFAULT_VARIANT


class RowsQuery(VariantQuery, frozen=True, kw_only=True):
    format: Format = "json"
    limit: Limit = 20


class TableQuery(RowsQuery, frozen=True, kw_only=True):
    offset: Offset = 0
    q: Annotated[Text, Meta(description="Only rows that hold this text, in any letter case.")] | None = None
    sort: Annotated[Text, Meta(description="A field of the rows; `-` before it for descending.")] | None = (
        None
    )

    @property
    def page(self) -> Page:
        return Page(self.limit, self.offset, self.q, self.sort)


class EstimateQuery(TableQuery, frozen=True, kw_only=True):
    jobs: Jobs = DEFAULT_JOBS


class ReportQuery(EstimateQuery, frozen=True, kw_only=True):
    base: BaseCommit | None = None


class UploadQuery(EstimateQuery, frozen=True, kw_only=True):
    replace: Annotated[bool, Meta(description="`true` replaces another basis, or a whole build.")] = False


class HeaderQuery(EstimateQuery, frozen=True, kw_only=True):
    unit: Annotated[Text, Meta(description="The unit that the chain starts from.")] | None = None


class CutsQuery(TableQuery, frozen=True, kw_only=True):
    third_party: Annotated[bool, Meta(description="Includes in system and third-party files too.")] = False
    plan: Annotated[int, Meta(ge=0, le=MAX_PLAN_STEPS, description="Also plan this many cuts together.")] = 0
    window: Window = RECENT_COMMITS


class IncludeQuery(TableQuery, frozen=True, kw_only=True):
    include: Annotated[Text, Meta(description="The include to cut, as `a.h -> b.h` or `a.h:12`.")] = ""


class WhatIfQuery(RowsQuery, frozen=True, kw_only=True):
    window: Window = RECENT_COMMITS


class ListQuery(VariantQuery, frozen=True, kw_only=True):
    format: Format = "json"
    list: Annotated[ListKind, Meta(description="Only these, as text with one name a line.")] | None = None


class AffectedQuery(ListQuery, frozen=True, kw_only=True):
    base: BaseCommit | None = None


class CommitsQuery(TableQuery, frozen=True, kw_only=True):
    format: Literal["json", "csv"] = "json"
    limit: Limit = 100
    branch: Text | None = None


class HotspotsQuery(TableQuery, frozen=True, kw_only=True):
    branch: Text | None = None
    window: Annotated[int, Meta(ge=1, le=MAX_REQUEST_WINDOW, description=_RECENT)] = DEFAULT_WINDOW


class PrecompileQuery(RowsQuery, frozen=True, kw_only=True):
    window: Window = RECENT_COMMITS
