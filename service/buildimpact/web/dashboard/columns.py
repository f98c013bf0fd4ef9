"""The columns of every table."""

from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from buildimpact.analysis.cost.unit_seconds import DEFAULT_JOBS
from buildimpact.render.numbers import counted
from buildimpact.schemas.explanation import (
    Cut,
    CutReport,
    HeaderShift,
    Includer,
    Loser,
    SystemHeader,
    UnitRow,
)
from buildimpact.schemas.history import CommitRow, Hotspot
from buildimpact.schemas.report import ChangedFile, HeaderRow, Improvement, Regression
from buildimpact.web.dashboard.tables import Column, Layout


class FolderRow(Struct, frozen=True):
    """The units below one folder that read a header, and their share of all units there."""

    path: str
    units: int
    share: float
    compile_seconds: float | None


class Move(Struct, frozen=True):
    """A commit that changed how many units read a header."""

    rank: int
    commit: str
    subject: str
    committed_at: datetime
    units_delta: int
    units: int


_PAIRS = "A pair is a unit and one project file that it reads"
_PARSED = "Bytes that a clean build parses, with system headers"
_OWN_BYTES = "Bytes of the project's files that a clean build parses"
_RANK = Column("rank", "#", "count")
_COMPILE = Column("compile_seconds", "Compile time", "duration")
_INCLUDE = Column("includer", "Include", "include")
_BOTH_FILES = ("includer", "included")
_AFFECTED = Column("units", "Units", "count", "Units that it affects")

COMMITS = Layout(
    "commits",
    "Commits",
    CommitRow,
    (
        Column("commit", "Commit", "commit", sorts="never"),
        Column("received_at", "Date", "date", sort_as="time"),
        Column("budget_status", "Budget", "budget", sorts="never"),
        Column(
            "rebuild_units",
            "Rebuilds",
            "bar",
            "Units that the commit rebuilds",
            fills=lambda row: row.rebuild_units / (row.total_units or 1),
        ),
        Column("rebuild_seconds", "Rebuild time", "duration", "The compile time of those units"),
        Column("total_pairs", "Pairs", "count", _PAIRS),
        Column("pairs_delta", "Pairs added", "delta", "Gained or lost against the commit before"),
        Column("parsed_bytes_delta", "Parsing added", "growth", _PARSED, "never"),
    ),
    size=50,
    search_hint="Subject, id or #123",
)
HEADERS = Layout(
    "headers",
    "Headers",
    HeaderRow,
    (
        _RANK,
        Column("path", "Header", "path"),
        Column("units", "Units", "bar", "Units that an edit rebuilds", fills=lambda row: row.share),
        Column("share", "Share", "share", "Of all units"),
        Column("units_delta", "Since base", "delta", "Units gained or lost against the base"),
        _COMPILE,
        Column(
            "wall_seconds", f"On {DEFAULT_JOBS} jobs", "duration", "The wait for those units", sorts="never"
        ),
    ),
)
CHANGED = Layout(
    "changed",
    "Changed files",
    ChangedFile,
    (
        Column("path", "File", "path"),
        Column("units", "Units", "bar", "Units that read it"),
        Column("only_units", "By it alone", "count", "Units that no other changed file rebuilds"),
        _COMPILE,
    ),
    size=10,
)
REGRESSIONS = Layout(
    "blamed",
    "Blamed includes",
    Regression,
    (
        _INCLUDE,
        Column("pairs_added", "Pairs", "blame", _PAIRS),
        _AFFECTED,
        Column("bytes_added", "Bytes added", "size", _OWN_BYTES, unless="parsed_bytes_added"),
        Column("parsed_bytes_added", "Parsing added", "size", _PARSED),
        Column("seconds_added", "Time added per clean build", "duration", "An estimate"),
    ),
    _BOTH_FILES,
    size=10,
)
IMPROVEMENTS = Layout(
    "removed",
    "Removed includes",
    Improvement,
    (
        _INCLUDE,
        Column("pairs_removed", "Pairs", "credit", _PAIRS),
        _AFFECTED,
        Column("bytes_removed", "Bytes saved", "size", _OWN_BYTES, unless="parsed_bytes_removed"),
        Column("parsed_bytes_removed", "Parsing saved", "size", _PARSED),
        Column("seconds_removed", "Time saved per clean build", "duration", "An estimate"),
    ),
    _BOTH_FILES,
    size=10,
)
INCLUDERS = Layout(
    "includers",
    "Includers",
    Includer,
    (
        Column("path", "File", "located"),
        Column("units", "Units", "bar", "Units that reach the header through this file"),
        Column("only_units", "By no other way", "count", "Units that reach it through no other file"),
    ),
    size=10,
)
UNITS = Layout(
    "units",
    "Units",
    UnitRow,
    (Column("source", "Unit", "unit"), _COMPILE),
    ("source", "key"),
    size=10,
)
UNIT_FOLDERS = Layout(
    "folders",
    "Units by folder",
    FolderRow,
    (
        Column("path", "Folder", "folder"),
        Column("units", "Units", "bar", "Units there that read the header"),
        Column("share", "Of folder", "share", "Their share of all units there"),
        _COMPILE,
    ),
    size=10,
)
MOVES = Layout(
    "moves",
    "Commits that moved it",
    Move,
    (
        _RANK,
        Column("commit", "Commit", "commit", sort_as="subject"),
        Column("committed_at", "Date", "date"),
        Column("units_delta", "Change", "delta"),
        Column("units", "Units after", "count"),
    ),
    ("commit", "subject"),
    size=5,
)
_COSTS = (
    Column("rebuilds", "Rebuilds", "bar", "Its share of the units that the commits rebuilt"),
    Column("share", "Share", "share", "Of all rebuilds"),
    _COMPILE,
    Column("edits", "Edits", "count", "Commits that edited it"),
)
HOTSPOTS = Layout(
    "hotspots",
    "Headers",
    Hotspot,
    (
        _RANK,
        Column("path", "Header", "path"),
        *_COSTS,
        Column("units", "Reach", "count", "Units that an edit rebuilds now"),
    ),
)
TOP_HOTSPOTS = replace(HOTSPOTS, columns=(HOTSPOTS.columns[1], _COSTS[0], _COMPILE, _COSTS[-1]))
HOT_FOLDERS = Layout(
    "folders", "Folders", Hotspot, (_RANK, Column("path", "Folder", "folder"), *_COSTS), size=10
)
_CUT = (
    replace(_INCLUDE, sorts="never"),
    replace(_AFFECTED, sorts="never"),
    Column("net_pairs_saved", "Pairs saved", "count", _PAIRS, "largest", sort_as="pairs_saved"),
    Column("bytes_saved", "Bytes saved", "size", _OWN_BYTES, "largest", unless="parsed_bytes_saved"),
    Column("parsed_bytes_saved", "Parsing saved", "size", _PARSED, "largest"),
    Column("seconds_saved", "Time saved per clean build", "duration", "An estimate", "largest"),
    Column("rebuilds_spared", "Rebuilds spared over {commits}", "count", "The latest, in all", "largest"),
    Column("seconds_spared", "Time spared over {commits}", "duration", "The latest, in all", "largest"),
    Column("total_losers", "Files to check", "losers", "They get a header only this way", "never"),
)
CUTS = Layout("cuts", "Cuts", Cut, (Column("included", "Cut", "tick", sorts="never"), *_CUT))
PLAN = Layout("plan", "Plan", Cut, _CUT, _BOTH_FILES, size=100)
FILES_TO_CHECK = Layout(
    "files",
    "Files to check",
    Loser,
    (
        Column("path", "File", "path", sorts="never"),
        Column("total_headers", "Headers lost", "count", sorts="never"),
        Column("headers", "The nearest of them", "names", sorts="never"),
    ),
    size=50,
)
SYSTEM_HEADERS = Layout(
    "system",
    "System headers",
    SystemHeader,
    (
        _RANK,
        Column("name", "Header", "path"),
        Column("compile_seconds", "Time per clean build", "duration", "An estimate"),
        Column("parsed_bytes", "Parsing", "size", _PARSED),
        Column("units", "Units", "count", "Units that read it"),
        Column("includes", "Lines that bring it", "includes", sorts="never"),
    ),
)
SHIFTS = Layout(
    "shifts",
    "Headers whose reach changes",
    HeaderShift,
    (
        Column("path", "Header", "path"),
        Column("units_before", "Units before", "count"),
        Column("units_after", "Units after", "count"),
    ),
    size=10,
)


def over_recent_commits(layout: Layout, report: CutReport) -> Layout:
    """A table of cuts, with headings that say how many commits its totals cover."""
    commits = counted(report.recent_commits or 0, "commit")
    return replace(
        layout,
        columns=[replace(each, heading=each.heading.format(commits=commits)) for each in layout.columns],
    )


def only(layout: Layout, *fields: str) -> Layout:
    return replace(layout, columns=[each for each in layout.columns if each.key in fields])
