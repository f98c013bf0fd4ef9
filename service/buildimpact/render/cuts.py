"""Cuts, plans and what-if, for people."""

from collections.abc import Sequence

from buildimpact.render.document import Block, Code, Items, Line, Table
from buildimpact.render.explanation import include_line
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, duration, location, percent, signed, size
from buildimpact.render.report import warning_items
from buildimpact.schemas.explanation import (
    Cut,
    CutPlan,
    CutReport,
    Effect,
    FilesToCheck,
    HeaderShift,
    Loser,
    Measure,
)

MEASURE_NAMES: dict[Measure, str] = {
    "seconds_saved": "estimated time that a clean build saves",
    "seconds_spared": "compile time spared",
    "rebuilds_spared": "rebuilds spared",
    "parsed_bytes_saved": "bytes that a clean build no longer parses",
    "bytes_saved": "bytes of the project's files that a clean build no longer parses",
    "pairs_saved": "pairs saved",
}
# The cuts whose losers are spelt out. JSON and CSV have those of every row.
_EXPLAINED = 5
_NAMED = 3
_POINTER_TO_FIX = Line(
    "These savings are upper bounds. ",
    Code("buildimpact fix BUILD"),
    " makes the cuts that change no code, and writes the patch.",
)


def render_cuts(report: CutReport, form: Format) -> str:
    """With a plan, its steps take the place of the ranking, but in JSON, which has both."""
    plan = report.plan
    rows = plan.steps if plan else report.cuts

    def document() -> list[Block]:
        if not rows:
            body: list[Block] = [Line("Found no include that saves anything.", strong=True)]
        elif plan:
            body = _plan(plan, _ranked_by(report))
        else:
            body = _ranking(report)
        if rows:
            body += [_losers(rows), Line(report.caveat), _POINTER_TO_FIX]
        return [*body, warning_items(report.warnings)] if form == "markdown" else body

    return render(form, report, document, lambda: as_csv(Cut, rows))


def render_effect(effect: Effect, form: Format) -> str:
    def document() -> list[Block]:
        return [
            Items("Without these includes", [include_line(each, every_line=True) for each in effect.removed]),
            Items("With these includes", [include_line(each) for each in effect.added]),
            _totals("Joint effect", effect),
            Table(
                "Files that more or fewer units would read",
                (">Change", ">Units before", ">Units after", "Path"),
                [_shift(each) for each in effect.headers],
                effect.total_headers,
            ),
            *([Line(effect.caveat)] if effect.removed else []),
            *([warning_items(effect.warnings)] if form == "markdown" else []),
        ]

    return render(form, effect, document, lambda: as_csv(HeaderShift, effect.headers))


def render_files_to_check(report: FilesToCheck, form: Format) -> str:
    def document() -> list[Block]:
        rows = [(count(each.total_headers), Code(each.path)) for each in report.files]
        title = "Files that may need their own include, nearest first"
        return [
            Items("Without these includes", [include_line(report.include, every_line=True)]),
            Table(title, (">Headers lost", "File"), rows, report.total_files),
        ]

    return render(form, report, document, lambda: as_csv(Loser, report.files))


def _ranked_by(report: CutReport) -> str:
    name = MEASURE_NAMES[report.ranked_by]
    return f"{name} over {_window(report.recent_commits)}" if "spared" in report.ranked_by else name


def _window(commits: int | None) -> str:
    return "the last commit" if commits == 1 else f"the last {commits or 0:,} commits"


def _ranking(report: CutReport) -> list[Block]:
    headline = (
        f"Found {counted(report.total_cuts, 'include')} whose removal would save something. "
        f"The build has {counted(report.total_pairs, 'pair')} in {counted(report.total_units, 'unit')}."
    )
    if report.parsed_bytes is not None:
        time = f" in {duration(report.compile_seconds)}" if report.compile_seconds else ""
        headline += f" It parses {size(report.parsed_bytes)}{time}."
    history = (
        f"Rebuilds and Rebuild time are what the cut would have saved over {_window(report.recent_commits)}."
    )
    return [
        Line(headline, strong=True),
        _table(f"What each cut saves alone, by {_ranked_by(report)}", report.cuts, report.total_cuts),
        *([Line(history)] if report.recent_commits and "spared" not in report.ranked_by else []),
        Line("These savings do not add up. ", Code("--plan N"), " finds the best N together."),
    ]


def _plan(plan: CutPlan, ranked_by: str) -> list[Block]:
    joint = [f"{n} and {n + 1}" for n, step in enumerate(plan.steps, 1) if step.needs_next]
    return [
        Line(f"A plan of {counted(len(plan.steps), 'cut')}, by {ranked_by}.", strong=True),
        _table("What each cut saves on top of those above it", plan.steps),
        *([Line(f"These cuts pay off together: {'; '.join(joint)}.")] if joint else []),
        _totals("All together", plan.effect),
    ]


def _table(title: str, cuts: Sequence[Cut], total: int = 0) -> Table:
    return Table(
        title,
        (
            ">#",
            ">Clean build",
            ">Rebuild time",
            ">Rebuilds",
            ">Bytes parsed",
            ">Pairs",
            ">Units",
            ">To check",
            "Where",
            "Included",
            "Note",
        ),
        [
            (
                str(rank),
                duration(cut.seconds_saved),
                duration(cut.seconds_spared),
                count(cut.rebuilds_spared),
                size(cut.parsed_bytes_saved or cut.bytes_saved),
                count(cut.net_pairs_saved),
                count(cut.units),
                count(cut.total_losers),
                Code(location(cut.includer, *cut.lines)),
                Code(cut.included),
                cut_note(cut),
            )
            for rank, cut in enumerate(cuts, 1)
        ],
        total,
    )


def cut_note(cut: Cut) -> str | None:
    return (
        "its own header: keep it"
        if cut.own_header
        else "it becomes a unit"
        if cut.pairs_of_new_unit
        else None
    )


def _losers(cuts: Sequence[Cut]) -> Table:
    rows: list[tuple[str, ...]] = []
    for rank, cut in enumerate(cuts[:_EXPLAINED], 1):
        named = cut.losers[:_NAMED]
        rows += [(str(rank), count(each.total_headers) or "", Code(each.path)) for each in named]
        if cut.total_losers > len(named):
            rows.append((str(rank), "", f"and {cut.total_losers - len(named):,} more"))
    title = "Files to check: they may need an include of their own after the cut, nearest first"
    return Table(title, (">Cut", ">Headers lost", "File"), rows)


def _totals(title: str, effect: Effect) -> Items:
    clean = f"A clean build: {signed(effect.pairs_delta)} of {counted(effect.pairs_before, 'pair')}"
    if effect.pairs_delta and effect.pairs_before:
        clean += f" ({percent(abs(effect.pairs_delta) / effect.pairs_before)})"
    if (parsed := effect.parsed_bytes_delta or effect.bytes_delta) is not None:
        clean += f", {'+' * (parsed > 0)}{size(parsed)} parsed"
    if (seconds := effect.clean_seconds_delta) is not None:
        clean += f", an estimated {'+' * (seconds > 0)}{duration(seconds)}"
    lines = [Line(f"{clean}, in {counted(effect.units, 'unit')}.")]
    if effect.rebuild:
        lines.append(Line(f"Making the change rebuilds {counted(effect.rebuild.units, 'unit')}."))
    if effect.rebuilds_delta is not None:
        history = f"Over {_window(effect.recent_commits)}: {signed(effect.rebuilds_delta)} rebuilds"
        if effect.seconds_delta is not None:
            history += f", {'+' * (effect.seconds_delta > 0)}{duration(effect.seconds_delta)} of compiling"
        lines.append(Line(f"{history}."))
    return Items(title, lines)


def _shift(shift: HeaderShift) -> tuple[str | None, ...]:
    before, after = shift.units_before, shift.units_after
    return signed(after - before), count(before), count(after), Code(shift.path)
