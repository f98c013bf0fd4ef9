"""What a line of commits says: how the build's weight moved, at which commits, and what each rebuilt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from buildimpact.render.numbers import counted, duration, size
from buildimpact.schemas.history import CommitRow
from buildimpact.web.dashboard.charts.axes import BYTES, COUNTS, SECONDS, Scale
from buildimpact.web.dashboard.charts.timeline import Sample, Timeline, bar_chart, line_chart, moment

MOST_JUMPS = 5
# A smaller change is no jump, and no reason for a change in time.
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
    # A commit's own part in it, where the machine that built has no say in that.
    added_by: Callable[[CommitRow], int | None] = lambda _row: None

    def change(self, row: CommitRow) -> str:
        added = self.added_by(row) or 0
        return f"{'+' if added > 0 else '-'}{self.written(abs(added))}"


# The first that a commit has is the most telling.
WEIGHTS: Mapping[str, Weight] = {
    "seconds": Weight(
        "Time", "The compile time of a clean build.", lambda row: row.total_seconds, SECONDS, duration
    ),
    "parsed": Weight(
        "Parsing",
        "The bytes that a clean build parses, with system headers.",
        lambda row: row.parsed_bytes,
        BYTES,
        size,
        lambda row: row.parsed_bytes_delta,
    ),
    "pairs": Weight(
        "Pairs",
        "Pairs in a clean build: the project files that each unit reads, summed over all units.",
        lambda row: row.total_pairs,
        COUNTS,
        lambda value: counted(value, "pair"),
        lambda row: row.pairs_delta,
    ),
    "per-unit": Weight(
        "Per unit",
        "The project files that an average unit reads. More code alone does not raise it.",
        lambda row: row.total_pairs / row.total_units if row.total_units else None,
        Scale(COUNTS.label, smallest_step=0.1),
        lambda value: f"{value:,.1f} files a unit",
    ),
    "bytes": Weight(
        "Own bytes",
        "The project's own bytes that a clean build parses.",
        lambda row: row.total_bytes,
        BYTES,
        size,
    ),
}


@dataclass(frozen=True)
class Growth:
    """One weight, from the oldest commit that can be compared with the newest."""

    weight: str
    oldest: CommitRow
    steps: int
    before: float
    now: float

    @property
    def share(self) -> float:
        return self.now / self.before - 1


@dataclass(frozen=True)
class Trend:
    newest: CommitRow
    commits: int
    # By the most telling weight that two commits have, and over the same commits by `jump_weight`.
    growth: Growth | None
    work_growth: Growth | None
    # What jumps are measured in. It is never time, which differs between two builds of one commit.
    jump_weight: Weight
    # The largest first.
    jumps: Sequence[CommitRow]
    worst: CommitRow | None
    # Whether any commit has a base to be compared with.
    compared: bool
    weights: Sequence[str]
    drawn: str
    weight: Timeline | None
    rebuilds: Timeline | None
    rebuilds_timed: bool

    @property
    def time_alone_moved(self) -> bool:
        """Whether the time changed much, though the compiler has about as much to read."""
        time, work = self.growth, self.work_growth
        if not (time and work and time.weight == "seconds"):
            return False
        return abs(work.share) < _JUMP_SHARE and abs(time.share) >= _JUMP_SHARE


def summarize(rows: Sequence[CommitRow], drawn: str | None) -> Trend:
    """`rows` come newest first. `drawn` names the weight to draw, if not the most telling."""
    newest = rows[0]
    growth = next(filter(None, (_growth(rows, name) for name in WEIGHTS)), None)
    by = "parsed" if any(row.parsed_bytes_delta is not None for row in rows) else "pairs"
    weight = WEIGHTS[by]
    # Bringing the first code is no jump.
    moved = [row for row in rows if weight.added_by(row) not in (None, 0, weight.of(row))]
    moved.sort(key=lambda row: -abs(weight.added_by(row) or 0))
    jumps = [row for row in moved if abs(weight.added_by(row) or 0) >= _JUMP_SHARE * (weight.of(row) or 0)]
    timed = all(row.rebuild_seconds is not None for row in rows if row.rebuild_units is not None)
    known = [name for name, each in WEIGHTS.items() if any(each.of(row) is not None for row in rows)]
    drawn = drawn or (growth.weight if growth else known[0])
    return Trend(
        newest=newest,
        commits=len(rows),
        growth=growth,
        work_growth=_growth(rows[: growth.steps + 1], by) if growth else None,
        jump_weight=weight,
        jumps=jumps[:MOST_JUMPS],
        worst=next((row for row in moved if (weight.added_by(row) or 0) > 0), None),
        compared=any(row.pairs_delta is not None for row in rows),
        weights=known,
        drawn=drawn,
        weight=_weight_chart(rows, WEIGHTS[drawn], weight, jumps[:MOST_JUMPS]),
        rebuilds=_rebuild_chart(rows, timed),
        rebuilds_timed=timed,
    )


def _growth(rows: Sequence[CommitRow], name: str) -> Growth | None:
    """It is measured from the first commit that has code."""
    weigh, newest = WEIGHTS[name].of, rows[0]
    known = [
        (steps, value) for steps, row in enumerate(rows) if is_like(row, newest) and (value := weigh(row))
    ]
    if len(known) < 2 or known[0][0] != 0:
        return None
    steps, before = known[-1]
    return Growth(name, rows[steps], steps, before, known[0][1])


def is_like(row: CommitRow, newest: CommitRow) -> bool:
    """A part of the build, or another way of counting, would look like a saving or a regression."""
    return row.complete and (row.basis, row.scan_method) == (newest.basis, newest.scan_method)


def caption(figure: str, row: CommitRow) -> str:
    """A point's tooltip."""
    subject = row.subject or ""
    if len(subject) > _SUBJECT_LETTERS:
        subject = f"{subject[: _SUBJECT_LETTERS - 1]}…"
    return f"{figure}\n{subject}\n{row.commit[:8]}, {moment(row).day} {moment(row):%b %Y}"


def _weight_chart(
    rows: Sequence[CommitRow], weight: Weight, jump_weight: Weight, jumps: Sequence[CommitRow]
) -> Timeline | None:
    marks = {row.commit: mark for mark, row in enumerate(jumps, 1)}
    samples = [
        Sample(
            row,
            weight.of(row) if is_like(row, rows[0]) else None,
            abs(delta),
            marks.get(row.commit),
            delta > 0,
        )
        for row in reversed(rows)
        for delta in [jump_weight.added_by(row) or 0]
    ]

    def describe(sample: Sample) -> str:
        change = f" ({jump_weight.change(sample.commit)})" if jump_weight.added_by(sample.commit) else ""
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
