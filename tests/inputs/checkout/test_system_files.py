import json
from dataclasses import replace

import pytest

from buildimpact.inputs.checkout.includes import enrich
from buildimpact.inputs.checkout.parse_density import density_of
from buildimpact.inputs.checkout.system.assumed_macros import assumed_macros
from buildimpact.inputs.checkout.time_traces import read_traces
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.model.records import Unit
from buildimpact.toolchain.command_line import CommandParser
from tests.support.graphs import recorded_snapshot
from tests.support.tools import write_files


@pytest.fixture
def attached(tmp_path):
    def attached(system, sources, reads):
        """System files are named from a folder of their own. Returns the snapshot and its includes."""
        top = write_files(tmp_path / "system", system)
        reads = {source: [f"{top}/{each}" for each in paths.split()] for source, paths in reads.items()}
        built = recorded_snapshot(reads, system_cost="unread")
        snapshot = enrich(built, write_files(tmp_path / "project", sources), ReadOptions(local=True))
        return snapshot, {
            path.removeprefix(f"{top}/"): [each.removeprefix(f"{top}/") for each in targets]
            for path, targets in snapshot.includes.items()
        }

    return attached


def test_a_name_means_the_file_on_the_search_path_and_not_one_that_ends_alike(attached):
    system = {"time.h": "#include <bits/time.h>\n", "bits/time.h": "", "sys/time.h": ""}
    sources = {"a.c": "#include <sys/time.h>\n#include <time.h>\n"}

    snapshot, includes = attached(system, sources, {"a.c": "time.h bits/time.h sys/time.h"})

    assert includes == {"a.c": ["sys/time.h", "time.h"], "time.h": ["bits/time.h"]}
    assert (snapshot.lines["a.c"], snapshot.system_cost) == (((1,), (2,)), "known")


def test_each_language_gets_its_own_header_of_one_name(attached):
    system = {"c/math.h": "", "cpp/math.h": "#include <cmath>\n", "cpp/cmath": "#include_next <math.h>\n"}
    sources = {"a.c": "#include <math.h>\n", "b.cc": "#include <math.h>\n"}

    _, includes = attached(system, sources, {"a.c": "c/math.h", "b.cc": "cpp/math.h cpp/cmath c/math.h"})

    assert includes == {
        "a.c": ["c/math.h"],
        "b.cc": ["cpp/math.h"],
        "cpp/math.h": ["cpp/cmath"],
        "cpp/cmath": ["c/math.h"],
    }


def test_an_include_that_some_unit_shows_to_be_off_is_no_way_in(attached):
    system = {"memory": "#if NEW\n#include <ostream>\n#endif\n", "ostream": ""}
    sources = {"a.cc": "#include <memory>\n", "b.cc": "#include <memory>\n#include <ostream>\n"}

    _, includes = attached(system, sources, {"a.cc": "memory", "b.cc": "memory ostream"})

    assert "memory" not in includes


def test_a_header_that_a_macro_names_hangs_below_the_file_with_that_line(attached):
    system = {"lib/config.h": "#include COMPILER_CONFIG\n", "lib/gcc.h": ""}

    snapshot, includes = attached(
        system, {"a.c": '#include "lib/config.h"\n'}, {"a.c": "lib/config.h lib/gcc.h"}
    )

    assert includes["lib/config.h"] == ["lib/gcc.h"]
    assert snapshot.name_of(snapshot.includes["a.c"][0]) == '"lib/config.h"'


def test_system_files_that_are_not_on_this_machine_leave_the_cost_partial(attached):
    snapshot, _ = attached({"stdio.h": ""}, {"a.c": "#include <stdio.h>\n"}, {"a.c": "stdio.h elsewhere.h"})

    assert snapshot.system_cost == "unread"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_comments_and_macros_weigh_less_than_code(tmp_path, line_end):
    texts = [
        "/* a comment,\n and more */ // int x;\n",
        "#define ONE \\\n (1+1+1+1+1+1)\n",
        "void(*call)(int,int,int);\n",
    ]
    write_files(tmp_path, {str(n): text.replace("\n", line_end) for n, text in enumerate(texts)})

    assert [density_of(str(tmp_path / str(n)), {}) for n in range(3)] == pytest.approx([3, 20, 92], abs=4)


@pytest.mark.parametrize(("flags", "expected"), [("-std=c++11", 10), ("", 60), ("-std=c++20", 90)])
def test_code_for_another_standard_or_platform_weighs_next_to_nothing(tmp_path, flags, expected):
    def code(share):
        return "x" * 1000 * share

    text = f"""#ifndef GUARD\n{code(10)}
        #if __cplusplus >= 201703L\n{code(50)}\n# if __cpp_concepts\n{code(30)}\n# endif
        #elif 0\n{code(5)}\n#endif
        #ifdef __GNUC__\n#else\n{code(5)}\n#endif\n#endif"""
    command, _ = CommandParser(lambda _: None).parse(f"g++ {flags} -c a.cc", "/build", "a.cc")

    density = density_of(str(write_files(tmp_path, {"a.h": text}) / "a.h"), assumed_macros(command, "a.cc"))

    assert density == pytest.approx(expected, abs=3)


SPANS = [(100, 300, "/src/inner.h"), (0, 1000, "../outer.h"), (1000, 50, "/src/inner.h")]
COMPLETE_EVENTS = [
    {"name": "Source", "ph": "X", "ts": t, "dur": d, "args": {"detail": f}} for t, d, f in SPANS
]
PAIRED_EVENTS = [
    event
    for start, length, file in SPANS
    for event in (
        {"name": "Source", "ph": "b", "ts": start, "args": {"detail": file}},
        {"name": "Source", "ph": "e", "ts": start + length},
    )
]


def traces(folder, flag, files):
    write_files(folder, files)
    snapshot = replace(recorded_snapshot({"a.c": []}), units=(Unit("lib/a.c.o", "a.c"),))
    flags, _ = CommandParser(lambda _: None).parse(f"clang {flag} -c a.c", str(folder), "a.c")
    return read_traces(
        snapshot, ReadResult(snapshot, "", str(folder.parent), str(folder), {"lib/a.c.o": flags})
    )


def trace_of(events):
    return json.dumps(
        {"traceEvents": [*events, {"name": "ExecuteCompiler", "ph": "X", "ts": 0, "dur": 2000}]}
    )


@pytest.mark.parametrize("events", [COMPLETE_EVENTS, PAIRED_EVENTS], ids=["clang 14", "clang 19"])
@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("-ftime-trace", "lib/a.c.json"),
        ("-ftime-trace=all", "all/a.c.json"),
        ("-ftime-trace=t.json", "t.json"),
    ],
)
def test_a_trace_gives_each_header_its_own_time(tmp_path, events, flag, name):
    found = traces(tmp_path / "build", flag, {name: trace_of(events)})

    assert found.header_seconds == pytest.approx({"outer.h": 700e-6, "/src/inner.h": 350e-6})
    assert found.unit_seconds == {"lib/a.c.o": 0.002}


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("-O2", trace_of([])),
        ("-ftime-trace", trace_of([])[:-9]),
        ("-ftime-trace", ""),
        ("-ftime-trace", "[]"),
    ],
    ids=["left over", "cut off", "empty", "another format"],
)
def test_a_trace_that_cannot_be_trusted_is_not_used(tmp_path, flag, text):
    assert traces(tmp_path / "build", flag, {"lib/a.c.json": text}) is None
