"""Small snapshots that fit in view, and a brute-force count to judge by."""

from hypothesis import strategies as st
from pyroaring import FrozenBitMap

from buildimpact.model.records import units_of
from buildimpact.model.snapshot import Snapshot, default_sources


def snapshot_of(includes, basis="scan", **fields):
    """A snapshot of direct includes, each on the line of its place in the list."""
    includes = {path: tuple(targets) for path, targets in includes.items()}
    fields.setdefault("units", units_of(default_sources(includes, includes)))
    fields.setdefault(
        "lines", {path: tuple((line,) for line in range(1, len(each) + 1)) for path, each in includes.items()}
    )
    fields.setdefault("include_kind", "direct")
    return Snapshot(basis, includes=includes, **fields)


def recorded_snapshot(reads, **fields):
    """A compiler's snapshot, from each source's headers."""
    recorded = {}
    for position, (source, headers) in enumerate(reads.items()):
        for path in (source, *headers):
            recorded.setdefault(path, []).append(position)
    recorded = {path: FrozenBitMap(units) for path, units in recorded.items()}
    return Snapshot("compiler", units_of(reads), recorded, **fields)


def reached(includes, start):
    seen, pending = {start}, [start]
    while pending:
        fresh = set(includes.get(pending.pop(), ())) - seen
        seen |= fresh
        pending.extend(fresh)
    return seen


def header_counts(snapshot):
    return {path: len(snapshot.units_by_file[path]) for path in snapshot.headers}


@st.composite
def include_graphs(draw, max_headers=8, max_sources=5):
    """Random includes, cycles among them."""
    headers = [f"h{n}.h" for n in range(draw(st.integers(1, max_headers)))]
    sources = [f"s{n}.c" for n in range(draw(st.integers(1, max_sources)))]
    targets = st.lists(st.sampled_from(headers), unique=True, max_size=3)
    return {path: draw(targets) for path in sources + headers}
