"""A small project whose budget one include breaks."""

UNITS = ("draw", "load", "save")
MESH = "#pragma once\n// Meshes.\n{include}struct Mesh {{}};\n"

ENGINE = {
    ".gitignore": "build/\n",
    ".buildimpact.toml": "[budget]\nmax_pairs_added = 2\n",
    "CMakeLists.txt": (
        "cmake_minimum_required(VERSION 3.20)\nproject(engine C)\n"
        "add_library(engine OBJECT src/draw.c src/load.c src/save.c src/gpu.c)\n"
        "target_include_directories(engine PRIVATE include)\n"
    ),
    "include/mesh.h": MESH.format(include=""),
    "include/gpu.h": '#pragma once\n#include "driver.h"\n',
    "include/driver.h": "#pragma once\nstruct Driver;\n",
    "src/gpu.c": '#include "gpu.h"\n',
    **{f"src/{name}.c": f'#include "mesh.h"\nint {name};\n' for name in UNITS},
}
# Line 3 brings two more files into three units: six pairs.
COSTLY = {"include/mesh.h": MESH.format(include='#include "gpu.h"\n')}
FIXED = {"include/mesh.h": MESH.format(include="struct Gpu;\n")}
