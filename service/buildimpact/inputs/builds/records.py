"""What compilers said that they read, whatever the format."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import msgspec
import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint32]
NO_IDS: Ids = np.empty(0, np.uint32)


class Record(msgspec.Struct, gc=False):
    """One step's inputs. Paths are as recorded."""

    output: str | None
    # Positions in `Records.names`.
    inputs: Ids
    source: str | None = None
    # Where relative inputs start, and where a relative output does. None: the build folder.
    directory: str | None = None
    output_directory: str | None = None
    # The member that it came from, if that holds no other record.
    origin: str | None = None
    # When the output was written, in nanoseconds, as Ninja saw it.
    built_at: int = 0
    command: str | list[str] | None = None
    # The precompiled header that MSVC read.
    pch: str | None = None
    # From CMake's list for a whole target, whose paths start at the top folder wherever the compiler ran.
    merged: bool = False


class Records:
    """A large build repeats a few thousand names millions of times, so records hold numbers."""

    def __init__(self, names: list[str] | None = None) -> None:
        self.names = names or []
        self.steps: list[Record] = []
        # Some were replaced by later ones, so the folder has seen more than one build.
        self.superseded = False
        self._ids: dict[str, int] = defaultdict(count(len(self.names)).__next__)
        self._named = 0

    def ids(self, names: Iterable[str]) -> Ids:
        """Number `names`. One name may end up with two numbers; spelling them joins those."""
        ids = np.fromiter(map(self._ids.__getitem__, names), np.uint32)
        if fresh := len(self._ids) - self._named:
            newest = reversed(self._ids)
            self.names += reversed([next(newest) for _ in range(fresh)])
            self._named += fresh
        return ids
