"""Random snapshots that use every field, drawn from so few names that two of them overlap."""

from dataclasses import replace

from hypothesis import strategies as st
from pyroaring import FrozenBitMap

from buildimpact.model.records import IncludeLine, Step, Unit
from buildimpact.model.registered_test import RegisteredTest
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice

_PATHS = st.sampled_from(["a.c", "b.c", "a.h", "dir/b.h", "/usr/include/c.h", "sp ace/é\n😀.h"])
_KEYS = st.sampled_from([f"obj/{n}.o" for n in range(7)])
_HASHES = st.sampled_from(["", "0a1b", "ffff"])
_SECONDS = st.integers(0, 10**6).map(lambda ms: ms / 1000) | st.floats(0, 1e6)


def _tuples(items, **options):
    return st.lists(items, **options).map(tuple)


_LINES = _tuples(st.integers(1, 70_000), unique=True, max_size=3)
_STEPS = st.builds(
    Step,
    st.sampled_from(["generate", "copy", "link"]),
    _tuples(_KEYS, max_size=2),
    _tuples(_PATHS, max_size=2),
)


@st.composite
def snapshots(draw):
    keys = draw(st.lists(_KEYS, unique=True))
    forced = st.sampled_from([(), (), (), ("a.h", "dir/b.h")])
    units = tuple(Unit(key, f"{key[4]}.c", draw(forced)) for key in keys)
    readers = st.frozensets(st.integers(0, len(units) - 1)) if units else st.just(())
    includes = draw(st.dictionaries(_PATHS, _tuples(_PATHS, unique=True, max_size=3)))
    lines = {
        path: draw(_tuples(_LINES, min_size=len(targets), max_size=len(targets)))
        for path, targets in includes.items()
        if draw(st.booleans())
    }
    recorded = draw(
        st.dictionaries(_PATHS, readers.map(FrozenBitMap), min_size=1) | st.sampled_from([None, {}])
    )
    places = [
        IncludeLine(path, target, line)
        for path in (lines if recorded else ())
        for target, numbers in zip(includes[path], lines[path], strict=True)
        for line in numbers
    ]
    by_line = st.dictionaries(st.sampled_from(places), readers.map(FrozenBitMap)) if places else st.just({})
    return Snapshot(
        basis=draw(st.sampled_from(["compiler", "compiler", "compiler", "scan", "doxygen"])),
        units=units,
        recorded=recorded,
        include_kind=draw(st.sampled_from(["direct", "implied", "none"])),
        includes=includes,
        lines=lines,
        skipped=draw(by_line),
        undecided=draw(by_line),
        system_names=draw(st.dictionaries(_PATHS, st.just("<c.h>"), max_size=1)),
        steps=draw(st.dictionaries(st.sampled_from(["app", "gen.h"]), _STEPS)),
        targets=draw(st.dictionaries(_KEYS, st.sampled_from(["app", "lib"]), max_size=2)),
        tests=draw(
            st.dictionaries(
                st.sampled_from(["unit", "smoke"]), st.builds(RegisteredTest, _tuples(_PATHS, max_size=2))
            )
        ),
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


# Sets every field that format 1 has. The fixtures of that format hold it, so it never changes.
FORMAT_1_SAMPLE = Snapshot(
    basis="compiler",
    units=(Unit("z.o", "src/z.c"), Unit("a.o", "src/a.c", ("pch.h",)), Unit("a2.o", "src/a.c")),
    recorded={
        "src/z.c": FrozenBitMap([0]),
        "src/a.c": FrozenBitMap([1, 2]),
        "pch.h": FrozenBitMap([1]),
        "include/é.h": FrozenBitMap([0, 2]),
        "build/version.h": FrozenBitMap([1, 2]),
    },
    include_kind="direct",
    includes={"src/a.c": ("include/é.h", "build/version.h"), "src/z.c": ("include/é.h",)},
    lines={"src/a.c": ((3,), (70_000,))},
    size_bytes={"src/a.c": 1200, "pch.h": 0},
    seconds={"z.o": 3.612, "a.o": 1 / 3},
    command_hashes={"z.o": "0a1b", "a.o": "ffff"},
    generated={"build/version.h": "c0de", "build/other.h": ""},
    third_party=("vendor/**",),
    partial_paths=frozenset({"pch.h"}),
    root_guessed=True,
    ignore_case=True,
    complete=False,
    warnings=(Notice("build_failed", "Upload a whole build."),),
)

# As tests/fixtures/formats/v2 holds it, so it never changes.
FORMAT_2_SAMPLE = replace(
    FORMAT_1_SAMPLE,
    lines={"src/a.c": ((3, 9), (70_000,))},
    skipped={IncludeLine("src/a.c", "include/é.h", 3): FrozenBitMap([2])},
    undecided={IncludeLine("src/a.c", "build/version.h", 70_000): FrozenBitMap([1])},
    inactive={"src/a.c": ("include/windows.h",)},
    scan_method="linux",
    parse_density={"src/a.c": 45},
    header_share=0.73,
    system_cost="known",
    system_ranked=False,
    units_listed=True,
    system_names={"/usr/include/regex.h": "<regex.h>"},
    steps={"app": Step("link", ("z.o", "a.o"), ("build/app",))},
    targets={"z.o": "app", "app": "app"},
    tests={
        "smoke": RegisteredTest(
            ("build/app", "data/in.txt"), ("app",), "outputs", "discovered", ("a",), ("b",)
        )
    },
    doubts={"z.o": "units_without_records"},
    probes={"src/a.c": ("extra.h",)},
)

EVERY_FIELD = FORMAT_2_SAMPLE
