"""A change reaches the readers of what a real build makes of it."""

import shutil
import time

import pytest

from tests.support.builds import CMakeBuild, run
from tests.support.git import Checkout
from tests.support.rebuilds import RealBuild, codes, edit
from tests.support.tools import answer, write_files

START = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nset(S ${CMAKE_SOURCE_DIR})\n"
DEPENDS = "set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS {})\n"
BOUND = ["rebuild_upper_bound"]


def reader(name):
    return f'#include "{name}"\n'


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    lists = f"""file(READ VERSION VERSION)
configure_file(VERSION VERSION.copy COPYONLY)
configure_file(config.h.in config.h)
configure_file(among.h.in ${{S}}/among.h)
configure_file(one/util.h include/one/util.h COPYONLY)
configure_file(two/util.h include/two/util.h COPYONLY)
configure_file(test/data.txt data.txt COPYONLY)
file(STRINGS sides.txt SIDES LIMIT_COUNT 1)
{DEPENDS.format("sides.txt")}
add_custom_target(always ALL COMMAND ${{CMAKE_COMMAND}} -E copy_if_different ${{S}}/api/always.h always.h
  BYPRODUCTS always.h COMMAND true)
add_custom_target(folder ALL COMMAND ${{CMAKE_COMMAND}} -E copy_directory ${{S}}/public include)
include_directories(${{CMAKE_BINARY_DIR}} ${{CMAKE_BINARY_DIR}}/include)
add_library(p OBJECT config.c among.c first.c second.c always.c folder.c)
add_dependencies(p always)
add_library(valued OBJECT valued.c)
target_compile_definitions(valued PRIVATE SIDES=${{SIDES}})
"""
    files = {
        "CMakeLists.txt": START + lists.replace("always)", "always folder)"),
        ".gitignore": "build\namong.h\n",
        "VERSION": "/* 1 */",
        "sides.txt": "3",
        "config.h.in": "@VERSION@\n",
        "among.h.in": "",
        "public/folder.h": "int in_a_folder(void);\n",
        **{f"{name}.c": reader(f"{name}.h") for name in ("config", "among", "always", "folder")},
        "first.c": "#include <one/util.h>\n",
        "second.c": "#include <two/util.h>\n",
        **dict.fromkeys(["one/util.h", "two/util.h", "api/always.h", "test/data.txt", "valued.c"], ""),
    }
    checkout = Checkout.create(tmp_path_factory.mktemp("configured"))
    checkout.commit(files)
    return RealBuild(checkout.folder, CMakeBuild(checkout.folder).folder, ("ninja",))


def asked(build, path):
    report = build.report(path)
    return report["rebuild"]["units"], [code for code in codes(report) if code != "build_unfinished"]


def really(build, path, text="\n/* edited */\n"):
    """The sources that recompile, apart from the one whose header is copied anew in every build."""
    edit(build.source / path, text)
    return {name.rpartition("/")[2].removesuffix(".c.o") for name in build.build()} - {"folder"}


@pytest.mark.parametrize(
    ("path", "source", "warned"),
    [
        ("config.h.in", "config", BOUND),
        ("among.h.in", "among", []),
        ("one/util.h", "first", []),
        ("api/always.h", "always", BOUND),
    ],
)
def test_template_or_original_rebuilds_the_readers_of_its_output(configured, path, source, warned):
    assert asked(configured, path) == (1, warned)
    assert really(configured, path) == {source}


def test_header_of_a_copied_folder_is_found_by_its_content_even_once_edited(configured):
    edit(configured.source / "public/folder.h")

    assert asked(configured, "public/folder.h") == (1, BOUND)


@pytest.mark.parametrize(
    ("path", "text", "source"), [("VERSION", "/* 2 */", "config"), ("sides.txt", "4", "valued")]
)
def test_value_that_configuring_reads_may_reach_any_template_or_valued_macro(configured, path, text, source):
    assert asked(configured, path) == (2, BOUND)
    assert really(configured, path, text) == {source}


def test_data_that_is_only_copied_rebuilds_nothing(configured):
    assert asked(configured, "test/data.txt") == (0, [])
    assert really(configured, "test/data.txt") == set()


def test_generator_that_keeps_its_output_rebuilds_less_than_the_stated_bound(tmp_path):
    lists = """add_custom_command(OUTPUT t.h DEPENDS t.txt COMMAND head -n1 ${S}/t.txt > t.new
  COMMAND ${CMAKE_COMMAND} -E copy_if_different t.new t.h)
add_library(p OBJECT a.c t.h)
include_directories(${CMAKE_BINARY_DIR})
"""
    write_files(tmp_path, {"CMakeLists.txt": START + lists, "t.txt": "\n", "a.c": reader("t.h")})
    build = RealBuild(tmp_path, CMakeBuild(tmp_path).folder, ("ninja",))

    assert build.compare("t.txt") == (1, 0, BOUND)


def test_superbuild_outside_the_root_installs_a_configured_header_of_a_project_that_compiles_nothing(
    tmp_path,
):
    stage = "BUILD_ALWAYS ON CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_BINARY_DIR}/stage"
    files = {
        "CMakeLists.txt": START.replace(" C)", " NONE)")
        + f"include(ExternalProject)\nExternalProject_Add(lib SOURCE_DIR ${{S}}/lib {stage})\n"
        + f'ExternalProject_Add(app SOURCE_DIR ${{S}}/app {stage} DEPENDS lib INSTALL_COMMAND "")\n',
        "lib/CMakeLists.txt": START.replace(" C)", " NONE)")
        + "configure_file(made.h.in made.h)\n"
        + "install(FILES ${CMAKE_BINARY_DIR}/made.h DESTINATION include RENAME renamed.h)\n",
        "lib/made.h.in": "",
        "app/CMakeLists.txt": START + "add_library(app OBJECT a.c b.c)\n"
        "include_directories(${CMAKE_INSTALL_PREFIX}/include)\n",
        "app/a.c": reader("renamed.h"),
        "app/b.c": "",
    }
    source, folder = write_files(tmp_path / "p", files), tmp_path / "out"
    build = RealBuild(source, CMakeBuild(source, folder=folder).folder, ("ninja",))
    archive = shutil.make_archive(tmp_path / "records", "tar", folder)
    # CMake's install compares file times in whole seconds.
    time.sleep(1)

    assert build.compare("lib/made.h.in") == (1, 1, [])
    shutil.rmtree(tmp_path / "p")
    assert answer("report", archive, "--changed", "lib/made.h.in")["rebuild"]["units"] == 1


def test_meson_templates_copies_and_generators(tmp_path):
    meson = """project('p', 'c')
configure_file(output: 'config.h', configuration: {'V': import('fs').read('VERSION')}, input: 'settings.txt')
configure_file(input: 'plain.txt', output: 'plain.h', copy: true)
made = custom_target('made', input: 'made.txt', output: 'made.h', depfile: 'made.d',
  command: ['sh', files('make.sh'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'])
static_library('p', 'a.c', 'b.c', 'c.c', made)
"""
    files = {
        "meson.build": meson,
        "make.sh": 'more=$(dirname "$1")/more.txt\ncat "$1" "$more" > "$2"\necho "$2: $more" > "$3"\n',
        "settings.txt": "@V@\n",
        "VERSION": "/* 1 */",
        "a.c": reader("config.h"),
        "b.c": reader("made.h"),
        "c.c": reader("plain.h"),
        **dict.fromkeys(["plain.txt", "made.txt", "more.txt"], ""),
    }
    run("meson", "setup", "build", cwd=write_files(tmp_path, files))
    build = RealBuild(tmp_path, tmp_path / "build", ("ninja",))

    for path in ("more.txt", "settings.txt", "VERSION"):
        assert build.compare(path, "/* edited */") == (1, 1, BOUND)
