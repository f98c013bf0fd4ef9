"""A small C project and its history, which between them use every field that a snapshot stores."""

_CMAKE = """cmake_minimum_required(VERSION 3.20)
project(engine VERSION {version} LANGUAGES C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
configure_file(version.h.in version.h)
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(engine OBJECT ${{sources}})
target_include_directories(engine PRIVATE include vendor ${{CMAKE_BINARY_DIR}})
add_library(tool OBJECT tool/main.c src/load.c)
target_include_directories(tool PRIVATE include vendor)
target_precompile_headers(tool PRIVATE include/types.h)
target_compile_definitions(tool PRIVATE LEVEL={level})
"""
_CONFIG = """[paths]
third_party = ["vendor/**"]

[budget]
max_pairs_added = 3

[[budget.forbid]]
from = "include/mesh.h"
to = "include/gpu.h"
reason = "Meshes know no GPU"
"""
_DOXYFILE = """INPUT = include src
INCLUDE_PATH = include
OUTPUT_DIRECTORY = docs
EXTRACT_ALL = YES
HAVE_DOT = YES
GENERATE_LATEX = NO
GENERATE_LEGEND = NO
"""


def _source(name, *includes):
    return "".join(f'#include "{each}"\n' for each in includes) + f"extern int {name};\n"


def _header(name, *includes):
    return "#pragma once\n" + _source(name, *includes)


TRUNK = {
    "Start": {
        ".gitignore": "build/\ndocs/\n",
        ".buildimpact.toml": _CONFIG,
        "CMakeLists.txt": _CMAKE.format(version="1.0", level=1),
        "Doxyfile": _DOXYFILE,
        "version.h.in": '#define VERSION "@PROJECT_VERSION@"\n',
        "include/types.h": "#pragma once\n#include <stddef.h>\n",
        "include/mesh.h": _header("mesh", "types.h", "größe.h"),
        "include/größe.h": _header("size"),
        "include/gpu.h": _header("gpu", "driver.h"),
        "include/driver.h": _header("driver", "gpu.h"),
        "vendor/zip.h": _header("zip", "zip_tables.h"),
        "vendor/zip_tables.h": _header("zip_tables"),
        "src/draw.c": _source("draw", "mesh.h", "gpu.h"),
        "src/load.c": _source("load", "mesh.h", "zip.h"),
        "src/about.c": _source("about", "version.h"),
        "src/old.c": _source("old", "types.h"),
        "tool/main.c": _source("tool", "mesh.h"),
    },
    "Rename a variable": {"include/mesh.h": _header("meshes", "types.h", "größe.h")},
    "Save meshes": {"src/save.c": _source("save", "mesh.h", "zip.h"), "src/old.c": None},
    "Move the driver's header": {
        "include/driver.h": None,
        "include/device.h": _header("driver", "gpu.h"),
        "include/gpu.h": _header("gpu", "device.h"),
    },
    "Release 1.1": {"CMakeLists.txt": _CMAKE.format(version="1.1", level=2)},
}
# The first commit breaks the budget, and the second overrides it.
PULL_REQUEST = {
    "Draw on the GPU": {"include/mesh.h": _header("meshes", "types.h", "größe.h", "gpu.h")},
    "Accept the include\n\nBuildimpact-Override: needed until mesh.h is split": {},
}
# This commit's upload is still in the queue when the databases are saved.
QUEUED = "Measure sizes", {"src/about.c": _source("about", "version.h", "größe.h")}
