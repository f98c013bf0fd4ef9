"""Small C projects with tests, in git."""

import time

from tests.support.builds import CMakeBuild
from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact, write_files

MAIN = "int main(void) { return 0; }\n"
# Skipping the checks of the compiler halves the time that configuring takes.
START = """cmake_minimum_required(VERSION 3.19)
set(CMAKE_C_COMPILER_FORCED ON)
project(p C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
enable_testing()
"""

SUITE = {
    "CMakeLists.txt": START
    + """include_directories(include ${CMAKE_BINARY_DIR})
add_library(core STATIC core.c)
add_library(net SHARED net.c)
set_target_properties(net PROPERTIES VERSION 1.2 SOVERSION 1)
target_link_libraries(net PRIVATE core)
add_executable(maker maker.c)
add_custom_command(OUTPUT table.h COMMAND maker > table.h DEPENDS maker)
add_library(plugin MODULE plugin.c)
add_executable(tool tool.c)
add_subdirectory(tests)
add_executable(table_test table.c table.h)
add_test(table table_test)
add_custom_target(format COMMAND ${CMAKE_COMMAND} -E true)
""",
    "tests/CMakeLists.txt": """foreach(name core net host spawn)
  add_executable(${name}_test ${name}.c)
  add_test(NAME ${name} COMMAND ${name}_test)
endforeach()
target_link_libraries(core_test core)
target_link_libraries(net_test net)
add_dependencies(host_test plugin)
target_compile_definitions(spawn_test PRIVATE TOOL="$<TARGET_FILE:tool>")
add_test(NAME "net (c++)" COMMAND ${CMAKE_COMMAND} -E env KEY=hunter2 $<TARGET_FILE:net_test>
  ${CMAKE_CURRENT_SOURCE_DIR}/samples)
""",
    "include/core.h": "",
    "include/net.h": "",
    "include/size.h": '#define SIZE "int size;"\n',
    "include/win/core.h": "",
    "core.c": '#include "core.h"\nint core;\n',
    "net.c": '#include "net.h"\n#ifdef _WIN32\n#include "win/core.h"\n#endif\nint net;\n',
    "maker.c": '#include <stdio.h>\n#include "size.h"\nint main(void) { return puts(SIZE) < 0; }\n',
    "table.c": '#include "table.h"\n' + MAIN,
    "plugin.c": "int plugin;\n",
    "tool.c": MAIN,
    **{f"tests/{name}.c": MAIN for name in ("core", "net", "host", "spawn")},
    "tests/samples/input.h": "",
    "tests/expected.csv": "",
    "README.md": "",
}
SUITE_TESTS = ["core", "host", "net", "net (c++)", "spawn", "table"]

# `a` reads second/config.h, and `b` looks for extra.h.
PAIR = {
    "CMakeLists.txt": START
    + """include_directories(first second)
foreach(name a b)
  add_executable(${name} ${name}.c)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
""",
    "a.c": "#include <config.h>\n#include <stdlib.h>\n" + MAIN,
    "b.c": '#if __has_include("extra.h")\n#define EXTRA\n#endif\n' + MAIN,
    "second/config.h": "",
    "second/other.h": "",
}


def with_cmake(files, more):
    return files | {"CMakeLists.txt": files["CMakeLists.txt"] + more}


class Project:
    """A committed and configured project, with its build folder beside it."""

    def __init__(self, folder, files, *settings, generator="Ninja"):
        self.checkout = Checkout.create(folder / "source")
        self.source = self.checkout.folder
        self.first = self.checkout.commit(files)
        self.build = CMakeBuild(self.source, *settings, generator=generator, folder=folder / "build")

    def write(self, files):
        # File times advance in ticks.
        time.sleep(0.02)
        write_files(self.source, files)

    def commit(self, files):
        self.write(files)
        return self.checkout.commit({})

    def ask(self, *arguments):
        return answer("affected", self.build.folder, *arguments, cwd=self.source)

    def run(self, *arguments):
        return buildimpact("affected", self.build.folder, *arguments, cwd=self.source)


def codes(affected):
    return [reason["code"] for reason in affected["reasons"]]
