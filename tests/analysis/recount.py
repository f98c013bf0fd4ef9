"""Random projects, and answers found by preprocessing each of their units again.

`reads` goes by the project's text and macros alone, never by what the product derives from a snapshot.
test_recount.py holds it to the real preprocessor.
"""

from dataclasses import dataclass, replace

from hypothesis import strategies as st
from pyroaring import FrozenBitMap

from buildimpact.model.paths import is_system
from buildimpact.model.records import IncludeLine, Unit, units_of
from buildimpact.model.snapshot import Snapshot
from tests.support.graphs import snapshot_of

HEADERS = [f"h{n}.h" for n in range(7)] + ["/usr/include/sys.h"]
SOURCES = [f"s{n}.c" for n in range(5)]
SIZES = {path: 3**number for number, path in enumerate(HEADERS + SOURCES)}


def some(paths, most):
    return st.lists(st.sampled_from(paths), unique=True, max_size=most)


@dataclass(frozen=True)
class Compiled(Snapshot):
    """A compiler's snapshot, with the truth behind it."""

    # (position, includer, target): the unit defines a macro that hides this include.
    hidden: frozenset = frozenset()


@st.composite
def snapshots(draw, recorded=None):
    """Cycles, system files, forced includes, sources compiled twice or included, and conditions."""
    includes = {path: tuple(draw(some([*HEADERS, SOURCES[0]], 3))) for path in SOURCES + HEADERS}
    sources = draw(st.lists(st.sampled_from(SOURCES), min_size=1, max_size=6))
    units = tuple(
        Unit(unit.key, unit.source, tuple(draw(some(HEADERS[:2], 1)))) for unit in units_of(sources)
    )
    scanned = snapshot_of(includes, units=units, units_listed=True, size_bytes=SIZES)
    if not (draw(st.booleans()) if recorded is None else recorded):
        return scanned
    edges = edges_of(scanned)
    hidden = {(n, *edge) for n in range(len(units)) for edge in (draw(some(edges, 6)) if edges else ())}
    project = Compiled(
        "compiler", units, None, "direct", includes, scanned.lines, size_bytes=SIZES, hidden=frozenset(hidden)
    )
    read = reads(project)
    return replace(
        project,
        recorded={path: FrozenBitMap(n for n, each in read if each == path) for _, path in sorted(read)},
        skipped={
            IncludeLine(path, target, includes[path].index(target) + 1): skipping
            for path, target in edges
            if (
                skipping := FrozenBitMap(
                    n for n, *edge in hidden if edge == [path, target] and {(n, path), (n, target)} <= read
                )
            )
        },
    )


def edges_of(snapshot):
    return [(path, target) for path, targets in snapshot.includes.items() for target in targets]


def reads(snapshot, without=()):
    """Every (position, file) that is read once the includes `without` are gone, system files too."""
    found, hidden = set(), getattr(snapshot, "hidden", ())

    def enter(position, path):
        if (position, path) not in found:
            found.add((position, path))
            for target in snapshot.includes.get(path, ()):
                if (path, target) not in without and (position, path, target) not in hidden:
                    enter(position, target)

    for position, unit in enumerate(snapshot.units):
        for path in (*unit.forced, unit.source):
            enter(position, path)
    return found


def count_pairs(read):
    return sum(not is_system(path) for _, path in read)


def count_bytes(read):
    return sum(SIZES[path] for _, path in read if not is_system(path))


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
