import pytest

from buildimpact.errors import InputError

PLACES = {"root": "/p", "build_dir": "/p/build"}


def scanned(source, *headers):
    return {"input-file": f"../{source}", "file-deps": [f"/p/{name}" for name in (source, *headers)]}


def msvc(source, *includes, version="1.2", **more):
    paths = [f"c:\\p\\{name}" for name in includes]
    return {"Version": version, "Data": {"Source": f"c:\\p\\{source}", "Includes": paths, **more}}


def test_source_scanned_twice_is_two_units_in_any_order(read):
    units = [scanned("a.c", "x.h"), scanned("a.c", "sub/../y.h")]
    first, second = (read({"s": {"translation-units": each}}, **PLACES) for each in (units, units[::-1]))

    assert (first.keys, first.counts) == (["a.c", "a.c#2"], {"x.h": 1, "y.h": 1})
    assert first.snapshot.recorded == second.snapshot.recorded


def test_failed_scan_is_incomplete(read):
    command = scanned("a.c", "x.h") | {"command-line": ["-cc1", "-o", "t/a.o"]}
    found = read({"s": {"translation-units": [{"commands": []}, {"commands": [command]}]}}, **PLACES)

    assert (found.keys, found.codes, found.snapshot.complete) == (["t/a.o"], ["scan_failed"], False)


def test_database_names_the_outputs_of_a_scan_and_the_units_that_it_missed(read):
    database = [
        {"directory": "/p/build", "file": f"../{each}.c", "command": f"cc -o {each}.o -c ../{each}.c"}
        for each in "ab"
    ]
    found = read({"s": {"translation-units": [scanned("a.c", "x.h")]}, "compile_commands.json": database})

    assert (found.keys, found.counts, found.codes) == (["a.o", "b.o"], {"x.h": 1}, ["units_without_records"])


def test_clang_modules_add_their_files(read):
    unit = scanned("a.c") | {"clang-module-deps": [{"module-name": "M", "context-hash": "1"}]}
    modules = [{"name": "M", "context-hash": "1", "file-deps": ["/p/m.h"]}]

    assert read({"s": {"modules": modules, "translation-units": [unit]}}, **PLACES).counts == {"m.h": 1}


def test_cut_off_scan_is_refused(read):
    with pytest.raises(InputError, match="cut off"):
        read({"s": '{"translation-units": [{"file-deps": ['})


def test_msvc_pch_users_depend_on_what_its_maker_reads(read):
    database = [
        {
            "directory": "C:/P/b",
            "file": f"C:/P/{name}.cpp",
            "command": f"cl.exe /{flag}Pch.h /FpApp.pch /Foobj\\ /c C:\\P\\{name}.cpp",
        }
        for name, flag in (("Pch", "Yc"), ("Main", "Yu"))
    ]
    files = {
        "Pch.cpp.json": msvc("pch.cpp", "heavy.h"),
        "Main.cpp.json": msvc("main.cpp", PCH="c:\\p\\b\\app.pch"),
    }
    found = read(files | {"compile_commands.json": database})

    assert (found.keys, found.counts) == (["obj/Main.obj", "obj/Pch.obj"], {"heavy.h": 2, "Pch.cpp": 2})
    assert read(files).codes == ["pch_users_unknown"]


def test_unknown_msvc_version_is_refused(read):
    with pytest.raises(InputError, match=r"version 2\.0"):
        read({"a.cpp.json": msvc("a.cpp", version="2.0")})


def test_visual_studio_scan_counts_only_where_the_compilation_left_no_record(read):
    def written(source, **data):
        return {"Version": "1.1", "Data": {"Source": f"c:\\p\\{source}", **data}}

    files = {"a.cpp.ifc.d.json": written("a.cpp", Includes=["c:\\p\\x.h"])}
    for source in ("a.cpp", "b.cpp"):
        files[f"{source}.ifc.dt.d.json"] = written(source, Includes=["c:\\p\\y.h"])
        files[f"{source}.ifc.dt.md.json"] = written(source)

    found = read(files, root="c:/p")

    assert (found.sources, found.counts) == (["a.cpp", "b.cpp"], {"x.h": 1, "y.h": 1})
