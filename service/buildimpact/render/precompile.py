"""Advice on precompiled headers, for people."""

from collections.abc import Iterator, Sequence

from buildimpact.render.document import Block, Code, Items, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, duration, percent
from buildimpact.render.report import warning_items
from buildimpact.schemas.precompile import PrecompileReport, TargetAdvice

_NO_TARGET = "(same flags)"


def render_precompile(report: PrecompileReport, form: Format, rows: int = 0) -> str:
    """`rows` caps the tables in text and Markdown; 0 shows all."""
    shown = slice(rows or None)

    def document() -> list[Block]:
        warnings = [warning_items(report.warnings)] if form == "markdown" else []
        details = (_details(each) for each in report.targets[shown])
        return [
            Line(headline(report), strong=True),
            _targets(report, shown),
            *details,
            _others(report, shown),
            *warnings,
        ]

    return render(form, report, document, lambda: as_csv(TargetAdvice, report.targets))


def headline(report: PrecompileReport) -> str:
    if not report.script:
        has_some = any(each.current for each in report.targets)
        return (
            "The precompiled headers need no change."
            if has_some
            else "No target would gain from a precompiled header."
        )
    share, seconds = percent(abs(report.share_saved)), report.seconds_saved
    if report.share_saved < 0:
        sentence = f"These changes add about {share} to a clean build, and save more than that on edits."
    elif seconds is None:
        sentence = f"Precompiling would save about {share} of a clean build's compile time."
    else:
        total = duration(report.compile_seconds)
        sentence = f"Precompiling would save about {duration(seconds)} of a clean build's {total} ({share})."
    if measured := [each.measured for each in report.targets if each.measured]:
        before = sum(each.before_seconds for each in measured)
        after = sum(each.after_seconds for each in measured)
        sentence += (
            f" Measured, these targets take {duration(after)} of CPU time in place of {duration(before)} "
            f"({_change(before, after)})."
        )
    return sentence


def _change(before: float, after: float) -> str:
    return f"{after / before - 1:+.0%}" if before else "+0%"


def _targets(report: PrecompileReport, shown: slice) -> Table:
    rows = [
        (
            Code(each.target or _NO_TARGET),
            each.language,
            count(each.units),
            count(len(each.headers)),
            duration(each.seconds_saved),
            f"{-each.share_saved:+.0%}",
            _change(each.measured.before_seconds, each.measured.after_seconds) if each.measured else None,
            each.reuse_from and Code(each.reuse_from),
        )
        for each in report.targets[shown]
    ]
    headings = ("Target", "Language", ">Units", ">Headers", ">Saves", ">Estimated", ">Measured", "Reuses")
    return Table("Targets", headings, rows, len(report.targets))


def _details(advice: TargetAdvice) -> Items:
    return Items(f"{advice.target or _NO_TARGET} ({advice.language})", list(_detail_lines(advice)))


def _detail_lines(advice: TargetAdvice) -> Iterator[Line]:
    def listing(verb: str, headers: Sequence[str] | None) -> Iterator[Line]:
        if headers:
            yield Line(f"{verb}:", *(part for header in headers for part in (" ", Code(header))))

    if advice.reuse_from is None and advice.current is None:
        yield from listing("Precompile", advice.headers)
    elif advice.reuse_from is None:
        yield from listing("Add", advice.add)
        yield from listing("Drop", advice.drop)
        yield from listing("Keep", [each for each in advice.headers if each not in (advice.add or ())])
    yield from (Line("Leave out ", Code(each.path), f". {each.reason}") for each in advice.left_out)
    yield from (Line("Not for ", Code(each.path), f". {each.reason}") for each in advice.skipped_sources)


def _others(report: PrecompileReport, shown: slice) -> Table:
    rows = [
        (Code(each.target or _NO_TARGET), each.language, counted(each.units, "unit"), each.reason)
        for each in report.not_worthwhile[shown]
    ]
    return Table("Not worthwhile", ("Target", "Language", ">Size", "Why"), rows, len(report.not_worthwhile))
