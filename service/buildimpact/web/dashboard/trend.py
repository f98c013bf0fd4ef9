"""What a line of commits says: how the build's weight moved, at which commits, and what each rebuilt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from buildimpact.render.numbers import counted, duration, signed, size
from buildimpact.schemas.history import CommitRow
from buildimpact.web.dashboard.charts.axes import BYTES, COUNTS, SECONDS, Scale
from buildimpact.web.dashboard.charts.timeline import Sample, Timeline, bar_chart, line_chart, moment

MOST_JUMPS = 5
# A smaller change in pairs is no jump.
_JUMP_SHARE = 0.01
_SUBJECT_LETTERS = 64


@dataclass(frozen=True)
class Weight:
    """One way to weigh a clean build."""

    label: str
    meaning: str
    of: Callable[[CommitRow], float | None]
    scale: Scale
    written: Callable[[float], str | None]


WEIGHTS: Mapping[str, Weight] = {
    "pairs": Weight(
        "Pairs",
        "Pairs in a clean build: the project files that each unit reads, summed over all units.",
        lambda row: row.total_pairs,
        COUNTS,
        lambda value: counted(value, "pair"),
    ),
    "per-unit": Weight(
        "Per unit",
        "The project files that an average unit reads. More code alone does not raise it.",
        lambda row: row.total_pairs / row.total_units if row.total_units else None,
        Scale(COUNTS.label, smallest_step=0.1),
        lambda value: f"{value:,.1f} files a unit",
    ),
    "bytes": Weight(
        "Bytes", "The project's bytes that a clean build parses.", lambda row: row.total_bytes, BYTES, size
    ),
    "seconds": Weight(
        "Time", "The compile time of a clean build.", lambda row: row.total_seconds, SECONDS, duration
    ),
}


@dataclass(frozen=True)
class Trend:
    newest: CommitRow
    # The oldest commit that can be compared with the newest, and how many commits lead from it to that.
    oldest: CommitRow | None
    steps: int
    commits: int
    # The largest first.
    jumps: Sequence[CommitRow]
    worst: CommitRow | None
    # Whether any commit has a base to be compared with.
    compared: bool
    weights: Sequence[str]
    weight: Timeline | None
    rebuilds: Timeline | None
    rebuilds_timed: bool


def summarize(rows: Sequence[CommitRow], weight: Weight) -> Trend:
    """`rows` come newest first."""
    newest = rows[0]
    # Growth is measured from the first commit that has code. Bringing that code is no jump.
    alike = [n for n, row in enumerate(rows) if _is_like(row, newest) and row.total_pairs]
    steps = alike[-1] if alike and newest.complete else 0
    moved = [row for row in rows if row.pairs_delta and row.pairs_delta != row.total_pairs]
    moved.sort(key=lambda row: -abs(row.pairs_delta or 0))
    jumps = [row for row in moved if abs(row.pairs_delta or 0) >= _JUMP_SHARE * row.total_pairs][:MOST_JUMPS]
    timed = all(row.rebuild_seconds is not None for row in rows if row.rebuild_units is not None)
    return Trend(
        newest=newest,
        oldest=rows[steps] if steps else None,
        steps=steps,
        commits=len(rows),
        jumps=jumps,
        worst=next((row for row in moved if (row.pairs_delta or 0) > 0), None),
        compared=any(row.pairs_delta is not None for row in rows),
        weights=[name for name, each in WEIGHTS.items() if any(each.of(row) is not None for row in rows)],
        weight=_weight_chart(rows, weight, jumps),
        rebuilds=_rebuild_chart(rows, timed),
        rebuilds_timed=timed,
    )


def _is_like(row: CommitRow, newest: CommitRow) -> bool:
    """A part of the build, or another way of counting, would look like a saving or a regression."""
    return row.complete and (row.basis, row.scan_method) == (newest.basis, newest.scan_method)


def caption(figure: str, row: CommitRow) -> str:
    """A point's tooltip."""
    subject = row.subject or ""
    if len(subject) > _SUBJECT_LETTERS:
        subject = f"{subject[: _SUBJECT_LETTERS - 1]}…"
    return f"{figure}\n{subject}\n{row.commit[:8]}, {moment(row).day} {moment(row):%b %Y}"


def _weight_chart(rows: Sequence[CommitRow], weight: Weight, jumps: Sequence[CommitRow]) -> Timeline | None:
    marks = {row.commit: mark for mark, row in enumerate(jumps, 1)}
    samples = [
        Sample(
            row,
            weight.of(row) if _is_like(row, rows[0]) else None,
            abs(delta),
            marks.get(row.commit),
            delta > 0,
        )
        for row in reversed(rows)
        for delta in [row.pairs_delta or 0]
    ]

    def describe(sample: Sample) -> str:
        delta = sample.commit.pairs_delta
        change = f" ({signed(delta)} pairs)" if delta else ""
        return caption(f"{weight.written(sample.value or 0)}{change}", sample.commit)

    return line_chart(samples, weight.scale, describe)


def _rebuild_chart(rows: Sequence[CommitRow], timed: bool) -> Timeline | None:
    samples = [
        Sample(row, cost, cost or 0)
        for row in reversed(rows)
        for cost in [row.rebuild_seconds if timed else row.rebuild_units]
    ]

    def describe(sample: Sample) -> str:
        row = sample.commit
        time = f", {duration(row.rebuild_seconds)}" if row.rebuild_seconds else ""
        units = f"{'' if row.complete else 'at least '}{row.rebuild_units:,}"
        return caption(f"Rebuilds {units} of {counted(row.total_units, 'unit')}{time}", row)

    return bar_chart(samples, SECONDS if timed else COUNTS, describe)
