"""The columns of every table."""

from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from buildimpact.schemas.explanation import Cut, HeaderShift, Includer, UnitRow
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
_RANK = Column("rank", "#", "count", minor=True)
_COMPILE = Column("compile_seconds", "Compile time", "duration", minor=True)
_INCLUDE = Column("includer", "Include", "include")
_BOTH_FILES = ("includer", "included")
_AFFECTED = Column("units", "Units", "count", "Units that it affects", minor=True)

COMMITS = Layout(
    "commits",
    "Commits",
    CommitRow,
    (
        Column("commit", "Commit", "commit", sorts="never"),
        Column("received_at", "Date", "date", minor=True, sort_as="time"),
        Column("budget_status", "Budget", "budget", sorts="never"),
        Column(
            "rebuild_units",
            "Rebuilds",
            "bar",
            "Units that the commit rebuilds",
            fills=lambda row: row.rebuild_units / (row.total_units or 1),
        ),
        Column("rebuild_seconds", "Compile time", "duration", minor=True),
        Column("total_pairs", "Pairs", "count", _PAIRS, minor=True),
        Column("pairs_delta", "Change", "delta", "Pairs gained or lost against its base"),
    ),
    size=50,
)
HEADERS = Layout(
    "headers",
    "Headers",
    HeaderRow,
    (
        _RANK,
        Column("path", "Header", "path"),
        Column("units", "Units", "bar", "Units that an edit rebuilds", fills=lambda row: row.share),
        Column("share", "Share", "share", "Of all units", minor=True),
        Column("units_delta", "Change", "delta", "Units gained or lost against the base"),
        _COMPILE,
        Column("wall_seconds", "In parallel", "duration", "On parallel jobs", minor=True, sorts="never"),
    ),
)
CHANGED = Layout(
    "changed",
    "Changed files",
    ChangedFile,
    (
        Column("path", "File", "path"),
        Column("units", "Units", "bar", "Units that read it"),
        Column("only_units", "Only it", "count", "Units that no other changed file rebuilds"),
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
        Column("bytes_added", "Bytes", "size", "More of the project's files to parse", minor=True),
        Column("parsed_bytes_added", "Parsed", "size", "More to parse, system headers too", minor=True),
        Column("seconds_added", "Time", "duration", "More to compile, estimated", minor=True),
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
        Column("bytes_removed", "Bytes", "size", "Less to parse in a clean build", minor=True),
        Column("seconds_removed", "Time", "duration", "Less to compile, estimated", minor=True),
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
        Column("only_units", "Only here", "count", "Units that reach it through no other file"),
    ),
    size=10,
)
UNITS = Layout(
    "units",
    "Units",
    UnitRow,
    (Column("source", "Unit", "unit"), replace(_COMPILE, minor=False)),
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
        replace(_RANK, minor=False),
        Column("commit", "Commit", "commit", sort_as="subject"),
        Column("committed_at", "Date", "date", minor=True),
        Column("units_delta", "Change", "delta"),
        Column("units", "Units after", "count", minor=True),
    ),
    ("commit", "subject"),
    size=5,
)
_COSTS = (
    Column("rebuilds", "Rebuilds", "bar", "Its share of the units that the commits rebuilt"),
    Column("share", "Share", "share", "Of all rebuilds", minor=True),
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
        Column("units", "Reach", "count", "Units that an edit rebuilds now", minor=True),
    ),
)
TOP_HOTSPOTS = replace(HOTSPOTS, columns=(HOTSPOTS.columns[1], _COSTS[0], _COMPILE, _COSTS[-1]))
HOT_FOLDERS = Layout(
    "folders", "Folders", Hotspot, (_RANK, Column("path", "Folder", "folder"), *_COSTS), size=10
)
_SAVINGS = (
    Column("pairs_saved", "Pairs saved", "count", _PAIRS, True, "largest"),
    Column("bytes_saved", "Bytes saved", "size", "Less of the project's files to parse", True, "largest"),
    Column("parsed_bytes_saved", "Parsed", "size", "Less to parse, system headers too", True, "largest"),
    Column("seconds_saved", "Time saved", "duration", "In a clean build, estimated", True, "largest"),
    Column("rebuilds_spared", "Rebuilds spared", "count", "Over the recent commits", True, "largest"),
    Column("seconds_spared", "Time spared", "duration", "Over the recent commits", True, "largest"),
)
_CUT = (
    replace(_INCLUDE, sorts="never"),
    replace(_AFFECTED, sorts="never"),
    *_SAVINGS,
    Column("total_losers", "Files to check", "losers", "They get a header only this way", True, "never"),
)
CUTS = Layout("cuts", "Cuts", Cut, (Column("included", "Cut", "tick", sorts="never"), *_CUT))
PLAN = Layout("plan", "Plan", Cut, _CUT, _BOTH_FILES, size=100)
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
