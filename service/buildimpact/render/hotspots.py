"""Hotspots, for people."""

from collections.abc import Sequence

from buildimpact.render.document import Block, Code, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, duration, percent
from buildimpact.render.report import warning_items
from buildimpact.schemas.history import Hotspot, HotspotReport


def render_hotspots(report: HotspotReport, form: Format) -> str:
    def document() -> list[Block]:
        return [
            Line(headline(report), strong=True),
            _table("Headers, by what their edits cost", report.headers, report.total_headers),
            _table("Folders, by what edits to their headers cost", report.folders, report.total_folders),
            *([warning_items(report.warnings)] if form == "markdown" else []),
        ]

    return render(form, report, document, lambda: as_csv(Hotspot, report.headers))


def headline(report: HotspotReport) -> str:
    time = f" ({duration(report.total_seconds)} of compiling)" if report.total_seconds else ""
    sentence = f"{counted(report.commits, 'commit')} rebuilt {counted(report.total_rebuilds, 'unit')}{time}."
    if report.total_rebuilds:
        sentence += (
            f" Edits to headers caused {percent(report.header_rebuilds / report.total_rebuilds)} of that."
        )
    return sentence


def _table(title: str, rows: Sequence[Hotspot], total: int) -> Table:
    return Table(
        title,
        (">#", ">Rebuilds caused", ">Share", ">Compile time", ">Edits", ">Units today", "Path"),
        [
            (
                str(row.rank),
                f"{row.rebuilds:,.1f}",
                percent(row.share),
                duration(row.compile_seconds),
                count(row.edits),
                count(row.units),
                Code(row.path),
            )
            for row in rows
        ],
        total,
    )
