"""Why units read a header, for people."""

from buildimpact.render.document import Block, Code, Items, Line, Table
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import count, counted, duration, location, percent, size
from buildimpact.render.report import warning_items
from buildimpact.schemas.explanation import Chain, HeaderReport, Includer, UnitRow
from buildimpact.schemas.report import Include

_CHAIN_TITLES = {
    "direct": "Shortest chain, in {}",
    "implied": "Chain that the maps imply, in {} (a step may stand for several includes)",
    "forced": "Shortest chain, in {} (it starts at a forced, precompiled or computed include)",
}


def render_header(report: HeaderReport, form: Format) -> str:
    """The CSV holds the includers or, where the input has none, the units."""

    def document() -> list[Block]:
        return [
            Line(Code(report.system_name or report.path), strong=True),
            Items("Two costs", [_edit_cost(report), _include_cost(report)]),
            *([_chain(report.chain, report.path)] if report.chain else []),
            _includers(report),
            _units(report),
            *([warning_items(report.warnings)] if form == "markdown" else []),
        ]

    def table() -> str:
        if report.includers is None:
            return as_csv(UnitRow, report.units)
        return as_csv(Includer, report.includers)

    return render(form, report, document, table)


def include_line(include: Include, verb: str = "includes", *, every_line: bool = False) -> Line:
    lines = include.lines if every_line else (include.line,)
    return Line(Code(location(include.includer, *lines)), f" {verb} ", Code(include.included))


def _edit_cost(report: HeaderReport) -> Line:
    cost = report.edit_cost
    time = ""
    if cost.compile_seconds is not None:
        time = f": {duration(cost.compile_seconds)} of compiling, {duration(cost.wall_seconds)} in parallel"
    total = counted(report.total_units, "unit")
    return Line(f"Editing it rebuilds {cost.units:,} of {total} ({percent(cost.share)}){time}.")


def _include_cost(report: HeaderReport) -> Line:
    cost = report.include_cost
    if cost is None:
        return Line("What including it adds to a clean build is unknown: the input has no direct includes.")
    parts = [counted(cost.pairs, "pair")]
    if cost.size_bytes is not None:
        parts.append(f"{size(cost.parsed_bytes or cost.size_bytes)} parsed")
    if cost.compile_seconds is not None:
        parts.append(f"an estimated {duration(cost.compile_seconds)}")
    return Line(f"Including it, with all that only it brings, adds to every clean build: {', '.join(parts)}.")


def _chain(chain: Chain, path: str) -> Block:
    if chain.kind == "unknown":
        return Line("No chain is known. Run this in the project's git checkout to add its #include lines.")
    if chain.steps:
        verb = "reaches" if chain.kind == "implied" else "includes"
        return Items(
            _CHAIN_TITLES[chain.kind].format(chain.unit), [include_line(s, verb) for s in chain.steps]
        )
    if chain.kind == "forced":
        how = " with no known #include line: it is forced, precompiled or named by a macro."
        return Line(Code(chain.unit), " reads ", Code(path), how)
    return Line("It is the source of ", Code(chain.unit), ".")


def _includers(report: HeaderReport) -> Table:
    implied = report.chain is not None and report.chain.kind == "implied"
    return Table(
        f"{'Implied' if implied else 'Direct'} includers, by how many units get the header through them",
        (">Units", ">By no other way", "Includer"),
        [
            (count(row.units), count(row.only_units), Code(location(row.path, row.line)))
            for row in report.includers or ()
        ],
        report.total_includers or 0,
    )


def _units(report: HeaderReport) -> Table:
    return Table(
        "Units that read it",
        (">Compile time", "Source", "Unit"),
        [
            (
                duration(row.compile_seconds),
                Code(row.source),
                None if row.key == row.source else Code(row.key),
            )
            for row in report.units
        ],
        report.edit_cost.units,
    )
