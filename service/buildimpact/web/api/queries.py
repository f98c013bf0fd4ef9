"""The parameters of the API's routes. An unknown one is refused: a misspelt `variant` would pass silently."""

from typing import Annotated

from msgspec import Meta, Struct

from buildimpact.analysis.paging import Page
from buildimpact.analysis.timing import DEFAULT_JOBS
from buildimpact.graph.names import NAME_PATTERN
from buildimpact.render.formats import Format

PREFIX_PATTERN = "[0-9a-fA-F]{4,64}"
NO_NUL = r"^[^\x00]*$"
MOST_ROWS = 1_000_000_000

Text = Annotated[str, Meta(max_length=4096, pattern=NO_NUL)]
VariantName = Annotated[
    str, Meta(pattern=f"^{NAME_PATTERN}$", description="The build configuration; `default` unless named.")
]
Limit = Annotated[int, Meta(ge=0, le=MOST_ROWS, description="Rows; 0 for all.")]
Offset = Annotated[int, Meta(ge=0, le=MOST_ROWS, description="Rows to skip.")]
Jobs = Annotated[int, Meta(ge=1, le=100_000, description="Parallel jobs, for wall time.")]
Window = Annotated[int, Meta(ge=0, le=100_000, description="How many recent commits count.")]


class VariantQuery(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    variant: VariantName | None = None

    @property
    def variant_name(self) -> str:
        return self.variant or "default"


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
    base: Annotated[str, Meta(pattern=f"^{PREFIX_PATTERN}$", description="Compare with this.")] | None = None


class UploadQuery(EstimateQuery, frozen=True, kw_only=True):
    replace: Annotated[bool, Meta(description="Even another basis, or a whole build by a part.")] = False


class CommitsQuery(TableQuery, frozen=True, kw_only=True):
    branch: Text | None = None
