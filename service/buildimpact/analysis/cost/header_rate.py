"""The seconds that a byte of header takes to parse, fitted to a build's own timings."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_OWN_FACTOR = 15
_START_BYTES = 50_000


def header_rates(seconds: Floats, headers: Floats, own: Floats, in_c: NDArray[np.bool_]) -> Floats:
    """By unit. `headers` and `own` are the weights of its headers and of its own source."""
    alone = seconds / (headers + _OWN_FACTOR * own + _START_BYTES)
    rates = np.zeros(len(seconds))
    for language in (in_c, ~in_c):
        if language.any():
            rates[language] = np.median(alone[language])
    # A unit's headers cannot take longer than the unit did.
    return np.minimum(rates, seconds / np.maximum(headers, 1))
