"""Why units read a header, and what cutting or adding includes would do."""

from typing import Literal

from msgspec import Struct

from buildimpact.schemas.report import INCLUDE_NAMES, Basis, ChangedFile, Include, Notice, Rebuild

Measure = Literal[
    "seconds_saved", "seconds_spared", "rebuilds_spared", "parsed_bytes_saved", "bytes_saved", "pairs_saved"
]

MAX_PLAN_STEPS = 100
# The service bounds the work of one request, for the API and the pages alike. A local command does not.
MAX_REQUEST_EDITS = 1000
MAX_REQUEST_WINDOW = 100_000


class Includer(Struct, frozen=True):
    """A file that includes the header: the units that come through it, and through it alone."""

    path: str
    line: int | None
    units: int
    only_units: int
    # Every line that names the header.
    lines: tuple[int, ...] = ()


class UnitRow(Struct, frozen=True):
    key: str
    source: str
    compile_seconds: float | None


class Chain(Struct, frozen=True):
    """The shortest way from a unit to a header.

    `implied`: from maps without edges, so a step may stand for several includes. `forced`: it starts at
    a file that the unit reads with no known #include line. `unknown`: the input has no includes.
    """

    unit: str
    kind: Literal["direct", "implied", "forced", "unknown"]
    steps: tuple[Include, ...]


class EditCost(Struct, frozen=True):
    """What editing the header rebuilds."""

    units: int
    share: float | None
    compile_seconds: float | None
    wall_seconds: float | None


class IncludeCost(Struct, frozen=True):
    """What including the header adds to every clean build: itself, and all that only it brings."""

    pairs: int
    size_bytes: int | None
    compile_seconds: float | None
    # With system files, which `size_bytes` leaves out.
    parsed_bytes: int | None = None


class HeaderReport(Struct, frozen=True, kw_only=True):
    path: str
    # A system header as an include writes it, such as `<regex>`.
    system_name: str | None = None
    basis: Basis
    complete: bool
    total_units: int
    edit_cost: EditCost
    include_cost: IncludeCost | None
    chain: Chain | None
    total_includers: int | None
    includers: tuple[Includer, ...] | None
    units: tuple[UnitRow, ...]
    warnings: tuple[Notice, ...] = ()


class Neighbour(Struct, frozen=True):
    """`distance` counts includes from the header: negative towards its includers, 0 for itself."""

    path: str
    units: int
    distance: int


class Neighbourhood(Struct, frozen=True):
    """The heaviest files near a header. `omitted` more are as near, but did not fit."""

    files: tuple[Neighbour, ...]
    includes: tuple[Include, ...]
    implied: bool
    omitted: int


class Loser(Struct, frozen=True):
    """A file that gets `headers` only through the cut include, and may need its own include of them."""

    path: str
    headers: tuple[str, ...]
    total_headers: int


class Cut(Struct, frozen=True, kw_only=True, rename=INCLUDE_NAMES):
    """What vanishes if this one include goes: `*_saved` in a clean build, `*_spared` in recent commits."""

    includer: str
    included: str
    line: int | None
    pairs_saved: int
    units: int
    bytes_saved: int | None = None
    rebuilds_spared: int | None = None
    seconds_spared: float | None = None
    total_losers: int = 0
    losers: tuple[Loser, ...] = ()
    # In a plan: this step was chosen for what it saves together with the next one.
    needs_next: bool = False
    # Every line that names the file. All of them must go.
    lines: tuple[int, ...] = ()
    # With system files, which `bytes_saved` leaves out.
    parsed_bytes_saved: int | None = None
    seconds_saved: float | None = None
    # `to` is a system header, named as the line writes it.
    system: bool = False
    # A source's include of its own header. It has this cost, but should stay.
    own_header: bool = False
    # `to` is a source that would then count as a unit, with these pairs. `pairs_saved` counts only the pairs
    # that vanish. The other savings allow for the new unit, and may be negative.
    pairs_of_new_unit: int = 0

    @property
    def net_pairs_saved(self) -> int:
        return self.pairs_saved - self.pairs_of_new_unit


class HeaderShift(Struct, frozen=True):
    path: str
    units_before: int
    units_after: int


class Effect(Struct, frozen=True, kw_only=True):
    """The joint effect of removing and adding includes. A negative delta is a saving."""

    removed: tuple[Include, ...]
    added: tuple[Include, ...]
    units: int
    pairs_before: int
    pairs_delta: int
    bytes_delta: int | None
    rebuilds_delta: int | None
    seconds_delta: float | None
    # Of a clean build, with system files. `seconds_delta` is over the recent commits.
    parsed_bytes_delta: int | None = None
    clean_seconds_delta: float | None = None
    recent_commits: int | None
    total_headers: int
    headers: tuple[HeaderShift, ...]
    caveat: str
    # What making the change rebuilds, at today's compile times. Its changed files are the includers, and
    # any others that were named. A plan's effect has neither.
    rebuild: Rebuild | None = None
    changed: tuple[ChangedFile, ...] | None = None
    warnings: tuple[Notice, ...] = ()


class CutPlan(Struct, frozen=True):
    """Cuts chosen to work together. Each step's savings are on top of the steps before it."""

    steps: tuple[Cut, ...]
    effect: Effect


class CutReport(Struct, frozen=True, kw_only=True):
    basis: Basis
    complete: bool
    total_units: int
    total_pairs: int
    parsed_bytes: int | None = None
    # The sum of all units' compile times.
    compile_seconds: float | None = None
    ranked_by: Measure
    recent_commits: int | None
    total_cuts: int
    cuts: tuple[Cut, ...]
    plan: CutPlan | None = None
    caveat: str
    warnings: tuple[Notice, ...] = ()


class FilesToCheck(Struct, frozen=True, kw_only=True):
    """The files that may stop compiling without one include, the nearest to it first."""

    include: Include
    total_files: int
    files: tuple[Loser, ...]


class SystemHeader(Struct, frozen=True, kw_only=True):
    """A system header that the project names, and what it costs with all that only it brings."""

    rank: int
    # As an include writes it, such as `<regex>`.
    name: str
    path: str
    units: int
    parsed_bytes: int
    compile_seconds: float | None
    # The project's own includes of it, and those of them that the most units follow.
    total_includes: int
    includes: tuple[Include, ...]


class SystemHeaderReport(Struct, frozen=True, kw_only=True):
    # Of a clean build, and of all its system files together.
    parsed_bytes: int
    system_bytes: int
    compile_seconds: float | None
    system_seconds: float | None
    total_headers: int
    headers: tuple[SystemHeader, ...]
    warnings: tuple[Notice, ...] = ()
