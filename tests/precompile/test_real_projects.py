"""`precompile` on real builds, whose advice is then taken and built."""

import re

import pytest

from tests.support.builds import CMakeBuild, run
from tests.support.git import Checkout
from tests.support.server import Server
from tests.support.tools import answer, buildimpact, require, write_files

COMMON = (
    "#include <math.h>\n#include <pthread.h>\n#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
)
UNITS = {f"src/u{n}.c": f"{COMMON}int u{n};\n" for n in range(12)}
MAIN = {"main.c": COMMON + "int main(void) { return 0; }\n"}
LISTS = f"""cmake_minimum_required(VERSION 3.18)
project(p C)
add_library(core {" ".join(UNITS)} odd.c gnu.c)
set_source_files_properties(odd.c PROPERTIES COMPILE_OPTIONS -O1)
add_executable(app main.c)
target_link_libraries(app core)
"""
FILES = {
    **UNITS,
    **MAIN,
    "odd.c": COMMON,
    "gnu.c": "#define _GNU_SOURCE\n#include <stdio.h>\nvoid *needs_it = asprintf;\n",
}


def built(folder, files, *settings, lists=LISTS):
    """With even timings, so that the load of the machine has no say in the advice."""
    write_files(folder / "p", {"CMakeLists.txt": lists, **files})
    build = CMakeBuild(folder / "p", *settings, folder=folder / "out")
    build.build()
    even_timings(build.folder)
    return build


def even_timings(folder):
    log = folder / ".ninja_log"
    log.write_text(re.sub(r"(?m)^\d+\t\d+\t", "0\t500\t", log.read_text()))


def take_advice(build, *flags):
    report = answer("precompile", build.folder, "--output", build.source / "pch.cmake", *flags)
    with (build.source / "CMakeLists.txt").open("a") as lists:
        lists.write("include(pch.cmake)\n")
    return {each["target"]: each for each in report["targets"]}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return built(tmp_path_factory.mktemp("plain"), FILES)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_advice_builds_as_written_and_then_needs_no_change(tmp_path, compiler):
    build = built(tmp_path, FILES, f"-DCMAKE_C_COMPILER={require(compiler)}", "-DCMAKE_C_FLAGS=-Werror")

    targets = take_advice(build)

    assert {"<math.h>", "<stdlib.h>"} <= set(targets["core"]["headers"])
    assert (targets["core"]["units"], targets["app"]["reuse_from"]) == (12, "core")
    assert {each["path"] for each in targets["core"]["skipped_sources"]} == {"odd.c", "gnu.c"}
    assert sum("cmake_pch" in each for each in build.build()) == 1
    commands = run("ninja", "-C", build.folder, "-t", "commands").stdout.splitlines()
    assert sum("cmake_pch" in each and ".c.o -c" in each for each in commands) == 13
    even_timings(build.folder)
    assert "need no change" in buildimpact("precompile", build.folder).stdout


def test_a_project_that_has_one_is_told_what_to_add_and_to_drop(tmp_path):
    lists = LISTS.replace(" odd.c gnu.c", "") + "target_precompile_headers(core PRIVATE <math.h> <regex.h>)\n"
    build = built(tmp_path, UNITS | MAIN, lists=lists)

    core = take_advice(build)["core"]

    assert (core["current"], core["drop"]) == (["<math.h>", "<regex.h>"], ["<regex.h>"])
    assert "<stdlib.h>" in core["add"]
    build.build()
    header = (build.folder / "CMakeFiles/core.dir/cmake_pch.h").read_text()
    assert re.findall("#include (.*)", header) == core["headers"]


def test_measuring_finds_a_unit_that_clashes_and_leaves_the_build_folder_alone(tmp_path):
    units = {f"u{n}.cc": "#include <stdlib.h>\n#include <string>\n" for n in range(6)}
    lists = (
        f"cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nadd_library(core {' '.join(units)} x.cc)\n"
    )
    build = built(tmp_path, {**units, "x.cc": "int div;\n"}, lists=lists)
    before = {path: path.stat().st_mtime_ns for path in build.folder.rglob("*")}

    core = take_advice(build, "--measure")["core"]

    assert before == {path: path.stat().st_mtime_ns for path in build.folder.rglob("*")}
    assert ([each["path"] for each in core["skipped_sources"]], core["measured"]["units"]) == (["x.cc"], 6)
    assert any("cmake_pch" in each for each in build.build())


def test_advice_keeps_the_linkage_and_the_settings_that_sources_give_to_headers(tmp_path):
    filler = "".join(f"int {{0}}{n}(int, int);\n" for n in range(3000))
    level = "#pragma once\n#ifndef {0}\n#define {0} 0\n#endif\nstatic const int {1} = {0};\n"
    library = {"lua.h": "#pragma once\n" + filler.format("lua"), "log.h": level.format("LEVEL", "level")}
    library["log.h"] += filler.format("log")
    text = 'extern "C" {\n#include <lua.h>\n}\n#include <log.h>\n#include "own.h"\n'
    units = {f"u{n}.cc": text for n in range(16)} | {
        "u0.cc": f"{text}#ifndef LEVEL\n#define LEVEL 1\n#endif\n#include <log.h>\n",
        "u1.cc": f'#define LEVEL 2\n{text}static_assert(level == 2, "");\n',
        "u2.cc": f'#define TAG 2\n{text}static_assert(tag == 2, "");\n',
    }
    lists = f"""cmake_minimum_required(VERSION 3.18)
project(p CXX)
include_directories(SYSTEM {write_files(tmp_path / "library", library)})
add_library(core {" ".join(units)})
"""
    checkout = Checkout.create(tmp_path / "p")
    checkout.commit({"own.h": level.format("TAG", "tag") + filler.format("own")})
    for number in range(6):
        checkout.commit({"README": str(number)})
    build = built(tmp_path, units, lists=lists)

    core = take_advice(build)["core"]

    assert (core["headers"], [each["path"] for each in core["skipped_sources"]]) == (["<log.h>"], ["u1.cc"])
    assert any("cmake_pch" in each for each in build.build())


def test_mesons_advice_builds_as_it_is_shown(tmp_path):
    sources = ", ".join(map(repr, UNITS))
    write_files(tmp_path, {**UNITS, "meson.build": f"project('p', 'c')\nstatic_library('core', {sources})\n"})
    run("meson", "setup", "out", cwd=tmp_path)
    run("ninja", "-C", tmp_path / "out")
    even_timings(tmp_path / "out")

    script = answer("precompile", tmp_path / "out")["script"]

    keyword, path = re.search(r"//   (c_pch: .*'(.*)')", script).groups()
    meson = (tmp_path / "meson.build").read_text().removesuffix(")\n") + f", {keyword})\n"
    write_files(tmp_path, {path: script, "meson.build": meson})
    assert "Precompiling header" in run("ninja", "-C", tmp_path / "out").stdout
    even_timings(tmp_path / "out")
    assert "need no change" in buildimpact("precompile", tmp_path / "out").stdout


@pytest.mark.parametrize("form", ["text", "markdown", "csv"])
def test_every_format_names_the_headers(plain, form):
    assert "<stdlib.h>" in buildimpact("precompile", plain.folder, "--format", form).stdout


def test_a_scan_cannot_answer_and_says_what_can(plain):
    done = buildimpact("precompile", plain.source)

    assert (done.returncode, "--preprocess" in done.stderr) == (2, True)


def test_a_folder_that_is_only_configured_gets_advice_with_preprocess(plain, tmp_path):
    configured = CMakeBuild(plain.source, folder=tmp_path / "configured")

    [core, _] = answer("precompile", configured.folder, "--preprocess")["targets"]

    assert ("<stdlib.h>" in core["headers"], core["seconds_saved"]) == (True, None)


def test_a_stored_commit_gives_the_advice_and_says_what_it_could_not_check(plain, tmp_path):
    commit = Checkout.create(plain.source).commit({})
    with Server(f"sqlite:///{tmp_path}/service.db") as server:
        token = server.token("p", "write")
        answer("push", plain.folder, "--url", server.url, "--project", "p", env={"BUILDIMPACT_TOKEN": token})

        stored = server.request("GET", f"/api/v1/projects/p/commits/{commit}/precompile", token).json()

    assert "<stdlib.h>" in stored["targets"][0]["headers"]
    assert "target_precompile_headers(core PRIVATE" in stored["script"]
    assert "sources_not_checked" in [each["code"] for each in stored["warnings"]]


def test_a_macro_that_only_older_standards_needed_keeps_no_unit_from_the_header(tmp_path):
    text = "#define __STDC_FORMAT_MACROS\n#define __STDC_LIMIT_MACROS\n#include <cinttypes>\n"
    sources = {f"u{n}.cc": text for n in range(12)}
    lists = f"cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nadd_library(core {' '.join(sources)})\n"

    [advice] = answer("precompile", built(tmp_path, sources, lists=lists).folder)["targets"]

    assert (advice["units"], advice["skipped_sources"]) == (12, [])
