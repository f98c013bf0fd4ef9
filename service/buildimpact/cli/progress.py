"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

import click

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BETWEEN_FRAMES = 0.1
_BAR_WIDTH = 30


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


class StatusLine:
    """For work in stages, whose number is not known in advance."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)

    def show(self, doing: str, done: int, total: int, note: str) -> None:
        """A `total` of 0 is unknown."""
        if (now := time.monotonic()) < self._due:
            return
        counts = f" {done:,} of {total:,}" if total else ""
        if self._on_terminal:
            bar = ("#" * (_BAR_WIDTH * done // max(total, 1))).ljust(_BAR_WIDTH, "-")
            click.echo(f"\r{doing:9}[{bar}]{counts}, {note}\x1b[K", err=True, nl=False)
        else:
            click.echo(f"{doing}{counts}, {note}", err=True)
        self._due = now + (_SECONDS_BETWEEN_FRAMES if self._on_terminal else _SECONDS_BETWEEN_LINES)
