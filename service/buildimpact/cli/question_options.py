"""What `why`, `cuts` and `what-if` share: typed paths, timings and the window of history."""

from collections.abc import Sequence

import click

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.path_matching import find_file
from buildimpact.analysis.rebuild.hotspots import RECENT_COMMITS
from buildimpact.inputs.pipeline import Opened, from_root
from buildimpact.workflows.local import recent_edits

# The largest count that git takes.
_ALL_COMMITS = 2**31 - 1

window_flag = click.option(
    "--max-commits",
    type=click.IntRange(0, _ALL_COMMITS),
    default=RECENT_COMMITS,
    show_default=True,
    metavar="N",
    help="The recent commits to count rebuilds over; 0 for all.",
)


def file_named(opened: Opened, typed: str) -> str:
    return find_file(opened.snapshot, from_root(typed.strip(), opened.tree))


def seconds_of(opened: Opened) -> Sequence[float] | None:
    prices = price_units(opened.snapshot)
    return prices.seconds if prices else None


def window_of(opened: Opened, max_commits: int) -> list[frozenset[str]] | None:
    return recent_edits(opened, max_commits or _ALL_COMMITS)
