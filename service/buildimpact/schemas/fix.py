"""What `fix` changed, what it left, and what it could not prove."""

from typing import Literal

from msgspec import Struct

from buildimpact.schemas.report import INCLUDE_NAMES, Notice

FixKind = Literal["remove", "move", "declare", "replace"]
Stop = Literal["finished", "time_limit", "interrupted"]


class Totals(Struct, frozen=True):
    """Summed over all units of all the given builds. Unknown if the run ended before it had read them."""

    pairs: int | None = None
    parsed_bytes: int | None = None


class RemovedInclude(Struct, frozen=True, rename=INCLUDE_NAMES):
    includer: str
    included: str
    line: int


class AddedLine(Struct, frozen=True):
    path: str
    # Such as `#include <vector>` or `class gfx::Texture;`.
    text: str


class Fix(Struct, frozen=True, rename=INCLUDE_NAMES):
    """One edit. Its savings are estimates, on top of the edits before it."""

    includer: str
    included: str
    line: int
    kind: FixKind
    bytes_saved: int
    pairs_saved: int
    units: int
    added: tuple[AddedLine, ...]
    # Other includes of the same header, which have to go with this one to save anything.
    also_removed: tuple[RemovedInclude, ...]


class Rejection(Struct, frozen=True, rename=INCLUDE_NAMES):
    includer: str
    included: str
    line: int
    # If the include went and nothing took its place.
    most_bytes_saved: int
    reason: str


class FixReport(Struct, frozen=True):
    stopped: Stop
    total_units: int
    before: Totals = Totals()
    after: Totals = Totals()
    # Those that read an edited file, and were compiled and compared.
    units_proved: int = 0
    files_edited: int = 0
    fixes: tuple[Fix, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    total_rejected: int = 0
    # The sources outside the given builds that reach an edited file, and the edited headers that none reads.
    not_proved: tuple[str, ...] = ()
    applied: bool = False
    warnings: tuple[Notice, ...] = ()
