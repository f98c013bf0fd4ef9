"""What compilers said that they read, whatever the format."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice
from typing import TYPE_CHECKING, TypeAlias

import msgspec

if TYPE_CHECKING:
    import numpy as np

Ids: TypeAlias = "np.typing.NDArray[np.uint32]"


class Record(msgspec.Struct, gc=False):
    """What was read to make one output. Paths are as recorded."""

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
    # From a custom command, whose object may be a temporary file.
    declared: bool = False
    # The names of the C++ module that it compiles the interface of, and of those that it imports.
    provides: str | None = None
    imports: tuple[str, ...] = ()
    # A warning's code, if the unit reads more than this: it includes a file that does not exist yet.
    doubt: str | None = None


class Records:
    """A large build repeats a few thousand names millions of times, so records hold numbers."""

    def __init__(self, description: str = "") -> None:
        self.names: list[str] = []
        # Completes "12 compilations in ...".
        self.description = description
        self.entries: list[Record] = []
        # Some were replaced by later ones, so the folder has seen more than one build.
        self.superseded = False
        self._ids: dict[str, int] = {}

    def ids(self, names: Iterable[str]) -> Ids:
        """The positions of `names` in `self.names`, which gains the new ones.

        A name that a reader put there by itself may be added again. Both spell the same file later.
        """
        import numpy as np

        if not self._ids:
            self._ids = defaultdict(count(len(self.names)).__next__)
        known = len(self._ids)
        ids = np.fromiter(map(self._ids.__getitem__, names), np.uint32)
        self.names += reversed(list(islice(reversed(self._ids), len(self._ids) - known)))
        return ids

    def named(self, ids: Ids) -> list[str]:
        return [self.names[at] for at in ids.tolist()]
