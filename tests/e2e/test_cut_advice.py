"""Add one include to a project, be told its line, remove it, and watch the real rebuild shrink."""

import pytest

from tests.support.builds import CMakeBuild
from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact

MESH = '#pragma once\n#include "types.h"\n'
PROJECT = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(engine C)\n"
    "add_library(engine src/mesh.c src/scene.c src/physics.c src/render.c src/audio.c)\n"
    "target_include_directories(engine PRIVATE include)\n",
    ".gitignore": "build/\n",
    "include/types.h": "#pragma once\ntypedef float real;\n",
    "include/driver.h": "#pragma once\nint driver_version(void);\n",
    "include/gpu.h": '#pragma once\n#include "driver.h"\n',
    "include/mesh.h": MESH,
    "include/scene.h": '#pragma once\n#include "mesh.h"\n',
    "src/mesh.c": '#include "mesh.h"\nreal mesh;\n',
    "src/scene.c": '#include "scene.h"\nreal scene;\n',
    "src/physics.c": '#include "scene.h"\nreal physics;\n',
    "src/render.c": '#include "scene.h"\n#include "gpu.h"\nreal render;\n',
    "src/audio.c": '#include "types.h"\nreal audio;\n',
}


@pytest.mark.parametrize("given", [".", "build"], ids=["scan", "compiler"])
def test_removing_the_blamed_include_shrinks_the_real_rebuild_as_predicted(tmp_path, given):
    checkout = Checkout.create(tmp_path / "engine")
    folder = checkout.folder
    checkout.commit(PROJECT)
    checkout.git("switch", "-q", "-c", "feature")
    checkout.commit({"include/mesh.h": f'{MESH}#include "gpu.h"\n'})
    checkout.commit({"include/driver.h": "#pragma once\nlong driver_version(void);\n"})
    build = CMakeBuild(folder)
    build.build()

    (blamed,) = answer("report", given, "--base", "main", cwd=folder)["regressions"]
    place = f"{blamed['from']}:{blamed['line']}"
    assert (place, blamed["pairs_added"]) == ("include/mesh.h:3", 6)
    assert place in buildimpact("report", given, "--base", "main", cwd=folder).stdout
    cuts = answer("cuts", given, "--max-commits", "1", cwd=folder)["cuts"]
    (cut,) = (each for each in cuts if f"{each['from']}:{each['line']}" == place)
    effect = answer("what-if", given, "--remove", place, "--max-commits", "1", cwd=folder)

    before = build.rebuilt_by("include/driver.h")
    lines = (folder / blamed["from"]).read_text().splitlines(keepends=True)
    del lines[blamed["line"] - 1]
    checkout.commit({blamed["from"]: "".join(lines)})
    build.build()
    after = build.rebuilt_by("include/driver.h")

    assert len(before) - len(after) == cut["rebuilds_spared"] == -effect["rebuilds_delta"] == 3
    assert answer("report", given, "--base", "main", cwd=folder)["regressions"] == []
