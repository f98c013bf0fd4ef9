"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 5


def with_progress(items: Iterable[Item], total: int, doing: str, noun: str = "commits") -> Iterator[Item]:
    if sys.stderr.isatty():
        with click.progressbar(items, total, doing, show_pos=True, file=sys.stderr) as bar:
            yield from bar
        return
    due = 0.0
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > due or done == total:
            click.echo(f"{doing}: {done:,} of {total:,} {noun}", err=True)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
