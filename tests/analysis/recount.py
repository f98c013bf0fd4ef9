"""Snapshots of every kind, and answers found the slow way: a search from each unit."""

from hypothesis import strategies as st

from buildimpact.model.paths import is_system
from buildimpact.model.records import Unit, units_of
from tests.support.graphs import recorded_snapshot, snapshot_of

HEADERS = [f"h{n}.h" for n in range(7)] + ["/usr/include/sys.h"]
SOURCES = [f"s{n}.c" for n in range(5)]
SIZES = {path: 3**number for number, path in enumerate(HEADERS + SOURCES)}


def some(paths, most):
    return st.lists(st.sampled_from(paths), unique=True, max_size=most)


@st.composite
def snapshots(draw, recorded=None):
    """Cycles, system files, forced includes, sources compiled twice or included, and compiler records."""
    includes = {path: tuple(draw(some([*HEADERS, SOURCES[0]], 3))) for path in SOURCES + HEADERS}
    sources = draw(st.lists(st.sampled_from(SOURCES), min_size=1, max_size=6))
    if draw(st.booleans()) if recorded is None else recorded:
        reads = {path: sorted(set(HEADERS) - set(draw(some(HEADERS, 4)))) for path in sources}
        return recorded_snapshot(reads, includes=includes, include_kind="direct", size_bytes=SIZES)
    units = tuple(
        Unit(unit.key, unit.source, tuple(draw(some(HEADERS[:2], 1)))) for unit in units_of(sources)
    )
    return snapshot_of(includes, units=units, size_bytes=SIZES)


def edges_of(snapshot):
    return [(path, target) for path, targets in snapshot.includes.items() for target in targets]


def reads(snapshot, without=()):
    """Every (position, file) that is read once the includes `without` are gone, system files too."""
    found = set()
    for position in range(len(snapshot.units)):
        pending = [path for path, units in snapshot.entries.items() if position in units]
        while pending:
            path = pending.pop()
            if (position, path) not in found and position in snapshot.units_by_file.get(path, ()):
                found.add((position, path))
                pending += [each for each in snapshot.includes.get(path, ()) if (path, each) not in without]
    return found


def count_pairs(read):
    return sum(not is_system(path) for _, path in read)


def count_bytes(read):
    return sum(SIZES[path] for _, path in read)


def rebuilt(read, recent):
    """The position of each compilation that the recent commits cause."""
    return [unit for changed in recent for unit in {unit for unit, path in read if path in changed}]


SECONDS = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0]
histories = st.lists(some([*HEADERS, SOURCES[0], "README"], 3), min_size=1, max_size=4)


def seconds_of(snapshot):
    return SECONDS[: len(snapshot.units)]


def savings(snapshot, without, recent):
    """Pairs, bytes, rebuilds and seconds, by removing the includes and recounting."""
    before, after = (
        (count_pairs(read), count_bytes(read), len(units), sum(SECONDS[unit] for unit in units))
        for read in (reads(snapshot), reads(snapshot, without))
        for units in [rebuilt(read, recent)]
    )
    return tuple(old - new for old, new in zip(before, after, strict=True))


def measures(cut):
    return cut.pairs_saved, cut.bytes_saved, cut.rebuilds_spared, cut.seconds_spared
