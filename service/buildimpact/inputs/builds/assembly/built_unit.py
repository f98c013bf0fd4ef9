"""One compilation of a build, joined to its record."""

from collections.abc import Iterable
from itertools import compress

import msgspec
import numpy as np

from buildimpact.inputs.builds.records import Ids, Record, Records
from buildimpact.toolchain.command_line import Flags

_NO_IDS: Ids = np.empty(0, np.uint32)


class BuiltUnit(msgspec.Struct, gc=False):
    """Paths are absolute. Without a record, the unit is in the build graph but was never compiled."""

    source: str
    output: str | None
    directory: str
    flags: Flags | None
    record: Record | None

    @property
    def inputs(self) -> Ids:
        return self.record.inputs if self.record else _NO_IDS


def names_read(records: Records, units: Iterable[BuiltUnit]) -> list[str]:
    """The names that some unit reads. `Records.names` also holds those of units that are gone."""
    read = np.zeros(len(records.names), bool)
    for unit in units:
        read[unit.inputs] = True
    return list(compress(records.names, read.tolist()))
