"""What a pair weighs, in bytes and in estimated seconds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pyroaring import FrozenBitMap

from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot

Floats = NDArray[np.float64]


def positions(units: FrozenBitMap) -> NDArray[np.intp]:
    """A set of units as an ascending index array."""
    return np.asarray(units.to_array(), dtype=np.intp)


def parse_weight(snapshot: Snapshot, path: str) -> int:
    """A file's bytes or, in a snapshot without sizes, 1 for each project file."""
    return snapshot.size_bytes.get(path, 0) if snapshot.size_bytes else int(not is_system(path))


def seconds_per_weight(snapshot: Snapshot, seconds: Sequence[float], among: FrozenBitMap) -> Floats:
    """By position, for the units `among`: the unit's seconds spread evenly over all that it reads.

    An estimate: templates cost more than comments, and system headers take time that is charged here
    to the project's files.
    """
    totals = np.zeros(len(snapshot.units))
    for path, units in snapshot.units_by_file.items():
        if units.intersect(among):
            totals[positions(units & among)] += parse_weight(snapshot, path)
    rates: Floats = np.divide(seconds, totals, out=np.zeros_like(totals), where=totals > 0)
    return rates
