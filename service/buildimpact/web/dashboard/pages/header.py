"""One header: its two costs, its history, its neighbours, and the units that read it."""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence

from flask import Response, request

from buildimpact.analysis.paging import Page
from buildimpact.analysis.why import neighbourhood
from buildimpact.errors import InputError, NotFoundError
from buildimpact.model.snapshot import Snapshot
from buildimpact.render.numbers import counted, signed
from buildimpact.schemas.explanation import HeaderReport, UnitRow
from buildimpact.web.dashboard import columns
from buildimpact.web.dashboard.charts.axes import COUNTS
from buildimpact.web.dashboard.charts.graph import Drawing, draw
from buildimpact.web.dashboard.charts.timeline import Sample, Timeline, line_chart, moment
from buildimpact.web.dashboard.folders import Grouping, is_below
from buildimpact.web.dashboard.scope import Scope, argument
from buildimpact.web.dashboard.tables import respond, selected
from buildimpact.web.dashboard.trend import MOST_JUMPS, caption, is_like
from buildimpact.workflows.stored.history import header_history
from buildimpact.workflows.why import explain

# How many of a header's nearest files are candidates for its drawing.
_NEAR_FILES = 2000


def header(scope: Scope) -> Response:
    # The path is an argument, because a browser would rewrite `..` and `//` in a URL's own path.
    if not (typed := request.args.get("path")):
        raise InputError("no header was named", hint="Choose one from the list of headers.")
    report = scope.answer(("header", typed), lambda: explain(scope.subject, typed, Page()))
    path, folder = report.path, request.args.get("folder", "")
    chart, moves, commits = scope.answer(("moves", path, scope.window), lambda: _history(scope, path))
    chain, problem = report.chain, None
    if unit := argument("unit"):
        try:
            chain = scope.answer(
                ("chain", path, unit), lambda: explain(scope.subject, path, Page(1), unit=unit).chain
            )
        except (InputError, NotFoundError) as error:
            chain, problem = None, error
    return respond(
        "header",
        report=report,
        drawing=scope.answer(("graph", path), lambda: _drawing(scope.subject.snapshot, path)),
        hotspot=next((each for each in scope.hotspots.headers if each.path == path), None),
        older_commits=scope.hotspots.older_commits if commits == scope.window else None,
        chart=chart,
        commits=commits,
        chain=chain,
        problem=problem,
        folder=folder,
        moves=columns.MOVES.of(moves, "rank"),
        includers=selected(scope, columns.INCLUDERS, (path,), lambda: report.includers or ()).out_of(
            len(report.units)
        ),
        folders=selected(
            scope,
            columns.UNIT_FOLDERS,
            (path, folder),
            lambda: _by_folder(scope.subject.snapshot, report, folder),
        ),
        units=selected(scope, columns.UNITS, (path, folder), lambda: _units_below(report, folder)),
    )


def _drawing(snapshot: Snapshot, path: str) -> Drawing | None:
    near = neighbourhood(snapshot, path, _NEAR_FILES)
    return draw(near) if near else None


def _history(scope: Scope, path: str) -> tuple[Timeline | None, Sequence[columns.Move], int]:
    """The chart, the commits that moved the header with the largest first, and how many commits there are."""
    points = header_history(scope.catalog, scope.subject.loaded, path, scope.window)
    moved = sorted(
        (each for each in points if each.units_delta), key=lambda each: -abs(each.units_delta or 0)
    )
    moves = [
        columns.Move(rank, row.commit, row.subject or "", moment(row), point.units_delta or 0, point.units)
        for rank, point in enumerate(moved, 1)
        for row in [point.commit]
    ]
    deltas = {move.commit: move.units_delta for move in moves}
    marks = {move.commit: move.rank for move in moves[:MOST_JUMPS]}
    samples = [
        Sample(
            row,
            point.units if is_like(row, points[0].commit) else None,
            abs(delta),
            marks.get(row.commit),
            delta > 0,
        )
        for point in reversed(points)
        for row, delta in [(point.commit, point.units_delta or 0)]
    ]

    def describe(sample: Sample) -> str:
        delta = deltas.get(sample.commit.commit)
        change = f" ({signed(delta)})" if delta else ""
        return caption(f"{counted(sample.value or 0, 'unit')}{change}", sample.commit)

    return line_chart(samples, COUNTS, describe) if len(samples) > 1 else None, moves, len(points)


def _units_below(report: HeaderReport, folder: str) -> Sequence[UnitRow]:
    return [unit for unit in report.units if is_below(folder, unit.source)]


def _by_folder(snapshot: Snapshot, report: HeaderReport, folder: str) -> list[columns.FolderRow]:
    units = _units_below(report, folder)
    grouping = Grouping.of([(unit.source, 1) for unit in units])
    members = defaultdict(list)
    for unit in units:
        members[grouping.folder_of(unit.source)].append(unit.compile_seconds)
    totals = Counter(
        grouping.folder_of(unit.source) for unit in snapshot.units if is_below(grouping.top, unit.source)
    )
    rows = [
        columns.FolderRow(
            # `folder/*` stands for the files directly in a folder whose subfolders have their own rows.
            posixpath.join(name, "*") if name in grouping.opened else name,
            len(seconds),
            len(seconds) / totals[name],
            None if None in seconds else round(math.fsum(each or 0 for each in seconds), 3),
        )
        for name, seconds in members.items()
    ]
    return sorted(rows, key=lambda row: (-row.units, row.path))
