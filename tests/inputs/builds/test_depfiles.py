import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.inputs.builds.make.syntax import rules

PLACES = {"root": "/p", "build_dir": "/p/build"}


@given(st.lists(st.text("ab #$%&'=;é.", min_size=1), min_size=1), st.sampled_from([" ", " \\\n ", " \\\n\t"]))
def test_names_survive_gccs_escaping(names, separator):
    escaped = (name.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#") for name in names)

    assert list(rules("a.o: " + separator.join(escaped) + "\n")) == [(["a.o"], names)]


def test_several_targets_and_mp_rules_make_one_unit(read):
    found = read({"a.d": "a.d a.o a.s: ../a.c ../x.h\n\n../x.h:\n"}, **PLACES)

    assert (found.keys, found.counts) == (["a.o"], {"x.h": 1})


def test_windows_spellings_name_one_header(read):
    files = {
        "one.d": "obj\\one.o: ..\\one.c \\\r\n ..\\Inc\\Rev#2\\X.h\r\n",
        "two.d": 'obj\\two.o: "C:\\P\\two.c" "c:\\p\\inc\\rev#2\\x.h"',
        "three.d": "C:/P/build/obj dir/three.o: C\\:/P/three.c C\\:/P/./Inc/Rev\\#2/X.h\n",
    }
    found = read(files, root="C:\\P", build_dir="C:\\P\\build")

    assert (found.counts, found.snapshot.ignore_case) == ({"Inc/Rev#2/X.h": 3}, True)
    assert found.keys == ["obj dir/three.o", "obj/one.o", "obj/two.o"]


@pytest.mark.parametrize("options", [{}, {"root": "/p"}, PLACES])
@pytest.mark.parametrize(
    "files",
    [
        {"a.d": "a.o: ../src/a.c ../inc/x.h\n"},
        {"build/obj/a.d": "obj/a.o: ../src/a.c ../inc/x.h\n"},
        {"build/obj/a.d": "build/obj/a.o: src/a.c inc/x.h\n"},
        {"obj/a.d": "build/obj/a.o: src/a.c inc/x.h\n"},
        {"obj/a.d": "build/obj/a.o: src/a.c inc/x.h\n", "obj/a.o": ""},
        {".deps/src/a.d": "src/a.o: ../src/a.c ../inc/x.h\n"},
        {"a.d": "a.o: /p/src/a.c /p/inc/x.h /usr/include/stdio.h\n"},
    ],
)
def test_relative_paths_start_where_the_compiler_ran(read, files, options):
    found = read(files, **options)

    assert (found.sources, found.counts) == (["src/a.c"], {"inc/x.h": 1})


def test_recursive_makefiles_each_start_from_their_own_folder(read):
    found = read({f"{each}/u.d": "u.o: u.c u.h ../x.h\n" for each in ("lib", "app")})

    assert (found.keys, found.counts) == (["app/u.o", "lib/u.o"], {"x.h": 2, "app/u.h": 1, "lib/u.h": 1})


def test_cmake_runs_compilers_in_the_subfolder_of_their_target(read):
    files = {"lib/CMakeFiles/r.dir/a.c.o.d": "lib/CMakeFiles/r.dir/a.c.o: /p/lib/a.c ../../extra/x.h\n"}

    assert read(files, **PLACES).counts == {"extra/x.h": 1}


def test_automake_starts_from_the_owning_makefile_and_counts_placeholders(read):
    files = {"lib/sub/.deps/a.Po": "sub/a.o: ../../lib/sub/a.c ../../x.h\n", ".deps/main.Po": "# dummy\n"}
    found = read(files, **PLACES)

    assert (found.keys, found.counts, found.snapshot.complete) == (
        ["lib/sub/a.o", "main.o"],
        {"x.h": 1},
        False,
    )


def test_merged_lists_serve_only_without_depfiles_and_warn(read):
    merged = {"CMakeFiles/t.dir/compiler_depend.make": "# x\nCMakeFiles/t.dir/a.c.o: /p/a.c \\\n  /p/old.h\n"}
    depfile = {"CMakeFiles/t.dir/a.c.o.d": "CMakeFiles/t.dir/a.c.o: /p/a.c /p/new.h\n"}

    assert (read(merged, **PLACES).counts, read(merged, **PLACES).codes) == ({"old.h": 1}, ["records_lag"])
    assert read(merged | depfile, **PLACES).counts == {"new.h": 1}


def test_database_drops_the_depfile_of_a_removed_target(read):
    database = [{"directory": "/p/build", "file": "/p/a.c", "command": "cc -o a.o -c /p/a.c"}]
    files = {f"{each}.d": f"{each}.o: /p/{each}.c /p/x.h\n" for each in "ab"}
    found = read(files | {"compile_commands.json": database})

    assert (found.counts, found.codes, found.root) == ({"x.h": 1}, ["records_ignored"], "/p")


def test_gcc_pch_is_joined_through_the_search_folders(read):
    def entry(source, output, flags):
        return {"directory": "/p/build", "file": source, "command": f"cc {flags} -o {output} -c {source}"}

    database = [
        entry("../pch.h", "t/pch.h.gch", ""),
        entry("../a.c", "a.o", "-It -include pch.h"),
        entry("../b.c", "b.o", "-It"),
    ]
    files = {"t/pch.h.d": "t/pch.h.gch: ../pch.h ../x.h\n", "a.d": "a.o: ../a.c\n", "b.d": "b.o: ../b.c\n"}
    found = read(files | {"compile_commands.json": database})

    assert (found.counts, found.snapshot.units[0].forced) == ({"pch.h": 2, "x.h": 2}, ("pch.h",))
    assert read(files, **PLACES).codes == ["pch_users_unknown"]


@pytest.mark.parametrize("content", ["", "b.o: ../b.c \\\n"])
def test_empty_or_cut_depfile_makes_the_snapshot_incomplete(read, content):
    assert not read({"a.o.d": "a.o: ../a.c\n", "b.o.d": content}, **PLACES).snapshot.complete


def test_depfile_without_its_object_is_a_failed_compilation(read):
    files = {"a.d": "a.o: ../a.c\n", "a.o": "", "b.d": "b.o: ../b.c\n"}

    assert read(files, **PLACES).codes == ["build_unfinished"]


@pytest.mark.parametrize("name", ["a.d", "scan.txt"])
@pytest.mark.parametrize(
    ("ending", "complete"),
    [
        ("/p/inc/ver", False),
        ("/p/y.", False),
        ("\\\n ", False),
        ("/p/y.h", True),
        ("/usr/include/c++/12/new", True),
    ],
)
def test_last_line_without_an_end_is_damage_only_inside_a_name(read, name, ending, complete):
    assert read({name: f"a.o: /p/a.c /p/x.h {ending}"}, root="/p").snapshot.complete == complete


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_line_ends_are_no_part_of_a_name(read, end):
    assert read({"a.d": f"a.o: /p/a.c \\{end} /p/x.h{end}"}, root="/p").counts == {"x.h": 1}
