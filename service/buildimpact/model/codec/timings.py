"""Seconds by unit key as bytes, beside a list of keys that is kept elsewhere."""

import math
from collections.abc import Mapping, Sequence

import msgspec

from buildimpact.model.codec.framing import DamagedError

_DECODER = msgspec.msgpack.Decoder(list[int | float | None])
# The most that MessagePack spends on a number or on a list's length.
_ITEM_BYTES = 9


def pack_seconds(keys: Sequence[str], seconds: Mapping[str, float]) -> bytes:
    """A MessagePack list with, for each key, whole milliseconds where that is exact, else seconds, or nil."""
    return msgspec.msgpack.encode([_shortest(seconds[key]) if key in seconds else None for key in keys])


def unpack_seconds(keys: Sequence[str], data: bytes) -> dict[str, float]:
    if len(data) > _ITEM_BYTES * (len(keys) + 1):
        raise DamagedError("it has more timings than keys")
    return {
        key: value / 1000 if isinstance(value, int) else value
        for key, value in zip(keys, _DECODER.decode(data), strict=True)
        if value is not None
    }


def _shortest(seconds: float) -> int | float:
    if math.fabs(seconds) < 1e12 and (milliseconds := round(seconds * 1000)) / 1000 == seconds:
        return milliseconds
    return float(seconds)
