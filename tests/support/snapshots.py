"""Random snapshots that use every field, drawn from so few names that two of them overlap."""

from hypothesis import strategies as st
from pyroaring import FrozenBitMap

from buildimpact.graph.snapshot import Snapshot, Unit
from buildimpact.reports.report import Notice

_PATHS = st.sampled_from(["a.c", "b.c", "a.h", "dir/b.h", "/usr/include/c.h", "sp ace/é\n😀.h"])
_KEYS = st.sampled_from([f"obj/{n}.o" for n in range(7)])
_HASHES = st.sampled_from(["", "0a1b", "ffff"])
_SECONDS = st.integers(0, 10**6).map(lambda ms: ms / 1000) | st.floats(0, 1e6)


def _tuples(items, **options):
    return st.lists(items, **options).map(tuple)


@st.composite
def snapshots(draw):
    keys = draw(st.lists(_KEYS, unique=True))
    forced = st.sampled_from([(), (), (), ("a.h", "dir/b.h")])
    units = tuple(Unit(key, f"{key[4]}.c", draw(forced)) for key in keys)
    readers = st.frozensets(st.integers(0, len(units) - 1)) if units else st.just(())
    includes = draw(st.dictionaries(_PATHS, _tuples(_PATHS, unique=True, max_size=3)))
    return Snapshot(
        basis=draw(st.sampled_from(["compiler", "compiler", "compiler", "scan", "doxygen"])),
        units=units,
        recorded=draw(
            st.dictionaries(_PATHS, readers.map(FrozenBitMap), min_size=1) | st.sampled_from([None, {}])
        ),
        include_kind=draw(st.sampled_from(["direct", "implied", "none"])),
        includes=includes,
        lines={
            path: draw(_tuples(st.integers(0, 70_000), min_size=len(targets), max_size=len(targets)))
            for path, targets in includes.items()
            if draw(st.booleans())
        },
        size_bytes=draw(st.dictionaries(_PATHS, st.integers(0, 1 << 33), max_size=3)),
        seconds=draw(st.dictionaries(_KEYS, _SECONDS, max_size=3)),
        command_hashes=draw(st.dictionaries(_KEYS, _HASHES, max_size=3)),
        generated=draw(st.dictionaries(_PATHS, _HASHES, max_size=2)),
        third_party=draw(st.sampled_from([(), ("vendor/**", "é")])),
        partial_paths=draw(st.frozensets(_PATHS, max_size=2)),
        root_guessed=draw(st.booleans()),
        ignore_case=draw(st.booleans()),
        complete=draw(st.sampled_from([True, True, False])),
        warnings=draw(st.sampled_from([(), (Notice("maps_truncated", "Raise the limit."),)])),
    )
