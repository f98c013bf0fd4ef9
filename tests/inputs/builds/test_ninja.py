import contextlib
import struct
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.errors import InputError, LimitError

PLACES = {"root": "/p", "build_dir": "/p/build"}
RULES = "rule cc\n  deps = gcc\n  depfile = $out.d\n  command = cc $flags -MD -MF $out.d -o $out -c $in\n"
A = ("a.o", ["/p/a.c", "/p/x.h", "/usr/include/stdio.h"])
B = ("b.o", ["/p/b.c", "/p/x.h", "/p/y.h"])


@pytest.fixture
def built(read, ninja_deps):
    def built(manifest, *steps, files=None, **options):
        given = {".ninja_deps": ninja_deps(*steps), **(files or {})}
        if manifest:
            given["build.ninja"] = RULES + manifest
        return read(given, **PLACES | options)

    return built


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.sets(st.integers(0, 9))), min_size=1), st.sampled_from([3, 4])
)
def test_counts_are_those_of_each_outputs_last_record(read, ninja_deps, history, version):
    steps = [(f"{unit}.o", [f"/p/{unit}.c", *(f"../{each}.h" for each in own)]) for unit, own in history]

    found = read({".ninja_deps": ninja_deps(*steps, version=version)}, **PLACES)

    assert found.counts == Counter(f"{each}.h" for own in dict(history).values() for each in own)


def test_log_cut_inside_any_record_keeps_the_ones_before_and_is_incomplete(read, ninja_deps):
    first, whole = ninja_deps(A), ninja_deps(A, B)
    for length in range(len(first) + 1, len(whole), 3):
        found = read(
            {".ninja_deps": whole[:length], "build.ninja": "build a.o: cc ../a.c\nbuild b.o: cc ../b.c\n"},
            **PLACES,
        )
        assert (found.counts, found.snapshot.complete) == ({"x.h": 1}, False)


def test_record_with_an_unknown_input_ends_the_log(read, ninja_deps):
    found = read({".ninja_deps": ninja_deps(A, B)[:-4] + struct.pack("<I", 99)}, **PLACES)

    assert (found.keys, found.codes) == (["a.o"], ["records_damaged"])


@settings(max_examples=150)
@given(st.data())
def test_damage_anywhere_gives_an_answer_or_a_message(read, ninja_deps, data):
    log = bytearray(ninja_deps(A, B))
    log[data.draw(st.integers(0, len(log) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(InputError):
        assert len(read({".ninja_deps": bytes(log)}, **PLACES).keys) <= 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a Ninja"),
        (b"# ninjadeps\n\x09\0\0\0", "version 9"),
        (b"# ninjadeps\n\4\0\0\0", "Build first"),
    ],
)
def test_unusable_log_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read({".ninja_deps": content})


def test_saved_text_keeps_stale_units_whatever_its_line_ends(read):
    text = "\ufeffa.o: #deps 2, deps mtime 1 (STALE)\r\n    /p/a.c\r\n    /p/x y.h\r\n\r\n"

    assert read({"saved": text}, **PLACES).counts == {"x y.h": 1}


def test_saved_text_that_is_cut_off_is_incomplete(read):
    assert not read({"saved": "a.o: #deps 3, deps mtime 1 (VALID)\n    /p/a.c\n"}, **PLACES).snapshot.complete


def test_link_steps_are_not_units(built):
    found = built("", A, ("app", ["a.o", "/p/link.ld"]), ("all.o", ["a.o"]), ("a.o.ddi", A[1]))

    assert (found.keys, found.counts) == (["a.o"], {"x.h": 1})


def test_removed_target_is_left_out(built):
    assert built("build a.o: cc ../a.c\n", A, B).counts == {"x.h": 1}


def test_unit_without_a_record_counts_and_makes_the_snapshot_incomplete(built):
    found = built("build a.o: cc ../a.c\nbuild b.o: cc ../b.c\n", A)

    assert (found.keys, found.codes, found.snapshot.complete) == (
        ["a.o", "b.o"],
        ["units_without_records"],
        False,
    )


def test_unbuilt_target_outside_the_default_ones_is_no_unit(built):
    found = built("build a.o: cc ../a.c\nbuild b.o: cc ../b.c\nbuild all: phony a.o\ndefault all\n", A)

    assert (found.keys, found.snapshot.complete) == (["a.o"], True)


def test_manifest_follows_subninja_variables_and_escapes(built):
    inner = "top = ..\nbuild $dir/a$ b.o: cc $\n    ${top}/a$ b.c | ../extra$:1.txt || ../first.txt\n"
    found = built(
        "dir = obj\nsubninja sub/x.ninja\n", ("obj/a b.o", ["../a b.c"]), files={"sub/x.ninja": inner}
    )

    assert (found.sources, found.counts) == (["a b.c"], {"extra:1.txt": 1})


def test_missing_subninja_drops_no_record(built):
    found = built("subninja gone.ninja\nbuild a.o: cc ../a.c\n", A, B)

    assert (found.keys, found.codes) == (["a.o", "b.o"], ["manifest_partial"])


def test_manifest_that_doubles_without_end_is_refused(built):
    with pytest.raises(LimitError):
        built("a = xxxxxxxx\n" + "a = $a$a\n" * 60, A)


def test_rule_without_deps_is_read_from_its_depfile(built):
    manifest = (
        "rule old\n  depfile = $out.d\n  command = cc $in\nbuild a.o: cc ../a.c\nbuild b.o: old ../b.c\n"
    )

    assert built(manifest, A, files={"b.o.d": "b.o: ../b.c ../x.h\n"}).counts == {"x.h": 2}


def test_msvc_deps_take_the_source_from_the_manifest(built):
    found = built(
        "build a.obj: cc ../a.cpp\nbuild b.obj: cc ../b.cpp\n", ("a.obj", ["../x.h"]), ("b.obj", [])
    )

    assert (found.sources, found.counts, found.snapshot.complete) == (["a.cpp", "b.cpp"], {"x.h": 1}, True)
    assert list(found.snapshot.units_by_file["b.cpp"]) == [1]


def test_msvc_deps_alone_take_the_source_from_cmakes_object_name(built):
    found = built("", ("lib/CMakeFiles/t.dir/src/a.cpp.obj", ["../x.h"]))

    assert (found.sources, found.codes) == (["lib/src/a.cpp"], ["sources_unknown"])


def test_generators_header_rebuilds_the_users_of_its_output(built):
    manifest = "build a.o: cc ../a.c\nbuild tool: ld a.o\nbuild gen.h: run tool ../t.in\n"
    manifest += "build b.o: cc ../b.c || gen.h\n"
    found = built(manifest, A, ("b.o", ["/p/b.c", "gen.h"]))

    assert found.counts == {"x.h": 2, "a.c": 2, "t.in": 1, "build/gen.h": 1}
    assert found.snapshot.generated == {"build/gen.h": ""}


def test_generator_is_warned_of_without_a_manifest(built):
    log = "# ninja log v5\n0\t5\t1\tgen.h\tf\n"

    assert built("", ("b.o", ["/p/b.c", "gen.h"]), files={".ninja_log": log}).codes == [
        "generated_not_followed"
    ]


def test_module_importers_depend_on_what_the_interface_reads(built):
    manifest = "build x.dd: scan a.ddi\nbuild a.o: cc ../a.cppm | a.modmap\nbuild b.o: cc ../b.cpp\n"
    scanned = "build a.o | a.pcm: dyndep\nbuild b.o: dyndep | a.pcm\n"
    steps = ("a.o", ["/p/a.cppm", "/p/x.h"]), ("b.o", ["/p/b.cpp"])

    assert built(manifest, *steps, files={"x.dd": scanned}).counts == {"x.h": 2, "a.cppm": 2}
    assert built(manifest, *steps).codes == ["modules_not_followed"]


def test_gcc_pch_without_a_manifest_is_charged_to_its_target_with_a_warning(built):
    found = built(
        "",
        ("CMakeFiles/t.dir/cmake_pch.hxx.gch", ["CMakeFiles/t.dir/cmake_pch.hxx.cxx", "/p/x.h"]),
        ("CMakeFiles/t.dir/a.cpp.o", ["/p/a.cpp"]),
        ("CMakeFiles/t.dir/c.c.o", ["/p/c.c"]),
        ("CMakeFiles/u.dir/b.cpp.o", ["/p/b.cpp"]),
    )

    assert (found.counts["x.h"], found.codes) == (2, ["pch_users_guessed"])


def test_names_that_ninja_split_are_joined_where_a_command_names_their_folder(built):
    manifest = "build a.o: cc ../a.c\n  flags = '-I/p/R&D'\n"

    assert built(manifest, ("a.o", ["/p/a.c", "/p/R", "D/x.h", "D/y.h"])).counts == {
        "R&D/x.h": 1,
        "R&D/y.h": 1,
    }


def test_split_names_that_cannot_be_joined_are_warned_of(built):
    assert built("", ("a.o", ["/p/a.c", "/p/it", "s.h"])).codes[0] == "names_split"


@pytest.mark.parametrize("version", [5, 6, 7])
def test_seconds_are_those_of_the_last_line(built, version):
    log = f"# ninja log v{version}\n0\t900\t1\ta.o\tf\n0\t70\t1\tapp\tf\n100\t350\t2\ta.o\tf\n"

    assert built("", A, B, files={".ninja_log": log}).snapshot.seconds == {"a.o": 0.25}


@pytest.mark.parametrize("log", ["", "# ninja log v8\n0\t9\t1\ta.o\tf\n", "# ninja log v5\n0\t9\t1\ta"])
def test_unreadable_log_costs_only_the_timings(built, log):
    found = built("", A, files={".ninja_log": log})

    assert (found.snapshot.seconds, found.codes, found.snapshot.complete) == ({}, ["log_unreadable"], True)


def test_hashes_change_with_flags_and_content_but_not_with_folders(read, ninja_deps):
    def hashes(root, build, version):
        files = {
            "build.ninja": f"{RULES}build a.o: cc {root}/a.c\n  flags = -I{root}/i -I{build} -D{version}\n",
            ".ninja_deps": ninja_deps(("a.o", [f"{root}/a.c", f"{build}/v.h"])),
            "v.h": f'#define V {version}\n#include "{root}/x.h"\n',
        }
        snapshot = read(files, root=root, build_dir=build).snapshot
        return snapshot.command_hashes["a.o"], snapshot.generated["<build>/v.h"]

    assert hashes("/src", "/tmp/b", 1) == hashes("/home/ci/w", "/home/ci/w-build", 1)
    assert set(hashes("/src", "/tmp/b", 1)).isdisjoint(hashes("/src", "/tmp/b", 2))


def test_system_files_are_kept_only_if_asked_for(built):
    assert built("", A, system_files=True).counts == {"x.h": 1, "/usr/include/stdio.h": 1}


def test_two_build_folders_are_counted_together_with_a_warning(read, ninja_deps):
    files = {f"{name}/.ninja_deps": ninja_deps(A) for name in ("debug", "release")}
    files |= {
        f"{name}/build.ninja": f"cmake_ninja_workdir = /p/{name}/\nbuild a.o: cc /p/a.c\n"
        for name in ("debug", "release")
    }
    found = read(files)

    assert (found.keys, found.counts, found.codes) == (["a.o", "release/a.o"], {"x.h": 2}, ["several_builds"])


def test_units_past_one_sorting_batch_keep_their_positions(built):
    found = built("", *((f"{unit:05}.o", [f"/p/{unit}.c", f"/p/{unit % 3}.h"]) for unit in range(4200)))

    assert list(found.snapshot.units_by_file["1.h"]) == list(range(1, 4200, 3))


def test_reused_log_without_a_manifest_warns_of_removed_targets(built):
    assert built("", A, B, A).codes == ["removed_targets_unknown"]


@pytest.mark.parametrize(
    "manifest",
    ["build a.o: cc ../a.c\nbuild b.o: c", "rule RERUN_CMAKE\n  command = cmake\nbuild a.o: cc ../a.c\n"],
)
def test_manifest_that_is_cut_off_drops_no_record(built, manifest):
    found = built(manifest, A, B)

    assert (found.counts, found.codes) == ({"x.h": 2, "y.h": 1}, ["manifest_partial"])


@pytest.mark.parametrize(
    ("ending", "units", "complete"),
    [("x.h", 1, True), ("x", 1, False), ("x.h\n\nb.o", 1, False), ("x.h\n\nb.o: deps not found\n", 2, False)],
)
def test_saved_text_is_complete_only_if_its_last_entry_is_whole(read, ending, units, complete):
    found = read({"deps": f"a.o: #deps 2, deps mtime 1 (VALID)\n    /p/a.c\n    /p/{ending}"}, **PLACES)

    assert (len(found.keys), found.snapshot.complete) == (units, complete)
