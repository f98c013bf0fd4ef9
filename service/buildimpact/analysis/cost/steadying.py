"""Tell a busy machine from a slower build, and take the machine's part out of the timings.

Load slows all the units of one build by about the same factor, while they read the same as before. So the
units that were compiled together are compared with the same units in each recent build, by their seconds
for each byte that they read. The quietest of those builds gives the factor. What a unit lost or gained
against the others stays in its time.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import takewhile
from statistics import quantiles
from typing import NamedTuple

from buildimpact.model.snapshot import Snapshot

RECENT_BUILDS = 8

# Less is the usual difference between two builds. More is a cache's doing, and no matter of load.
_LEAST_FACTOR, _MOST_FACTOR = 1.3, 6
# Fewer units may well have become slower themselves.
_FEWEST_UNITS = 3
# The upper quartile of the units' ratios, over the lower. Cache hits take the same time whatever the unit.
_MOST_SPREAD = 2
# A unit that reads this many times more, or less, than it did says nothing of the machine.
_MOST_GROWTH = 2
_CACHE_HIT_SECONDS = 0.03


class EarlierBuild(NamedTuple):
    seconds: Mapping[str, float]
    # Loading takes time, so it is done only for a build that was quicker. None if it cannot be compared.
    load: Callable[[], Snapshot | None]


def load_factors(snapshot: Snapshot, earlier: Sequence[EarlierBuild]) -> dict[str, float]:
    """By unit key, how many times slower the machine was than in the quietest of `earlier`, nearest first."""
    together: dict[int, list[str]] = defaultdict(list)
    for key in snapshot.positions.keys() & snapshot.seconds.keys() if earlier else ():
        # An incremental build leaves the other units' times as they were, so equal times date a unit.
        together[_age(key, snapshot.seconds[key], earlier)].append(key)

    @cache
    def work(build: int | None) -> Mapping[str, float]:
        return _work(snapshot) if build is None else _comparable_work(earlier[build].load(), snapshot)

    def factor(keys: Sequence[str], builds: Sequence[int]) -> float:
        ratios = {build: _time_ratios(keys, snapshot.seconds, earlier[build].seconds) for build in builds}
        apparent = {build: _common_factor(list(each.values())) for build, each in ratios.items()}
        for build in sorted(
            (each for each in builds if apparent[each] > 1), key=lambda each: -apparent[each]
        ):
            growth = {
                key: work(None)[key] / work(build)[key] for key in ratios[build] if work(build).get(key)
            }
            alike = [key for key, each in growth.items() if 1 / _MOST_GROWTH < each < _MOST_GROWTH]
            if (found := _common_factor([ratios[build][key] / growth[key] for key in alike])) > 1:
                return found
        return 1

    factors = {}
    for age, keys in together.items():
        if (found := factor(keys, range(age, len(earlier)))) > 1:
            factors.update(dict.fromkeys(keys, found))
    return factors


def _age(key: str, seconds: float, earlier: Sequence[EarlierBuild]) -> int:
    return len(list(takewhile(lambda build: build.seconds.get(key) == seconds, earlier)))


def _time_ratios(
    keys: Sequence[str], now: Mapping[str, float], then: Mapping[str, float]
) -> dict[str, float]:
    return {key: now[key] / then[key] for key in keys if then.get(key, 0) > _CACHE_HIT_SECONDS}


def _common_factor(ratios: Sequence[float]) -> float:
    """The factor that most of the ratios share, or 1 if there is none that load would explain."""
    if len(ratios) < _FEWEST_UNITS:
        return 1
    low, median, high = quantiles(ratios, method="inclusive")
    is_shared = low > 1 and high <= _MOST_SPREAD * low
    return median if is_shared and _LEAST_FACTOR <= median <= _MOST_FACTOR else 1


def _comparable_work(then: Snapshot | None, now: Snapshot) -> dict[str, float]:
    """Only of the units whose command is the same, since optimising, say, really is slower."""
    if then is None or (then.system_cost, bool(then.size_bytes)) != (now.system_cost, bool(now.size_bytes)):
        return {}
    hashes = then.command_hashes
    return {key: each for key, each in _work(then).items() if hashes.get(key) == now.command_hashes.get(key)}


def _work(snapshot: Snapshot) -> dict[str, float]:
    """By unit key, the bytes that it reads or, without sizes, the files."""
    import numpy

    totals = numpy.zeros(len(snapshot.units))
    for path, units in snapshot.units_by_file.items():
        totals[units.to_array()] += snapshot.size_bytes.get(path, 0) if snapshot.size_bytes else 1
    return dict(zip(snapshot.positions, totals.tolist(), strict=True))
