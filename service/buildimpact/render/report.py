"""The rebuild-cost report, for people."""

from collections.abc import Sequence

from buildimpact.model.scan_method import described
from buildimpact.render.document import Block, Code, Items, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, duration, location, percent, signed, signed_pairs, size
from buildimpact.schemas.report import (
    Basis,
    Cycle,
    Growth,
    HeaderRow,
    Improvement,
    Notice,
    Rebuild,
    Regression,
    Report,
    Timing,
    Verdict,
    examples,
)

BASES: dict[Basis, str] = {
    "compiler": "the compiler's records",
    "doxygen": "Doxygen's graphs",
    "scan": "a scan of #include lines",
}


def render_report(report: Report, form: Format, rows: int = 0) -> str:
    """`rows` caps the tables other than the headers, in text and Markdown; 0 shows all."""

    def document() -> list[Block]:
        # A terminal gets the warnings on stderr.
        warnings = [warning_items(report.warnings)] if form == "markdown" else []
        return [*change_blocks(report, rows), _header_table(report), *warnings]

    return render(form, report, document, lambda: as_csv(HeaderRow, report.headers))


def asides(report: Report, form: Format) -> tuple[Notice, ...]:
    """What belongs on stderr: the warnings and, as CSV has no place for them, the violations or the doubt."""
    verdict = report.budget
    if form != "csv":
        return report.warnings
    if verdict.reason:
        return (*report.warnings, Notice(verdict.status, _unjudged_sentence(verdict)))
    return report.warnings + tuple(
        Notice(each.rule, f"{location(each.path, each.line)}: {each.message}" if each.path else each.message)
        for each in verdict.violations
    )


def headline(report: Report) -> str:
    """How many units of how many, how long, and against which base."""
    total = counted(report.total_units, "unit")
    against = f", against {report.base.commit[:8]}" if report.base else ""
    if (rebuild := report.rebuild) is None:
        return f"{total} and {counted(report.total_pairs, 'pair')}{against}; the changed files are not known."
    least = "" if report.complete else "at least "
    sentence = f"This change rebuilds {least}{rebuild.units:,} of {total}"
    if rebuild.units:
        sentence += f" ({percent(rebuild.share)})"
    if report.timing and (work := _work(rebuild)):
        span = rebuild.wall_seconds if rebuild.build_seconds is None else rebuild.build_seconds
        sentence += f": {work}, or {duration(span)} on {counted(report.timing.jobs, 'job')}"
    return f"{sentence}{against}."


def _work(rebuild: Rebuild) -> str:
    """Such as "9.1 s of compiling and 2.0 s of linking"."""
    kinds = (
        (rebuild.compile_seconds, "compiling"),
        (rebuild.link_seconds, "linking"),
        (rebuild.generate_seconds, "other steps"),
    )
    *first, last = [f"{duration(seconds)} of {what}" for seconds, what in kinds if seconds] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def critical_path_title(rebuild: Rebuild | None) -> str | None:
    """None where the path is one compilation, which tells nothing new."""
    if rebuild is None or len(rebuild.critical_path or ()) < 2:
        return None
    return f"Critical path: at least {duration(rebuild.critical_path_seconds)} on any number of jobs"


def _critical_path_table(rebuild: Rebuild | None, shown: slice) -> Table:
    title = critical_path_title(rebuild)
    path = rebuild.critical_path or () if rebuild and title else ()
    # A long chain keeps its slowest steps, in their order.
    kept = sorted(sorted(range(len(path)), key=lambda place: -path[place].seconds)[shown])
    steps = (path[place] for place in kept)
    rows = [
        (duration(each.seconds), each.kind, each.target and Code(each.target), Code(each.name))
        for each in steps
    ]
    return Table(title or "", (">Time", "Step", "Target", "File"), rows, len(path))


def context(report: Report) -> str:
    """Where the figures come from, and what else caused the rebuild."""
    method = f", {described(report.scan_method)}" if report.scan_method else ""
    sentences = [f"Counted from {BASES[report.basis]}{method}."]
    if not report.complete:
        sentences.append("The input is not the whole build.")
    if report.timing:
        sentences.append(_kind_of_time(report.timing))
    if report.timing and report.timing.estimated_units:
        sentences.append(f"Seconds are measured for {percent(report.timing.measured_share)} of units.")
    if (rebuild := report.rebuild) and rebuild.causes.command:
        sentences.append(f"The command line changed for {counted(rebuild.causes.command, 'unit')}.")
    if rebuild and rebuild.causes.generated:
        files = examples(rebuild.changed_generated)
        sentences.append(f"Generated files changed for {counted(rebuild.causes.generated, 'unit')}: {files}.")
    if rebuild and rebuild.untimed_steps:
        sentences.append(f"The time of {counted(rebuild.untimed_steps, 'other step')} is not known.")
    if (growth := report.growth) and growth.pairs_delta:
        sentences.append(_growth_sentences(growth, report.total_pairs))
    if (
        (delta := report.parsed_bytes_delta)
        and report.parsed_bytes
        and abs(delta) > report.parsed_bytes / 1000
    ):
        parsed = f"{size(report.parsed_bytes)} ({'+' * (delta > 0)}{size(delta)})"
        sentences.append(f"With system headers, a clean build parses {parsed}.")
    return " ".join(sentences)


def _growth_sentences(growth: Growth, total_pairs: int) -> str:
    def more_or_fewer(pairs: int) -> str:
        return f"{abs(pairs):,} {'more' if pairs > 0 else 'fewer'}"

    pairs = counted(total_pairs, "pair")
    whole = f"A clean build reads {pairs}, {more_or_fewer(growth.pairs_delta)} than before."
    if not growth.units_added:
        return whole
    rest = growth.pairs_delta - growth.pairs_in_new_units
    others = f", and the rest of the build has {more_or_fewer(rest)}" if rest else ""
    verb = "brings" if growth.units_added == 1 else "bring"
    return f"{whole} {counted(growth.units_added, 'new unit')} {verb} {growth.pairs_in_new_units:,}{others}."


def _kind_of_time(timing: Timing) -> str:
    if timing.kind == "wall":
        return "Times are from the build's log, so a busy machine inflates them."
    return (
        f"Times are steadied: the machine was {timing.load_factor:.1f} times slower than in a recent build, "
        f"so the wall times of {counted(timing.steadied_units, 'unit')} are scaled down."
    )


def verdict_sentence(verdict: Verdict) -> str | None:
    if verdict.status == "not_configured":
        return None
    if verdict.status == "pass":
        return "Within budget."
    if verdict.status != "fail":
        return _unjudged_sentence(verdict)
    if verdict.override:
        return f"Over budget, overridden: {verdict.override}"
    return "Over budget." if verdict.enforced else "Over budget (informational)."


def _unjudged_sentence(verdict: Verdict) -> str:
    consequence = ", and require_verdict fails the job" if verdict.blocks_unjudged else ""
    excuse = verdict.override and f"Overridden: {verdict.override}"
    parts = (f"The budget was not judged{consequence}.", verdict.reason, verdict.next_step, excuse)
    return " ".join(dict.fromkeys(filter(None, parts)))


def change_blocks(report: Report, rows: int) -> list[Block]:
    """All that concerns the change itself, most urgent first."""
    shown = slice(rows or None)
    read = [row for row in report.changed or () if row.units]
    unread = len(report.changed or ()) - len(read)
    return [
        Line(headline(report), strong=True),
        Line(context(report)),
        *_budget_blocks(report.budget, shown),
        _regression_table(report.regressions or (), shown),
        _cycle_items(report.new_cycles or (), shown),
        _improvement_table(report.improvements or (), shown),
        Table(
            "Changed files, and what each rebuilds",
            (">Units", ">By it alone", ">Compile time", "Path"),
            [
                (count(row.units), count(row.only_units), duration(row.compile_seconds), Code(row.path))
                for row in read[shown]
            ],
            len(read),
        ),
        *(
            [Line(f"No unit reads {counted(unread, 'other changed file' if read else 'changed file')}.")]
            if unread
            else []
        ),
        _critical_path_table(report.rebuild, shown),
    ]


def _regression_table(regressions: Sequence[Regression], shown: slice) -> Table:
    return Table(
        "New includes, and what each adds to a clean build",
        ("Where", "Includes", ">Pairs", ">Units", ">Bytes parsed", ">Time"),
        [
            (
                Code(location(each.includer, *(each.lines or [each.line]))),
                Code(each.included),
                "0" if each.system else signed_pairs(each.pairs_added),
                count(each.units),
                size(each.parsed_bytes_added or each.bytes_added),
                duration(each.seconds_added),
            )
            for each in regressions[shown]
        ],
        len(regressions),
    )


def _cycle_items(cycles: Sequence[Cycle], shown: slice) -> Items:
    return Items(
        "New include cycles",
        [
            Line(
                Code(location(each.closed_by.includer, each.closed_by.line)),
                " closes ",
                Code(" -> ".join(each.files)),
            )
            for each in cycles[shown]
        ],
    )


def _improvement_table(improvements: Sequence[Improvement], shown: slice) -> Table:
    return Table(
        "Removed includes, and what each saves in a clean build",
        ("Where", "Included", ">Pairs", ">Bytes parsed", ">Time"),
        [
            (
                Code(location(each.includer, each.line)),
                Code(each.included),
                "0" if each.system else signed_pairs(-each.pairs_removed),
                size(each.parsed_bytes_removed or each.bytes_removed),
                duration(each.seconds_removed),
            )
            for each in improvements[shown]
        ],
        len(improvements),
    )


def _budget_blocks(verdict: Verdict, shown: slice) -> list[Block]:
    if (sentence := verdict_sentence(verdict)) is None:
        return []
    if not verdict.violations:
        return [Line(sentence)]
    items = [
        Line(Code(location(each.path, each.line)), f": {each.message}") if each.path else Line(each.message)
        for each in verdict.violations[shown]
    ]
    more = len(verdict.violations) - len(items)
    return [Items(sentence, items + ([Line(f"And {more:,} more.")] if more else []))]


def _header_table(report: Report) -> Table:
    jobs = report.timing.jobs if report.timing else 0
    moved = any(row.units_delta for row in report.headers)
    return Table(
        "Headers, by what editing one rebuilds",
        (">#", ">Units", ">Share", ">Since base", ">Compile time", f">On {counted(jobs, 'job')}", "Path"),
        [
            (
                str(row.rank),
                count(row.units),
                percent(row.share),
                signed(row.units_delta) if moved else None,
                duration(row.compile_seconds),
                duration(row.wall_seconds),
                Code(row.path),
            )
            for row in report.headers
        ],
        report.total_headers,
    )


def warning_items(warnings: tuple[Notice, ...]) -> Items:
    return Items("Warnings", [Line(Code(each.code), f": {each.message}") for each in warnings])
