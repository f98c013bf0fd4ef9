"""Real builds: the predicted totals are those of the next build, however that is set up."""

import os

import pytest

from tests.fixes.projects import header, reason, source
from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import answer, require

CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(sample C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(HAVE_FAST "" OFF)
configure_file(config.h.in config.h)
add_custom_command(OUTPUT zero.h DEPENDS zero.txt
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_SOURCE_DIR}/zero.cmake ${CMAKE_SOURCE_DIR}/zero.txt)
add_executable(app src/main.c src/idle.c src/clock.c src/mode.c src/zero.c zero.h)
target_include_directories(app PRIVATE include src ${CMAKE_BINARY_DIR})
install(FILES include/public.h include/legacy.h DESTINATION include)
if(PCH)
  target_precompile_headers(app PRIVATE src/ticks.h)
endif()
"""
MESON = """
project('sample', 'c')
configure_file(input: 'config.h.in', output: 'config.h', format: 'cmake', configuration: {})
executable('app', 'src/main.c', 'src/idle.c', 'src/clock.c', 'src/mode.c',
  include_directories: ['include', 'src'], c_pch: 'pch/pch.h')
install_headers('include/public.h', 'include/legacy.h')
"""
FILES = {
    ".gitignore": "/build\n",
    "CMakeLists.txt": CMAKE,
    "meson.build": MESON,
    "pch/pch.h": source("#include <stddef.h>"),
    "zero.cmake": "file(READ ${CMAKE_ARGV3} text)\nfile(WRITE zero.h ${text})\n",
    "zero.txt": "#define ZERO 0\n",
    "src/zero.c": source('#include "zero.h"', "int zero = ZERO;"),
    "config.h.in": "#cmakedefine HAVE_FAST\n",
    "include/legacy.h": header("struct legacy { int id; };"),
    "include/public.h": header('#include "legacy.h"', "int idle(void);"),
    "src/ticks.h": header("static inline int ticks(void) { return 3; }"),
    "src/unused.h": header("struct unused { int id; };"),
    "src/settings.h": header('#include "config.h"', "struct settings { int id; };"),
    "src/api.h": header('#include "ticks.h"', '#include "unused.h"', "int now(void);", "int mode(void);"),
    "src/clock.c": source('#include "api.h"', "int now(void) { return ticks(); }"),
    "src/idle.c": source('#include "../include/public.h"', "int idle(void) { return __FILE__[0] == 0; }"),
    "src/mode.c": source(
        '#include "settings.h"', "int mode(void) {", "#ifdef HAVE_FAST", "return 1;", "#endif", "return 0; }"
    ),
    "src/main.c": source('#include "api.h"', "int main(void) { return now() - 3 + mode(); }"),
}
CLANG = "-DCMAKE_C_COMPILER=clang"
SETUPS = {
    "ninja": ["-GNinja"],
    "make": ["-GUnix Makefiles"],
    "gcc with LTO and coverage": ["-GNinja", "-DCMAKE_C_FLAGS=-O2 -g -flto --coverage -Werror"],
    "clang with LTO": [
        "-GNinja",
        CLANG,
        "-DCMAKE_C_FLAGS=-O2 -g -flto",
        "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=gold",
    ],
    "ccache": ["-GNinja", "-DCMAKE_C_COMPILER_LAUNCHER=ccache"],
    "gcc with a precompiled header": ["-GNinja", "-DPCH=ON"],
    "clang with a precompiled header": ["-GNinja", CLANG, "-DPCH=ON"],
    "unity": ["-GNinja", "-DCMAKE_UNITY_BUILD=ON"],
}


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def fix_and_rebuild(checkout, build, rebuild, *flags):
    """The report of `fix`, once its totals have been held to those of real builds."""
    run(*rebuild)
    before, untouched, patch = answer("report", build), times(build), checkout.folder.parent / "fix.patch"
    report = answer("fix", build, "--output", patch, *flags)
    assert times(build) == untouched and not checkout.git("status", "--porcelain")
    checkout.git("apply", patch)
    run(*rebuild)
    run(build / "app")
    after = answer("report", build)
    for predicted, real in ((report["before"], before), (report["after"], after)):
        assert predicted == {"pairs": real["total_pairs"], "parsed_bytes": real["parsed_bytes"]}
    return report


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    created = Checkout.create(tmp_path / "project")
    created.commit(FILES)
    return created


def cmake(checkout, build, *options, source_folder=None):
    run(require("cmake"), "-S", source_folder or checkout.folder, "-B", build, *options)
    return ["cmake", "--build", build]


@pytest.mark.parametrize("setup", SETUPS)
def test_predicted_totals_are_the_real_ones(checkout, tmp_path, setup):
    for program in {"clang", "ccache"} & {*setup.split()}:
        require(program)
    build = tmp_path / "build"

    report = fix_and_rebuild(checkout, build, cmake(checkout, build, *SETUPS[setup]))

    assert ("src/api.h", "src/unused.h") in {(row["from"], row["to"]) for row in report["fixes"]}
    assert "only --public" in reason(report, "include/public.h", "include/legacy.h")
    # Neither a precompiled header nor a neighbour in a unity source has hidden that clock.c needs ticks.h.
    run("gcc", "-Werror", "-fsyntax-only", checkout.folder / "src/clock.c")
    assert "config.h" in run("gcc", "-MM", f"-I{build}", checkout.folder / "src/mode.c").stdout


def test_build_folder_in_a_checkout_that_is_reached_through_a_link(checkout, tmp_path):
    os.symlink(checkout.folder, link := tmp_path / "link")
    rebuild = cmake(checkout, link / "build", "-GNinja", source_folder=link)

    report = fix_and_rebuild(checkout, link / "build", rebuild, "--public")

    assert ("include/public.h", "include/legacy.h") in {(row["from"], row["to"]) for row in report["fixes"]}


def test_meson_with_relative_paths_and_a_precompiled_header(checkout):
    build = checkout.folder / "build"
    run(require("meson"), "setup", build, checkout.folder)

    report = fix_and_rebuild(checkout, build, ["ninja", "-C", build])

    assert report["fixes"]
    assert "only --public" in reason(report, "include/public.h", "include/legacy.h")
