"""Whatever is unknown makes a list longer, with its reason."""

import json

import pytest

from tests.affected.projects import MAIN, PAIR, START, SUITE_TESTS, Project, codes, with_cmake
from tests.support.git import Checkout
from tests.support.pipelines import fetched
from tests.support.tools import answer, require, write_files

WAYS = {"last build": [], "preprocess": ["--preprocess"], "scan": []}


@pytest.fixture
def pair(tmp_path):
    project = Project(tmp_path, PAIR)
    project.build.build()
    return project


@pytest.fixture(params=WAYS)
def each_way(request, tmp_path):
    """A project that has a header in two search folders, and a function that asks about its change."""
    project = Project(tmp_path, PAIR | {"first/other.h": "", "b.c": "#include <other.h>\n" + PAIR["b.c"]})
    if request.param == "last build":
        project.build.build()
    return project, lambda: project.ask("--base", project.first, *WAYS[request.param])


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("tests/CMakeLists.txt", "build_file_changed"),
        (".buildimpact.toml", "build_file_changed"),
        ("tests/expected.csv", "effect_unknown"),
        ("include", "effect_unknown"),
        ("include/*.h", "effect_unknown"),
        ("new.c", "source_not_built"),
    ],
)
def test_a_file_of_unknown_effect_lists_everything_and_is_named(suite, path, code):
    affected = suite.ask("--changed", path)
    assert (affected["everything"], codes(affected), affected["tests"]) == (True, [code], SUITE_TESTS)
    assert path in affected["reasons"][0]["message"] and len(affected["units"]) == 10


@pytest.mark.parametrize("base", ["", "no-such-branch", "0" * 40])
def test_an_unknown_base_lists_everything(suite, base):
    affected = suite.ask("--base", base)
    assert (affected["everything"], codes(affected), affected["tests"]) == (
        True,
        ["base_unknown"],
        SUITE_TESTS,
    )


def test_a_clone_without_the_parent_and_a_folder_without_git_list_everything(tmp_path):
    origin = Checkout.create(tmp_path / "origin")
    origin.commit({"a.c": "", "b.c": ""})
    clone = fetched(origin, tmp_path / "clone", origin.commit({"a.c": "int a;"}), depth=1)
    plain = write_files(tmp_path / "plain", {"a.c": "", "b.c": ""})

    for folder, code in ((clone.folder, "shallow_clone"), (plain, "change_unknown")):
        affected = answer("affected", folder)
        assert (affected["sources"], codes(affected)) == (["a.c", "b.c"], [code])


def test_headers_that_come_and_go_reach_the_units_that_would_find_them(each_way):
    project, ask = each_way
    for files, tests in (
        ({"first/config.h": ""}, ["a"]),
        ({"first/stdlib.h": ""}, ["a"]),
        ({"first/extra.h": ""}, ["b"]),
        ({"first/unrelated.h": ""}, []),
    ):
        project.write(files)
        assert ask()["tests"] == tests, files
        project.write(dict.fromkeys(files))

    project.write({"first/other.h": None})
    assert ask()["tests"] == ["b"]
    project.write({"second/config.h": None})
    assert ask()["tests"] == ["a", "b"]


def test_a_shadowing_header_is_found_when_it_is_committed_and_only_named(pair):
    pair.commit({"first/config.h": ""})
    affected = pair.ask("--changed", "first/config.h")
    assert (affected["tests"], codes(affected)) == (["a"], ["same_name"])


def test_a_deletion_is_followed_after_the_build_has_forgotten_the_file(tmp_path):
    project = Project(tmp_path, PAIR | {"first/config.h": ""})
    project.commit({"first/config.h": None})
    project.build.build()
    assert project.ask()["tests"] == ["a"]


def test_a_unit_whose_record_is_older_than_another_change_is_in_doubt(pair):
    pair.commit({"b.c": "#include <other.h>\n" + MAIN})
    pair.commit({"second/other.h": "int other;\n"})
    affected = pair.ask()
    assert (affected["everything"], affected["tests"], codes(affected)) == (False, ["b"], ["build_outdated"])


def test_the_change_itself_does_not_put_the_last_build_in_doubt(pair):
    pair.commit({"second/config.h": "int config;\n"})
    affected = pair.ask()
    assert (affected["tests"], affected["reasons"], affected["warnings"]) == (["a"], [], [])


def test_units_that_a_partial_build_left_out_are_in_doubt(tmp_path):
    project = Project(tmp_path, PAIR)
    project.build.build("--target", "b")
    affected = project.ask("--changed", "second/config.h")
    assert (affected["tests"], codes(affected)) == (["a"], ["units_without_records"])


def test_damaged_records_list_everything(pair):
    records = pair.build.folder / ".ninja_deps"
    records.write_bytes(records.read_bytes()[:-6])
    assert pair.ask("--changed", "second/other.h")["everything"]


@pytest.mark.parametrize("way", WAYS)
def test_a_folder_that_was_configured_before_an_earlier_change_lists_everything(tmp_path, way):
    project = Project(tmp_path, PAIR)
    if way == "last build":
        project.build.build()
    project.commit({"CMakeLists.txt": PAIR["CMakeLists.txt"] + "add_test(NAME c COMMAND b)\n"})
    affected = project.ask("--changed", "second/other.h", *WAYS[way])
    assert (affected["everything"], codes(affected)) == (True, ["plan_outdated"])


def test_flags_that_were_configured_but_never_built_with_list_everything(tmp_path):
    project = Project(tmp_path, PAIR | {"b.c": "#ifdef WITH\n#include <other.h>\n#endif\n" + MAIN})
    project.build.build()
    project.commit({"CMakeLists.txt": PAIR["CMakeLists.txt"] + "add_compile_definitions(WITH)\n"})
    project.build.configure()
    assert "b" in project.ask("--changed", "second/other.h")["tests"]


def test_a_retargeted_link_lists_everything(tmp_path):
    project = Project(tmp_path, PAIR)
    (project.source / "first").mkdir()
    (project.source / "first/link.h").symlink_to("../second/other.h")
    project.commit({})
    assert codes(project.ask("--preprocess")) == ["link_changed"]


def test_a_header_that_the_build_copies_without_declaring_it_reaches_the_copys_readers(tmp_path):
    more = "file(COPY api/public.h DESTINATION copied)\ninclude_directories(${CMAKE_BINARY_DIR}/copied)\n"
    project = Project(
        tmp_path, with_cmake(PAIR, more) | {"api/public.h": "", "b.c": "#include <public.h>\n" + MAIN}
    )
    assert project.ask("--changed", "api/public.h", "--preprocess")["tests"] == ["b"]


def test_a_change_above_the_folder_that_is_given_lists_everything(tmp_path):
    checkout = Checkout.create(tmp_path / "p")
    checkout.commit({"app/a.c": '#include "../common.h"\n', "common.h": ""})
    checkout.commit({"common.h": "int common;\n"})
    affected = answer("affected", checkout.folder / "app")
    assert (affected["sources"], codes(affected)) == (["a.c"], ["change_outside"])


def test_before_the_build_any_change_may_reach_a_unit_that_imports_a_module(tmp_path):
    files = {"maths.cc": "export module maths;\n", "user.cc": "import maths;\n", "plain.cc": ""}
    entries = [
        {"directory": str(tmp_path / "p"), "file": name, "command": f"{require('g++')} -std=c++20 -c {name}"}
        for name in files
    ]
    root = write_files(tmp_path / "p", files | {"compile_commands.json": json.dumps(entries)})
    for flags in (["--preprocess"], []):
        assert answer("affected", root, "--changed", "maths.cc", *flags)["sources"] == ["maths.cc", "user.cc"]


RULES = """
[paths]
exclude = ["tests"]

[affected]
ignore = ["*.md", "*.txt", "include", "win"]
everything = ["include/size.h"]

[[affected.data]]
paths = ["tests/*.csv"]
tests = ["net*"]

[[affected.data]]
paths = ["old.json"]
tests = ["renamed"]
"""


@pytest.mark.parametrize(
    ("path", "tests", "reasons"),
    [
        ("README.md", [], []),
        ("win/main.c", [], []),
        ("tests/expected.csv", ["net", "net (c++)"], []),
        ("include/net.h", ["net", "net (c++)"], []),
        ("tests/core.c", ["core"], []),
        ("CMakeLists.txt", SUITE_TESTS, ["build_file_changed"]),
        ("include/size.h", SUITE_TESTS, ["listed_file_changed"]),
        ("old.json", SUITE_TESTS, ["data_rule_unmatched"]),
    ],
)
def test_rules_narrow_only_what_the_build_does_not_know(suite, tmp_path, path, tests, reasons):
    config = write_files(tmp_path, {"rules.toml": RULES}) / "rules.toml"
    affected = suite.ask("--changed", path, "--config", config)
    assert (affected["tests"], codes(affected)) == (tests, reasons)


def test_a_test_that_its_data_affects_is_built_though_nothing_rebuilds(suite, tmp_path):
    config = write_files(tmp_path, {"rules.toml": RULES}) / "rules.toml"
    affected = suite.ask("--changed", "tests/expected.csv", "--config", config)
    assert (affected["targets"], affected["to_build"]) == ([], ["net_test"])


UNDECLARED = {
    "CMakeLists.txt": START
    + """include_directories(${CMAKE_BINARY_DIR})
configure_file(config.in config.h)
add_executable(maker maker.c)
add_custom_target(gen COMMAND maker > table.h DEPENDS spec.h)
add_executable(post post.c)
add_custom_command(TARGET post POST_BUILD COMMAND post > post.h)
foreach(name table_user post_user config_user)
  add_library(${name} STATIC ${name}.c)
  add_dependencies(${name} gen post)
endforeach()
add_library(bad OBJECT EXCLUDE_FROM_ALL bad.c)
add_test(NAME fails COMMAND ${CMAKE_COMMAND} --build . --target bad)
add_test(NAME compiles COMMAND ${CMAKE_C_COMPILER} -c ${CMAKE_SOURCE_DIR}/bad.c)
add_library(checked STATIC lib/checked.c)
add_test(NAME lint COMMAND maker ${CMAKE_SOURCE_DIR}/lib)
""",
    **dict.fromkeys(["maker.c", "post.c", "lib/checked.c"], MAIN),
    **{f"{name}_user.c": f'#include "{name}.h"\nint {name};\n' for name in ("table", "post", "config")},
    **dict.fromkeys(["config.in", "spec.h", "bad.h"], ""),
    "bad.c": '#include "bad.h"\n',
}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_what_commands_write_and_tests_read_without_declaring_it_is_followed(tmp_path, generator):
    project = Project(tmp_path, UNDECLARED, generator=generator)
    project.build.build()

    assert project.ask("--changed", "maker.c")["sources"] == ["maker.c", "table_user.c"]
    assert project.ask("--changed", "spec.h")["sources"] == ["table_user.c"]
    assert project.ask("--changed", "post.c")["targets"] == ["post", "post_user"]
    assert project.ask("--changed", "bad.h")["tests"] == ["compiles", "fails"]
    assert "lint" in project.ask("--changed", "lib/checked.c")["tests"]


@pytest.mark.parametrize(("path", "warned"), [("include/mistyped.h", True), ("tests/CMakeLists.txt", False)])
def test_a_named_file_that_the_checkout_lacks_gets_a_warning(suite, path, warned):
    warnings = suite.ask("--changed", path)["warnings"]
    assert any(each["code"] == "changed_not_found" and path in each["message"] for each in warnings) == warned
