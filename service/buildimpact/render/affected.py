"""What a change affects: for people, and for the programs of a pipeline."""

import re
from collections.abc import Sequence

from msgspec import Struct

from buildimpact.errors import InputError
from buildimpact.render.document import Block, Code, Document, Items, Line
from buildimpact.render.formats import Format, as_csv, render
from buildimpact.render.numbers import counted
from buildimpact.schemas.affected import Affected, ListKind

# CTest compiles a pattern into at most 32,767 bytes: one for each character, and 13 more for each name.
_PATTERN_BYTES, _BYTES_A_NAME = 32_000, 13
_SPECIAL_TO_CTEST = re.compile(r"[\\^$.|?*+()\[\]]")
_NO_TEST = "^$"


class _Row(Struct):
    kind: str
    name: str


def render_affected(answer: Affected, form: Format, limit: int) -> str:
    """`limit` shortens only what people read. Programs always get whole lists."""
    lists = {"source": answer.sources, "unit": answer.units, "target": answer.targets, "test": answer.tests}
    rows = (_Row(kind, name) for kind, names in lists.items() for name in names or ())
    return render(form, answer, lambda: _document(answer, limit), lambda: as_csv(_Row, rows))


def summary(answer: Affected) -> str:
    totals = answer.totals
    parts = [
        f"{len(names):,} of {counted(total, noun)}"
        for names, total, noun in (
            (answer.units, totals.units, "unit"),
            (answer.targets, totals.targets, "target"),
            (answer.tests, totals.tests, "test"),
        )
        if names is not None and total is not None
    ]
    start = "Everything counts as affected" if answer.everything else "The change affects"
    return f"{start}{':' * answer.everything} {', '.join(parts)}."


def _document(answer: Affected, limit: int) -> Document:
    blocks: list[Block] = [Line(summary(answer), strong=True)]
    blocks.append(Items("Why", [Line(reason.message) for reason in answer.reasons]))
    for title, names in (("Sources", answer.sources), ("Targets", answer.targets), ("Tests", answer.tests)):
        if names is None:
            blocks.append(Line(f"{title} are not known from this input."))
            continue
        shown = names[: limit or None]
        caption = title if shown == names else f"{title} ({len(shown):,} of {len(names):,})"
        blocks.append(Items(caption, [Line(Code(name)) for name in shown]))
    return blocks


def names_of(answer: Affected, kind: ListKind) -> Sequence[str]:
    """Refuses a list that is not known, since printing nothing would say that nothing is affected."""
    names: Sequence[str] | None = getattr(answer, kind.replace("-", "_"))
    if names is not None:
        return names
    if kind == "tests" and answer.unaffected_tests is not None:
        raise InputError(
            "the tests cannot be listed, since some are named only when their program runs",
            hint="Build first, or skip the unaffected tests with --ctest-exclude.",
        )
    raise InputError(
        f"the input declares no {'tests' if kind == 'tests' else 'targets'}",
        hint="Give a whole build folder that CMake or Meson has configured"
        + (", with its tests enabled." if kind == "tests" else "."),
    )


def as_lines(names: Sequence[str], *, null: bool = False) -> str:
    if not null and (broken := next((name for name in names if "\n" in name or "\r" in name), None)):
        raise InputError(f"the name {broken!r} holds a line end", hint="Pass --null, or use --format json.")
    return "".join(name + ("\0" if null else "\n") for name in names)


def ctest_exclusion(answer: Affected) -> tuple[str, int]:
    """A pattern for `ctest -E` that fits only unaffected tests, and how many of them it had no room for."""
    names = answer.unaffected_tests or ()
    # An unbuilt program's stand-in would fail if it were run, so those have room first.
    ordered = sorted(names, key=lambda name: "_NOT_BUILT" not in name)
    patterns, size = [], 0
    for name in ordered:
        pattern = "^" + _SPECIAL_TO_CTEST.sub(r"\\\g<0>", name) + "$"
        # An escaped character ends a run of plain ones, and each run has a header.
        size += len(pattern.encode()) + _BYTES_A_NAME + 8 * pattern.count("\\")
        if size > _PATTERN_BYTES:
            break
        patterns.append(pattern)
    return "|".join(patterns) or _NO_TEST, len(names) - len(patterns)
