"""The result of `fix`, for a terminal and for a pull request's description."""

from buildimpact.render.document import Block, Code, Items, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, location, size
from buildimpact.render.report import warning_items
from buildimpact.schemas.fix import Fix, FixKind, FixReport, Rejection

_VERBS: dict[FixKind, str] = {
    "remove": "removed",
    "move": "moved",
    "declare": "declared forward",
    "replace": "replaced",
}
_STOPS = {"time_limit": "The time limit ended the run", "interrupted": "The run was interrupted"}


def render_fix(report: FixReport, form: Format, limit: int) -> str:
    """`limit` shortens only what people read. JSON and CSV list every edit."""

    def document() -> list[Block]:
        blocks: list[Block] = (
            _patch(report, limit)
            if report.fixes
            else [Line("No edit was proved to save anything.", strong=True)]
        )
        if report.stopped != "finished":
            blocks.append(Line(f"{_STOPS[report.stopped]}. A longer one may save more."))
        rejected = report.rejected[: min(limit, 10) if limit else None]
        title = f"The costliest includes that stay ({len(rejected):,} of {report.total_rejected:,})"
        blocks.append(Items(title, [_rejection(each, form) for each in rejected]))
        return [*blocks, warning_items(report.warnings)] if form == "markdown" else blocks

    return render(form, report, document, lambda: as_csv(Fix, report.fixes))


def _patch(report: FixReport, limit: int) -> list[Block]:
    before, after = report.before, report.after
    share = 1 - (after.parsed_bytes or 0) / (before.parsed_bytes or 1)
    headline = (
        f"A clean build parses {f'{share:.1%}' if share >= 0.001 else 'under 0.1%'} less after "
        f"{counted(len(report.fixes), 'edit')} in {counted(report.files_edited, 'file')}."
    )
    fixes = sorted(report.fixes, key=lambda each: -each.bytes_saved)
    unproved = [Line(Code(path)) for path in report.not_proved[: limit or None]]
    if rest := len(report.not_proved) - len(unproved):
        unproved.append(Line(f"and {rest:,} more"))
    return [
        Line(headline, strong=True),
        Table(
            "Totals",
            ("Clean build", ">Bytes parsed", ">Pairs"),
            [
                (name, size(e.parsed_bytes), count(e.pairs))
                for name, e in (("Before", before), ("After", after))
            ],
        ),
        Line(
            f"The edits reach {report.units_proved:,} of {counted(report.total_units, 'unit')}. "
            "Each of those compiles to the same code and data as before, apart from line numbers, "
            "and has no new warning."
        ),
        Table(
            "Edits",
            (">Bytes saved", ">Pairs saved", ">Units", "Where", "Included", "Edit"),
            [_row(each) for each in fixes[: limit or None]],
            len(fixes),
        ),
        Items("Not proved: these files read an edited file, but none of the builds compiles them", unproved),
    ]


def _row(fix: Fix) -> tuple[str | None, ...]:
    edit = _VERBS[fix.kind]
    if fix.also_removed:
        edit += f", as in {counted(len(fix.also_removed), 'other file')}"
    if fix.added:
        edit += f"; adds {counted(len(fix.added), 'line')}"
    place = Code(location(fix.includer, fix.line))
    return size(fix.bytes_saved), count(fix.pairs_saved), count(fix.units), place, Code(fix.included), edit


def _rejection(row: Rejection, form: Format) -> Line:
    # A reason sets names between backticks.
    parts = row.reason.split("`") if form == "markdown" else [row.reason]
    reason = (Code(part) if at % 2 else part for at, part in enumerate(parts))
    place = Code(location(row.includer, row.line))
    return Line(place, " includes ", Code(row.included), f" ({size(row.most_bytes_saved)}): ", *reason)
