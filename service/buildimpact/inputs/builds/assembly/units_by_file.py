"""Turn each unit's files into each file's units."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pyroaring import FrozenBitMap

from buildimpact.inputs.builds.records import Ids

# Sorting this many units at a time bounds the scratch memory, and mostly lets a pair fit 32 bits.
_BATCH_BITS = 12


def units_by_id(inputs: Sequence[Ids], total_ids: int) -> dict[int, FrozenBitMap]:
    """For each id that occurs, the positions in `inputs` that hold it."""
    pair_type: Any = np.uint32 if total_ids < 1 << (32 - _BATCH_BITS) else np.uint64
    pieces: dict[int, array[int]] = defaultdict(lambda: array("I"))
    for first in range(0, len(inputs), 1 << _BATCH_BITS):
        batch = inputs[first : first + (1 << _BATCH_BITS)]
        pairs = np.concatenate(batch, dtype=pair_type)
        pairs <<= _BATCH_BITS
        pairs |= np.repeat(np.arange(len(batch), dtype=np.uint16), [len(each) for each in batch])
        pairs.sort()
        bounds = np.searchsorted(pairs, np.arange(total_ids + 1, dtype=pair_type) << _BATCH_BITS)
        pairs &= (1 << _BATCH_BITS) - 1
        pairs += first
        positions = pairs.astype(np.uint32, copy=False).data.cast("B") if len(pairs) else b""
        ids = np.flatnonzero(np.diff(bounds))
        for at, start, stop in zip(
            ids.tolist(), (bounds[ids] * 4).tolist(), (bounds[ids + 1] * 4).tolist(), strict=True
        ):
            pieces[at].frombytes(positions[start:stop])
    return {at: FrozenBitMap(pieces.pop(at)) for at in sorted(pieces)}
