"""The seconds that it takes to parse a byte of header, fitted to a build's own timings.

A unit's time is taken to be `rate * (start + headers + factor * own source)`. The source's functions are
instantiated, optimised and assembled, and a header's mostly are not, so the factor is far above 1. Both
numbers are fitted for each language with medians, which a few odd units do not move.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Starting the compiler and the assembler takes as long as parsing this many bytes. C is quicker to parse.
_START_C, _START_CPP = 200_000, 50_000
# The factor of an unoptimised build, and those that are tried.
_USUAL_FACTOR = 15
_FACTORS = _USUAL_FACTOR * np.geomspace(1, 256, 17)
# A factor e times the usual one must fit better by this much, summed over the logarithms of all times.
_DOUBT = 1


def header_rates(
    seconds: Floats, headers: Floats, own: Floats, in_c: NDArray[np.bool_], header_share: float | None
) -> Floats:
    """By unit. `headers` and `own` are the weights of its headers and of its own source.

    Traces measure `header_share`, the headers' part of all compile time, and then nothing needs fitting.
    """
    rates = np.zeros(len(seconds))
    if header_share and headers.any():
        rates[:] = header_share * seconds.sum() / headers.sum()
    else:
        for language, start in ((in_c, _START_C), (~in_c, _START_CPP)):
            if (timed := language & (seconds > 0)).any():
                rates[language] = _fitted_rate(seconds[timed], start + headers[timed], own[timed])
    # A unit's headers cannot take longer than the unit did.
    return np.minimum(rates, seconds / np.maximum(headers, 1))


def _fitted_rate(seconds: Floats, headers: Floats, own: Floats) -> float:
    # A row for each factor, and a column for each unit.
    rates = np.log(seconds / (headers + np.outer(_FACTORS, own)))
    medians = np.median(rates, axis=1)
    misfit = np.abs(rates - medians[:, None]).sum(axis=1) + _DOUBT * np.log(_FACTORS / _USUAL_FACTOR)
    return float(np.exp(medians[misfit.argmin()]))
