"""Each seed is read for what it says. From a seed that is refused or passed over, fuzzing never gets far."""

from itertools import filterfalse

import pytest

from buildimpact.model.paths import is_system
from tests.fuzz.targets import TARGETS
from tests.support.preprocessor import reads_of
from tests.support.snapshots import EVERY_FIELD


def reads(used):
    sources = [unit.source for unit in used.snapshot.units]
    own = (set(filterfalse(is_system, files)) for files in reads_of(used.snapshot))
    return {source: files - {source} for source, files in zip(sources, own, strict=True)}


def changed_units(used):
    return {row["path"]: row["units"] for row in used.report["changed"]}


def rules_applied(used):
    broken = [each["rule"] for each in used.report["budget"]["violations"]]
    return set(EVERY_FIELD.headers) - set(used.snapshot.headers), used.snapshot.third_party, broken


ONE_HEADER = {"a.c": {"x.h"}}
PRECOMPILED = {"pch.h": {"x.h"}}
# Ninja's log holds R&D/y.h as two names, which only the manifest's flags can join again.
SPLIT_NAMES = {"a.c": {"x.h", "build/gen.h", "R", "build/D/y.h"}}

# For each target: what to look at in its result, and then that value for each of its seeds.
EXPECTED = {
    "depfile": (reads, [{"a.c": {"a b.h", "c$#.h"}}, {"C:/p/a.c": {"c.h"}}, PRECOMPILED]),
    "kbuild": (reads, [ONE_HEADER]),
    "cmake_makefile": (lambda used: "g.py" in reads(used)["a.c"], [True]),
    "automake": (reads, [ONE_HEADER]),
    "ninja_deps": (reads, [SPLIT_NAMES | PRECOMPILED]),
    "deps_text": (reads, [{**ONE_HEADER, "build/b.o": set()}]),
    "ninja_log": (lambda used: used.snapshot.seconds, [{"a.o": 1.5, "pch.h.gch": 0.023}]),
    "manifest": (reads, [{"a.c": {"x.h", "build/gen.h", "g:.py", "R&D/y.h", "pch.h"}, **PRECOMPILED}]),
    "ctest": (lambda used: used.snapshot.tests["a"].needs, [("build/gen.h", "run.sh")]),
    "meson_tests": (lambda used: used.snapshot.tests["a"].needs, [("build/gen.h", "run.sh")]),
    "database": (reads, [SPLIT_NAMES]),
    "unit_list": (
        lambda listed: [each.source for each in listed],
        [["/p/a.c"], ["C:/p/a.c"], ["a.c", "b c.cpp"]],
    ),
    "scan_deps": (reads, [{"a.c": {"x.h", "m.h"}}] * 2),
    "msvc": (reads, [{"a.cpp": {"x.h"}}]),
    "doxygen_map": (reads, [{"src/a.c": {"x.h", "y.h"}}, ONE_HEADER, ONE_HEADER]),
    "doxygen_picture": (reads, [ONE_HEADER] * 2),
    "doxygen_xml": (reads, [{"src/a.c": {"inc/x.h"}}]),
    "doxygen_page": (reads, [{"src/a.c": {"x.h"}}]),
    # The two includes above line 8 are under conditions that are false.
    "lexer": (lambda lexed: lexed.lines, [(8,)]),
    "changed": (changed_units, [{"pch.h": 1, "café\t.h": 0}, {"src/z.c": 1, "b c.h": 0}]),
    "archive": (list, [[b"a.o: a.c x.h\n"]] * 6),
    "snapshot": (lambda used: used.snapshot, [EVERY_FIELD]),
    "config": (rules_applied, [({"build/version.h"}, ("vendor",), ["max_rebuild_seconds"])]),
}


@pytest.mark.parametrize("name", TARGETS)
def test_every_seed_is_read_for_what_it_says(name):
    target, (look_at, expected) = TARGETS[name], EXPECTED[name]

    results = [target.run(seed if isinstance(seed, bytes) else seed.encode()) for seed in target.seeds]

    assert [look_at(each) for each in results] == expected
