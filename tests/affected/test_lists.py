"""From a changed file to the tests, in real builds."""

import json

import pytest

from tests.affected.projects import MAIN, PAIR, START, SUITE, SUITE_TESTS, Project, codes, with_cmake
from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact, write_files

# A changed file, with its sources, targets and tests.
REACH = {
    "include/net.h": (["net.c"], ["net", "net_test"], ["net", "net (c++)"]),
    "include/core.h": (["core.c"], ["core", "core_test", "net", "net_test"], ["core", "net", "net (c++)"]),
    "include/size.h": (["maker.c", "table.c"], ["maker", "table_test"], ["table"]),
    "plugin.c": (["plugin.c"], ["plugin"], ["host"]),
    "tool.c": (["tool.c"], ["tool"], ["spawn"]),
    "include/win/core.h": ([], [], []),
    "tests/samples/input.h": ([], [], ["net (c++)"]),
}


def lists(affected):
    assert not affected["everything"], affected["reasons"]
    return affected["sources"], affected["targets"], affected["tests"]


@pytest.mark.parametrize("path", REACH)
def test_a_change_is_followed_through_libraries_generators_and_plugins(suite, path):
    affected = suite.ask("--changed", path)
    assert (lists(affected), affected["reasons"]) == (REACH[path], [])


def test_makefiles_give_the_same_lists_and_the_units_are_those_that_rebuild(tmp_path):
    project = Project(tmp_path, SUITE, generator="Unix Makefiles")
    project.build.build()
    answers = {path: project.ask("--changed", path) for path in REACH}

    assert {path: lists(each) for path, each in answers.items()} == REACH
    assert project.build.rebuilt_by("include/size.h") == answers["include/size.h"]["units"]


@pytest.mark.parametrize(
    ("flags", "code"), [(["--preprocess"], "not_yet_generated"), ([], "includes_unfollowed")]
)
def test_before_the_build_a_unit_that_needs_a_generated_header_counts_as_affected(tmp_path, flags, code):
    project = Project(tmp_path, SUITE)
    affected = project.ask("--changed", "tool.c", *flags)

    assert lists(affected) == (["table.c", "tool.c"], ["table_test", "tool"], ["spawn", "table"])
    assert affected["to_build"] == ["spawn_test", "table_test", "tool"]
    assert codes(affected) == [code]


def test_a_configured_folder_is_scanned_with_the_files_that_configuring_wrote(tmp_path):
    cmake = f"""{START}file(WRITE ${{CMAKE_BINARY_DIR}}/config.h "#include <inner.h>")
file(WRITE ${{CMAKE_BINARY_DIR}}/download/CMakeLists.txt "")
include_directories(${{CMAKE_BINARY_DIR}} .)
add_subdirectory(src)
"""
    files = {
        "CMakeLists.txt": cmake,
        "src/CMakeLists.txt": "add_executable(a a.c)\nadd_executable(b b.c)\nadd_test(a a)\nadd_test(b b)\n",
        "src/a.c": '#include "config.h"\n',
        "src/b.c": '#ifdef _WIN32\n#include "sdk.h"\n#endif\n',
        "inner.h": "",
    }
    affected = Project(tmp_path, files, generator="Unix Makefiles").ask("--changed", "inner.h")
    assert (lists(affected), affected["reasons"]) == ((["src/a.c"], ["a"], ["a"]), [])


def test_an_input_without_units_is_refused(tmp_path):
    done = buildimpact(
        "affected", write_files(tmp_path / "p", {"a.h": ""}), "--changed", "a.h", "--list", "units"
    )
    assert done.returncode == 2 and "no units" in done.stderr


def test_a_scan_follows_the_branches_of_other_platforms(tmp_path):
    files = {"a.c": '#ifdef _WIN32\n#include "win.h"\n#endif\n', "b.c": "", "win.h": ""}
    affected = answer("affected", write_files(tmp_path / "p", files), "--changed", "win.h")
    assert lists(affected) == (["a.c"], None, None)


def test_everything_leaves_out_targets_that_a_plain_build_does(tmp_path):
    project = Project(
        tmp_path, with_cmake(PAIR, "add_custom_target(format COMMAND ${CMAKE_COMMAND} -E true)")
    )
    project.build.build("--target", "all", "format")
    assert project.ask("--changed", "CMakeLists.txt")["to_build"] == ["a", "b"]


def test_meson_tests_are_affected_through_a_shared_library_that_relinks_nothing(tmp_path):
    checkout = Checkout.create(tmp_path / "p")
    checkout.commit(
        {
            "meson.build": """project('p', 'c')
net = shared_library('net', 'net.c', version: '1.2.3')
plugin = shared_module('plugin', 'plugin.c')
test('net', executable('net_test', 'main.c', link_with: net), suite: 'fast')
test('host', executable('host', 'main.c'), depends: plugin)
""",
            "net.c": "int net;\n",
            "plugin.c": "int plugin;\n",
            "main.c": MAIN,
        }
    )
    run("meson", "setup", tmp_path / "build", checkout.folder)

    def ask(path):
        return answer("affected", tmp_path / "build", "--preprocess", "--changed", path)

    assert lists(ask("net.c")) == (["net.c"], ["net", "net_test"], ["net"])
    assert lists(ask("plugin.c")) == (["plugin.c"], ["plugin"], ["host"])
    assert ask("plugin.c")["to_build"] == ["host", "plugin"]
    assert codes(ask("meson.build")) == ["build_file_changed"]


def test_scripts_fixtures_and_tests_outside_the_default_build(tmp_path):
    more = """add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/run.sh)
add_executable(extra EXCLUDE_FROM_ALL extra.c)
add_test(NAME extra COMMAND extra)
add_test(NAME first COMMAND b first)
set_tests_properties(a PROPERTIES FIXTURES_SETUP database)
set_tests_properties(b PROPERTIES FIXTURES_REQUIRED database DEPENDS first)
"""
    project = Project(tmp_path, with_cmake(PAIR, more) | {"run.sh": "", "extra.c": MAIN})
    project.build.build()

    by_fixture = project.ask("--changed", "a.c")
    assert by_fixture["tests"] == ["a", "b", "extra", "first", "script"]
    assert (codes(by_fixture), by_fixture["to_build"]) == (
        ["tests_opaque", "tests_unbuilt"],
        ["a", "b", "extra"],
    )
    assert project.ask("--changed", "b.c")["tests"] == ["b", "extra", "first", "script"]
    assert project.ask("--changed", "second/other.h")["tests"] == ["extra"]


def test_a_plugin_or_a_copied_file_that_no_test_names_may_be_loaded_by_any(tmp_path):
    more = """add_library(plugin MODULE plugin.c)
add_custom_command(OUTPUT in.csv COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/data.csv in.csv
  DEPENDS data.csv)
add_custom_target(data ALL DEPENDS in.csv)
"""
    project = Project(tmp_path, with_cmake(PAIR, more) | {"plugin.c": "int plugin;\n", "data.csv": ""})
    for path, target in (("plugin.c", "plugin"), ("data.csv", "data")):
        affected = project.ask("--changed", path, "--preprocess")
        assert (affected["targets"], affected["tests"]) == ([target], ["a", "b"])
        assert codes(affected) == ["outputs_unclaimed"]


LISTING = '#include <stdio.h>\nint main(void) {{ return puts("{0}.\\n  {1}") < 0; }}\n'


@pytest.mark.parametrize("mode", ["POST_BUILD", "PRE_TEST"])
def test_discovered_tests_are_run_even_before_their_names_are_known(tmp_path, mode):
    cmake = f"""{START}include(GoogleTest)
foreach(name a b)
  add_executable(${{name}} ${{name}}.c)
  gtest_discover_tests(${{name}} DISCOVERY_MODE {mode})
endforeach()
"""
    files = {"CMakeLists.txt": cmake, "a.c": LISTING.format("A", "One"), "b.c": LISTING.format("B", "One")}
    project = Project(tmp_path, files)
    early = ("--changed", "a.c", "--preprocess")
    assert (project.ask(*early)["tests"], codes(project.ask(*early))) == (None, ["tests_unnamed"])
    refused = project.run(*early, "--list", "tests")
    assert (refused.returncode, refused.stdout) == (2, "") and "--ctest-exclude" in refused.stderr

    pattern = project.run(*early, "--ctest-exclude").stdout.strip()
    project.build.build("--target", *project.ask(*early)["to_build"])
    ran = run("ctest", "--test-dir", project.build.folder, "-E", pattern).stdout
    assert "A.One" in ran and "out of 1" in ran

    assert (project.ask(*early)["tests"], codes(project.ask(*early))) == (["A.One"], ["tests_discovered"])


def test_lists_are_one_name_a_line_with_the_reasons_on_stderr(suite):
    done = suite.run("--changed", "tests/expected.csv", "--list", "tests", "--limit", "1")
    assert (done.returncode, done.stdout.splitlines()) == (0, SUITE_TESTS)
    assert "tests/expected.csv" in done.stderr and "[effect_unknown]" in done.stderr

    assert suite.run("--changed", "include/net.h", "--list", "targets", "-0").stdout == "net\0net_test\0"
    assert suite.run("--changed", "include/win/core.h", "--list", "units").stdout == ""
    assert suite.run("--list", "units", "--format", "json").returncode == 2


def test_text_and_csv_name_the_same_things(suite):
    text = suite.run("--changed", "tool.c").stdout
    assert text.startswith(
        "The change affects 1 of 10 units, 1 of 10 targets, 1 of 6 tests.\n\nSources\n  tool.c"
    )
    assert suite.run("--changed", "tool.c", "--format", "csv").stdout.splitlines()[-2:] == [
        "target,tool",
        "test,spawn",
    ]


def test_the_partial_database_holds_the_builds_own_entries(suite, tmp_path):
    whole = suite.build.folder / "compile_commands.json"
    before = whole.read_text()
    suite.run("--changed", "include/size.h", "--compile-commands", tmp_path / "new/part.json")
    wanted = [entry for entry in json.loads(before) if entry["file"].endswith(("/maker.c", "/table.c"))]
    assert json.loads((tmp_path / "new/part.json").read_text()) == wanted

    done = suite.run("--changed", "tool.c", "--compile-commands", whole)
    assert (done.returncode, whole.read_text()) == (2, before)


def test_a_database_alone_gives_units_and_refuses_to_list_tests(tmp_path):
    root = tmp_path / "p"
    entries = [
        {"directory": str(root), "file": "a.c", "arguments": ["cc", *flags, "-c", "a.c", "-o", output]}
        for output, flags in (("with.o", ["-DWITH"]), ("without.o", []))
    ]
    files = {
        "a.c": '#ifdef WITH\n#include "a.h"\n#endif\n',
        "a.h": "",
        "compile_commands.json": json.dumps(entries),
    }
    question = (
        "affected",
        write_files(root, files) / "compile_commands.json",
        "--preprocess",
        "--changed",
        "a.h",
    )

    affected = answer(*question, "--compile-commands", tmp_path / "part.json")
    assert (affected["units"], affected["targets"], affected["tests"]) == (["with.o"], None, None)
    assert json.loads((tmp_path / "part.json").read_text()) == entries[:1]
    assert buildimpact(*question, "--list", "tests").returncode == 2
