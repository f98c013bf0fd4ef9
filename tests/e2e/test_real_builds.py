"""The report against what real build tools rerun."""

import shutil

import pytest

from tests.support.builds import GENERATORS, CMakeBuild, run, touch
from tests.support.tools import answer, buildimpact, write_files

each_generator = pytest.mark.parametrize("generator", GENERATORS)
START = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
MAIN = "int main(void) { return 0; }\n"


def counts(report):
    return {row["path"]: row["units"] for row in report["headers"]}


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def project(source, lists, files, *settings, **options):
    write_files(source, {"CMakeLists.txt": START + lists, **files})
    return CMakeBuild(source, *settings, **options)


@each_generator
def test_report_equals_what_reruns_for_each_header(tmp_path, generator):
    build = CMakeBuild.of_sample(tmp_path / "sample", generator=generator)
    compiled = build.build()
    headers = [
        path
        for path in build.source.rglob("*")
        if path.suffix in (".h", ".def") and "CMakeFiles" not in path.parts
    ]

    report = answer("report", build.folder)

    reran = {str(path.relative_to(build.source)): len(build.rebuilt_by(path)) for path in headers}
    assert counts(report) == {path: units for path, units in reran.items() if units}
    assert (report["total_units"], report["complete"], codes(report)) == (len(compiled), True, [])


@each_generator
def test_precompiled_header_and_built_generator_are_followed(tmp_path, generator):
    lists = """add_executable(tool tool.c)
add_custom_command(OUTPUT gen.h COMMAND tool > gen.h DEPENDS tool table.txt)
add_library(lib a.c b.c gen.h)
target_include_directories(lib PRIVATE ${CMAKE_BINARY_DIR})
add_subdirectory(sub)
add_library(extra EXCLUDE_FROM_ALL b.c)
"""
    files = {
        "tool.c": '#include "tool.h"\n' + MAIN,
        "a.c": '#include "gen.h"\n',
        "sub/CMakeLists.txt": "add_library(sub c.c d.c)\ntarget_precompile_headers(sub PRIVATE ../pch.h)\n",
        "pch.h": '#include "inner.h"\n',
        **dict.fromkeys(["tool.h", "table.txt", "inner.h", "b.c", "sub/c.c", "sub/d.c"], ""),
    }
    build = project(tmp_path / "p", lists, files, generator=generator, folder=tmp_path / "out")
    build.build()

    report = answer("report", build.folder)

    reran = {path: len(build.rebuilt_by(path)) for path in ("tool.h", "tool.c", "table.txt", "inner.h")}
    assert reran == {"tool.h": 2, "tool.c": 2, "table.txt": 1, "inner.h": 3}
    assert reran.items() <= counts(report).items()
    assert (report["total_units"], codes(report)) == (6, [])

    build.build("--target", "extra")
    build.rebuilt_by("b.c")
    report = answer("report", build.folder)
    assert (report["total_units"], codes(report)) == (7, [])


@each_generator
def test_report_follows_a_build_through_its_life(tmp_path, generator):
    lists = "option(OLD old ON)\nadd_library(a a.c b.c)\nif(OLD)\nadd_library(old a.c)\nendif()\n"
    files = {"a.c": '#include "x.h"\n', "b.c": "broken", "x.h": ""}
    build = project(tmp_path, lists, files, generator=generator)

    def state():
        report = answer("report", build.folder)
        return report["total_units"], report["complete"]

    assert "pass --preprocess or build first" in buildimpact("report", build.folder).stderr
    build.build("--", *(["-k0"] if generator == "Ninja" else ["-k"]), check=False)
    assert state() == (3, False)

    write_files(tmp_path, {"b.c": ""})
    build.configure("-DOLD=OFF")
    build.build()
    assert state() == (2, True)

    write_files(tmp_path, {"b.c": "broken again"})
    touch(tmp_path / "b.c")
    assert state() == (2, True)
    build.build(check=False)
    assert state() == (2, False)


def test_multi_config_counts_the_configuration_that_was_built(tmp_path):
    files = {"a.c": '#ifdef NDEBUG\n#include "x.h"\n#endif\n', "x.h": ""}
    build = project(tmp_path, "add_library(a a.c)\n", files, generator="Ninja Multi-Config")
    build.build("--config", "Release")

    report = answer("report", build.folder)

    assert (report["total_units"], counts(report), codes(report)) == (1, {"x.h": 1}, [])


def test_name_that_ninja_splits_is_whole_in_the_report(tmp_path):
    build = project(tmp_path, "add_library(a a.c)\n", {"a.c": '#include "R&D/x.h"\n', "R&D/x.h": ""})
    build.build()

    assert counts(answer("report", build.folder)) == {"R&D/x.h": 1}


def test_meson_with_a_precompiled_header_here_and_as_an_archive(tmp_path):
    meson = """project('p', 'c')
executable('app', 'src/a.c', 'src/b.c', c_pch: 'pch/p.h')
library('l', 'src/b.c')
"""
    files = {
        "meson.build": meson,
        "src/a.c": MAIN,
        "src/b.c": "",
        "pch/p.h": '#include "../x.h"\n',
        "x.h": "",
    }
    source = write_files(tmp_path / "p", files)
    run("meson", "setup", "build", cwd=source)
    run("ninja", "-C", source / "build")
    archive = shutil.make_archive(tmp_path / "records", "tar", source, "build")

    report = answer("report", source / "build")

    touch(source / "x.h")
    reran = run("ninja", "-C", source / "build").stdout.count("ompiling ")
    assert (counts(report), report["total_units"], codes(report)) == ({"x.h": reran, "pch/p.h": 3}, 4, [])
    shutil.rmtree(source)
    assert counts(answer("report", archive)) == counts(report)


def test_automake_with_subfolders_and_an_unbuilt_test(tmp_path):
    files = {
        "configure.ac": "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\n"
        "AC_CONFIG_FILES([Makefile src/Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = src\n",
        "src/Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c sub/u.c\ncheck_PROGRAMS = t\n",
        "src/main.c": '#include "../x.h"\n' + MAIN,
        "src/sub/u.c": '#include "../../x.h"\n#include "u.h"\n',
        **dict.fromkeys(["src/t.c", "src/sub/u.h", "x.h"], ""),
    }
    source = write_files(tmp_path / "p", files)
    build = source / "build"
    build.mkdir()
    run("autoreconf", "-i", cwd=source)
    run("sh", "../configure", cwd=build)
    run("make", "-C", "src", "main.o", cwd=build)
    assert codes(answer("report", build)) == ["units_without_records"]
    run("make", cwd=build)

    report = answer("report", build)

    assert (counts(report), report["total_units"], codes(report)) == ({"x.h": 2, "src/sub/u.h": 1}, 2, [])
