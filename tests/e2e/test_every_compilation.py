"""Each compilation of a real build counts, and counts once."""

import json
import shutil

import pytest

from tests.support.builds import GENERATORS, CMakeBuild, run, touch
from tests.support.rebuilds import RealBuild, codes, objects_in
from tests.support.tools import answer, require, write_files

each_generator = pytest.mark.parametrize("generator", GENERATORS)
READER = '#include "shape.h"\n'
MAIN = "int main(void) { return 0; }\n"
FILES = {"shape.h": "enum { SIDES = 3 };\n", "a.c": READER, "b.c": READER, "c.c": ""}
MAKEFILE = "all: a.o b.o c.o\n%.o: %.c ; cc -MMD -c $< -o $@\n-include *.d\n"


def cmake_build(tmp_path, lists, files, generator="Ninja"):
    start = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nset(S ${CMAKE_SOURCE_DIR})\n"
    source = write_files(tmp_path, FILES | files | {"CMakeLists.txt": start + lists})
    folder = CMakeBuild(source, generator=generator).folder
    return RealBuild(source, folder, ("cmake", "--build", "."))


@each_generator
def test_compilers_that_custom_commands_and_scripts_call(tmp_path, generator):
    lists = """add_custom_command(OUTPUT boot.bin DEPFILE boot.d
  COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C cc -MD -MT boot.bin -MF boot.d -c ${S}/a.c -o boot.o
  COMMAND cp boot.o boot.bin)
add_custom_command(OUTPUT script.o DEPFILE script.d COMMAND sh ${S}/compile.sh ${S})
add_custom_command(OUTPUT plain.o DEPENDS b.c shape.h COMMAND cc -c ${S}/b.c -o plain.o)
add_custom_command(OUTPUT listing.txt DEPENDS b.c COMMAND cc -E ${S}/b.c -o listing.txt)
add_library(p c.c boot.bin script.o plain.o listing.txt)
"""
    build = cmake_build(tmp_path, lists, {"compile.sh": 'cc -MD -c "$1/b.c" -o script.o\n'}, generator)

    assert build.report()["total_units"] == 4
    assert build.compare("shape.h") == (3, 3, ["custom_headers_unknown"])


@pytest.mark.parametrize(
    ("flag", "units", "warned"), [("-MMD", 2, "records_unlisted"), ("", 1, "sub_builds_unread")]
)
def test_external_project_that_plain_make_builds(tmp_path, flag, units, warned):
    lists = """include(ExternalProject)
ExternalProject_Add(ext SOURCE_DIR ${S}/ext CONFIGURE_COMMAND "" INSTALL_COMMAND "" BUILD_ALWAYS ON
  BUILD_COMMAND make -f ${S}/ext/Makefile S=${S})
add_library(p a.c c.c)
"""
    makefile = f"b.o: $(S)/b.c $(S)/shape.h ; cc {flag} -c $< -o $@\n"
    build = cmake_build(tmp_path, lists, {"ext/Makefile": makefile})

    assert build.report()["complete"] is bool(flag)
    assert build.compare("shape.h") == (units, 2, [warned])


def test_make_that_a_custom_target_runs_among_the_sources_is_not_left_out_in_silence(tmp_path):
    lists = "add_custom_target(e ALL COMMAND make -C ${S}/ext)\nadd_library(p a.c)\n"
    build = cmake_build(tmp_path, lists, {"ext/Makefile": "b.o: ../b.c ; cc -c $< -o $@\n"})

    report = build.report()

    assert (report["complete"], codes(report)) == (False, ["sub_builds_unread"])


def test_implicit_depends_of_a_custom_command(tmp_path):
    lists = """add_custom_command(OUTPUT boot.o IMPLICIT_DEPENDS C ${S}/a.c COMMAND cc -c ${S}/a.c -o boot.o)
add_library(p b.c c.c boot.o)
"""
    build = cmake_build(tmp_path, lists, {}, "Unix Makefiles")

    assert build.compare("shape.h")[:2] == (2, 2)


@pytest.mark.parametrize(
    ("rule", "path", "units"),
    [
        ("b.o: b.c ; cc -MMD -MF b.pp -c $< -o $@\n-include b.pp", "shape.h", 2),
        ("all: start.o\n%.o: %.s ; cc -c $< -o $@", "start.s", 1),
        ("c.o: data.bin", "data.bin", 1),
    ],
)
def test_what_a_plain_makefile_knows_beyond_its_d_files(tmp_path, rule, path, units):
    files = FILES | {"Makefile": f"{MAKEFILE}{rule}\n", "start.s": "", "data.bin": ""}
    build = RealBuild(write_files(tmp_path, files))

    assert build.compare(path) == (units, units, [])


def test_rule_that_writes_no_depfile_makes_the_answer_incomplete(tmp_path):
    build = RealBuild(write_files(tmp_path, FILES | {"Makefile": f"{MAKEFILE}b.o: b.c ; cc -c b.c\n"}))

    report = build.report()

    assert (report["total_units"], report["complete"], codes(report)) == (3, False, ["units_without_records"])


def test_header_that_a_subfolders_makefile_generates(tmp_path):
    files = {
        "Makefile": "all: ; $(MAKE) -C gen && $(MAKE) a.o\n%.o: %.c ; cc -MMD -c $<\n-include *.d\n",
        "gen/Makefile": "shape.h: shape.def ; cp $< $@\n",
        "gen/shape.def": "",
        "a.c": '#include "gen/shape.h"\n',
    }

    assert RealBuild(write_files(tmp_path, files)).compare("gen/shape.def") == (1, 1, [])


def test_automake_sibling_source_libtool_and_built_sources(tmp_path):
    files = {
        "configure.ac": "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile lib/Makefile app/Makefile lib/version.h])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = lib app\n",
        "lib/version.h.in": "",
        "shape.h": "",
        "lib/Makefile.am": "lib_LTLIBRARIES = libp.la\nlibp_la_SOURCES = a.c\n"
        "BUILT_SOURCES = table.h version.h\ntable.h: table.def\n\tcat $(srcdir)/table.def > $@\n",
        "lib/table.def": "",
        "lib/a.c": '#include "../shape.h"\n#include "table.h"\n',
        "lib/util.c": '#include "../shape.h"\n',
        "app/Makefile.am": "AM_CPPFLAGS = -I../lib\nbin_PROGRAMS = app\napp_SOURCES = main.c ../lib/util.c\n",
        "app/main.c": '#include "version.h"\n' + MAIN,
    }
    source = write_files(tmp_path, files)
    require("libtoolize")
    run("autoreconf", "-i", cwd=source)
    (source / "build").mkdir()
    run("sh", "../configure", cwd=source / "build")
    build = RealBuild(source, source / "build")

    assert build.report()["total_units"] == 4
    assert build.compare("shape.h") == (3, 3, [])
    assert build.compare("lib/table.def") == (2, 2, ["rebuild_upper_bound"])
    assert build.compare("lib/version.h.in") == (1, 1, ["rebuild_upper_bound"])

    for path in (*build.folder.rglob("*.lo"), *build.folder.rglob("*.o")):
        path.unlink()
    assert build.report()["total_units"] == 4


def test_database_of_an_incremental_build_hides_no_unit(tmp_path):
    build = RealBuild(write_files(tmp_path, FILES | {"Makefile": MAKEFILE}))
    touch(tmp_path / "c.c")
    run("bear", "--", "make", cwd=tmp_path)

    assert build.compare("shape.h") == (2, 2, ["records_unlisted"])

    (tmp_path / "b.o").unlink()
    assert (build.report()["total_units"], build.report()["complete"]) == (2, True)

    for name in ("a.o", "c.o"):
        (tmp_path / name).unlink()
    assert (codes(build.report()), build.report()["complete"]) == (["records_ignored"], False)


@pytest.mark.parametrize(
    ("making", "using", "complete"),
    [
        ("-MMD -x c-header pch.h -o pch.h.gch", "-include pch.h", True),
        ("-MMD -c pch.h", "", True),
        ("pch.h", "-include pch.h", False),
    ],
)
def test_precompiled_header_that_the_database_lacks(tmp_path, making, using, complete):
    write_files(tmp_path, FILES | {"pch.h": READER, "a.c": "" if using else '#include "pch.h"\n'})
    commands = {"a.c": f"gcc -MMD {using} -c a.c", "c.c": "gcc -MMD -c c.c"}
    for command in (f"gcc {making}", *commands.values()):
        run(*command.split(), cwd=tmp_path)
    entries = [{"directory": str(tmp_path), "file": file, "command": each} for file, each in commands.items()]
    write_files(tmp_path, {"compile_commands.json": json.dumps(entries)})

    report = answer("report", tmp_path, "--basis", "compiler", "--changed", "shape.h")

    assert (report["complete"], report["rebuild"]["units"]) == (complete, 2 * complete)


def test_database_of_every_call_counts_only_compilations(tmp_path):
    makefile = MAKEFILE.replace("; cc", "; cc -MM $< && cc -E $< -o $*.i && cc -fsyntax-only $< && cc")
    write_files(tmp_path, FILES | {"Makefile": makefile})
    build = RealBuild(tmp_path)
    calls = ("cc -MM {}.c", "cc -E {0}.c -o {0}.i", "cc -fsyntax-only {}.c", "cc -MMD -c {0}.c -o {0}.o")
    entries = [(f"{unit}.c", call.format(unit)) for call in calls for unit in "abc"]
    # As tools for editors add them.
    entries += [("shape.h", "cc -c a.c -o a.o"), ("shape.h", "cc -x c-header -c shape.h -o b.o")]
    entries.append(("included.c", "cc -c a.c -o a.o"))
    database = [{"directory": str(tmp_path), "file": file, "command": command} for file, command in entries]
    write_files(tmp_path, {"compile_commands.json": json.dumps(database)})

    assert answer("report", tmp_path, "--basis", "scan")["total_units"] == 3
    assert build.compare("shape.h") == (2, 2, [])


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_objects_with_other_endings(tmp_path, tool):
    command = "cc -MMD -MF $@.d -c $< -o $@"
    scripts = {
        "Makefile": f"all: a.rel b.pico c.tidy\n%.rel: %.c ; {command}\n%.pico: %.c ; {command}\n"
        "c.tidy: c.c ; cc -MM -MT $@ $< > c.d && touch $@\n-include *.d\n",
        "build.ninja": f"rule cc\n  command = {command.replace('$@', '$out').replace('$<', '$in')}\n"
        "  depfile = $out.d\n  deps = gcc\nrule cp\n  command = cp $in $out\n"
        "build a.rel: cc a.c\nbuild b.pico: cc b.c\nbuild c.old: cp c.c\n",
    }
    name = "Makefile" if tool == "make" else "build.ninja"
    build = RealBuild(write_files(tmp_path, FILES | {name: scripts[name]}), command=(tool,))

    assert build.report()["total_units"] == 2
    assert build.compare("shape.h") == (2, 2, [])


def test_cmake_toolchain_with_another_object_ending(tmp_path):
    build = cmake_build(tmp_path, "set(CMAKE_C_OUTPUT_EXTENSION .rel)\nadd_library(p a.c c.c)\n", {})

    assert build.compare("shape.h") == (1, 1, [])


def test_qmake_with_subprojects_a_precompiled_header_and_a_generator(tmp_path):
    common = "CONFIG -= qt\nTEMPLATE = lib\nCONFIG += staticlib\nINCLUDEPATH += $$PWD/..\n"
    files = {
        "p.pro": "TEMPLATE = subdirs\nSUBDIRS = one two\n",
        "one/one.pro": common + "SOURCES = a.c ../c.c\nCONFIG += debug_and_release\n",
        "one/a.c": READER,
        "two/two.pro": common + "CONFIG += precompile_header\nPRECOMPILED_HEADER = pch.h\nSOURCES = b.c\n"
        "DEFS = table.def\ndefs.input = DEFS\ndefs.output = table.c\ndefs.variable_out = SOURCES\n"
        "defs.commands = cat ${QMAKE_FILE_IN} > table.c\nQMAKE_EXTRA_COMPILERS += defs\n",
        "two/pch.h": READER,
        **dict.fromkeys(["two/b.c", "two/table.def", "c.c", "shape.h"], ""),
    }
    source, folder = write_files(tmp_path / "p", files), tmp_path / "build"
    folder.mkdir()
    run("qmake6", source / "p.pro", cwd=folder)
    build = RealBuild(source, folder)

    assert build.report()["total_units"] == len(objects_in(folder))
    assert build.compare("shape.h") == (4, 4, [])
    assert build.compare("two/table.def") == (1, 1, ["rebuild_upper_bound"])
    archive = shutil.make_archive(tmp_path / "records", "tar", folder)
    assert answer("report", archive, "--changed", "shape.h")["rebuild"]["units"] == 4


MODULES = {
    "part.cppm": 'module;\n#include "shape.h"\nexport module shape:part;\nexport int sides();\n',
    "shape.cppm": "export module shape;\nexport import :part;\n",
    "impl.cpp": "module shape;\n",
    "user.cpp": "import shape;\n",
    "other.cpp": "",
}


@pytest.mark.parametrize(
    ("compiler", "interface"),
    [
        ("g++ -std=c++20 -fmodules-ts -MMD", "-x c++ -c {0}.cppm -o {0}.o"),
        (
            "clang++ -std=c++20 -fprebuilt-module-path=. -MMD",
            "-x c++ -Xclang -emit-module-interface -c {0}.cppm -o {0}.pcm",
        ),
    ],
)
def test_module_interface_rebuilds_its_importers_without_any_build_graph(tmp_path, compiler, interface):
    # clang 14 has no partitions.
    files = (
        MODULES
        if compiler.startswith("g++")
        else MODULES | {"shape.cppm": MODULES["part.cppm"].replace(":part", "")}
    )
    interfaces = ["part", "shape"] if compiler.startswith("g++") else ["shape"]
    users = "-fmodule-file=shape.pcm" * compiler.startswith("clang")
    lines = [f"{compiler} {interface.format(name)}" for name in interfaces]
    lines += [f"{compiler} {users * (name == 'impl')} -c {name}.cpp" for name in ("impl", "user", "other")]
    write_files(tmp_path, files | {"shape.h": "", "build.sh": "set -e\n" + "\n".join(lines)})
    require(compiler.split()[0])

    report = RealBuild(tmp_path, command=("sh", "build.sh")).report("shape.h")

    assert (report["rebuild"]["units"], codes(report)) == (len(interfaces) + 2, [])
    assert report["total_units"] == len(interfaces) + 3


def test_tabs_of_an_arduino_sketch_are_one_unit(tmp_path):
    files = {
        "blink/blink.ino": READER,
        "blink/a_tab.ino": READER + '#include "tab.h"\n',
        "blink/motor.cpp": READER,
    }
    write_files(tmp_path, files | {"blink/shape.h": "", "blink/tab.h": "", "fade/fade.ino": ""})

    report = answer("report", tmp_path)

    counts = {row["path"]: row["units"] for row in report["headers"]}
    assert (report["total_units"], counts) == (
        3,
        {"blink/shape.h": 2, "blink/tab.h": 1, "blink/a_tab.ino": 1},
    )
