"""The costliest system headers, for people."""

from buildimpact.render.document import Block, Code, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, duration, location, percent, size
from buildimpact.schemas.explanation import SystemHeader, SystemHeaderReport


def headline(report: SystemHeaderReport) -> str:
    if report.compile_seconds and report.system_seconds is not None:
        share = percent(min(report.system_seconds / report.compile_seconds, 1))
        return (
            f"System headers take an estimated {duration(report.system_seconds)} ({share}) "
            f"of the {duration(report.compile_seconds)} that a clean build compiles for."
        )
    whole = size(report.parsed_bytes)
    return f"System headers are {size(report.system_bytes)} of the {whole} that a clean build parses."


def render_system_headers(report: SystemHeaderReport, form: Format) -> str:
    def document() -> list[Block]:
        rows = [
            (
                duration(each.compile_seconds),
                size(each.parsed_bytes),
                count(each.units),
                Code(each.name),
                Code(location(each.includes[0].includer, *each.includes[0].lines)),
            )
            for each in report.headers
        ]
        title = "System headers, by what each adds to a clean build"
        columns = (">Time", ">Parsed", ">Units", "Header", "Mostly through")
        return [Line(headline(report), strong=True), Table(title, columns, rows, report.total_headers)]

    return render(form, report, document, lambda: as_csv(SystemHeader, report.headers))
