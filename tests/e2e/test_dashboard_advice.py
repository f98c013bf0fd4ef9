"""Take advice from the pages, really make the edit, record the commit, and compare the figures."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.builds import CMakeBuild
from tests.support.git import Checkout
from tests.support.server import Server
from tests.support.tools import answer

TWICE = '#ifdef FAST\n#include "gpu.h"\n#endif\n#include "types.h"\n#include "gpu.h"\n'
PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(sample C)
add_library(scene STATIC draw.c load.c)
add_executable(viewer main.c)
target_link_libraries(viewer scene)
add_executable(tool tool.c)
enable_testing()
add_test(NAME views COMMAND viewer)
add_test(NAME tools COMMAND tool)
""",
    "types.h": "typedef int index_t;\n",
    "shader.h": "#pragma once\n",
    "gpu.h": '#pragma once\n#include "shader.h"\n#include <stdio.h>\n',
    "mesh.h": TWICE,
    "draw.c": '#include "mesh.h"\nint draw;\n',
    "load.c": '#include "mesh.h"\nint load;\n',
    "main.c": '#include "types.h"\nint main(void) { return 0; }\n',
    "tool.c": "int main(void) { return 0; }\n",
}


@pytest.fixture(scope="module")
def server(postgres):
    with postgres.database() as url, Server(url, "--no-auth", env={"BUILDIMPACT_WORKERS": 1}) as server:
        yield server


@pytest.fixture
def checkout(tmp_path):
    return Checkout.create(tmp_path / "project")


def push(server, name, source, cwd):
    report = answer("push", source, "--url", server.url, "--project", name, cwd=cwd)
    assert report["complete"], report["warnings"]
    return report


def pairs_shown(tab):
    figure = tab.locator("#effect .stat", has_text="Pairs in a clean build").locator(".figure")
    return int(figure.inner_text().removesuffix(" or more"))


def without_lines(checkout, place):
    """The edit that `mesh.h:2,5` asks for."""
    path, _, numbers = place.partition(":")
    lines = (checkout.folder / path).read_text().splitlines(keepends=True)
    return {path: "".join(line for n, line in enumerate(lines, 1) if str(n) not in numbers.split(","))}


def test_a_cut_and_a_what_if_from_the_pages_come_true_in_a_real_build(server, open_tab, checkout, tmp_path):
    checkout.commit(PROJECT)
    build = CMakeBuild(checkout.folder, folder=tmp_path / "build")
    build.build()
    push(server, "built", build.folder, checkout.folder)
    tab = open_tab()

    tab.goto("/projects/built/cuts?cuts-sort=-pairs_saved")
    best = tab.locator("#cuts tbody tr", has_text="includes gpu.h")
    place = best.locator(".path").first.inner_text()
    best.get_by_role("checkbox").check()
    tab.get_by_role("button", name="See the effect").click()
    promised = pairs_shown(tab)
    checkout.commit(without_lines(checkout, place))
    build.build()

    assert place == "mesh.h:2,5"
    assert push(server, "built", build.folder, checkout.folder)["growth"]["pairs_delta"] == promised == -4

    tab.goto("/projects/built/what-if")
    tab.get_by_label("I edit these files").fill("main.c")
    tab.get_by_label("I add these includes").fill("mesh.h -> shader.h\ntool.c -> types.h")
    tab.get_by_role("button", name="See the effect").click()
    promised, rebuilds = (
        pairs_shown(tab),
        re.search(r"rebuilds (\d+)", tab.locator("#answer h2").inner_text()),
    )
    edits = {"main.c": "// Edited.\n", "mesh.h": '#include "shader.h"\n', "tool.c": '#include "types.h"\n'}
    checkout.commit({path: line + (checkout.folder / path).read_text() for path, line in edits.items()})

    assert len(build.build()) == int(rebuilds[1]) == 4
    assert push(server, "built", build.folder, checkout.folder)["growth"]["pairs_delta"] == promised == 3

    commit = checkout.commit({"draw.c": "int draw;\n"})
    build.build()
    push(server, "built", build.folder, checkout.folder)
    tab.goto(f"/projects/built/commits/{commit}")
    expect(tab.locator("#critical-path li")).to_have_text(
        [re.compile(each) for each in ("draw.c", "libscene.a", "viewer")]
    )
    expect(tab.locator("#targets li")).to_have_text(["scene", "viewer"])
    expect(tab.locator("#tests li")).to_have_text(["views"])


def test_cutting_and_adding_the_include_of_a_source_comes_true_in_a_scan(server, open_tab, checkout):
    files = {
        "all.c": '#include "part.c"\n#include "a.h"\n',
        "part.c": '#include "a.h"\n',
        "a.h": '#include "b.h"\n',
        "b.h": "",
    }
    checkout.commit(files)
    push(server, "unity", checkout.folder, checkout.folder)
    tab = open_tab()

    for question, edit, pairs in (("remove", without_lines(checkout, "all.c:1"), 2), ("add", files, -2)):
        tab.goto(f"/projects/unity/what-if?{question}=all.c+-%3E+part.c")
        expect(tab.locator("#effect")).to_contain_text("units_change")
        promised = pairs_shown(tab)
        checkout.commit(edit)
        assert (
            push(server, "unity", checkout.folder, checkout.folder)["growth"]["pairs_delta"]
            == promised
            == pairs
        )

    tab.goto("/projects/unity/cuts?cuts-q=part.c")
    expect(tab.locator("#cuts tbody tr", has_text="includes part.c").locator(".number").nth(1)).to_have_text(
        "-2"
    )


def test_links_open_the_files_of_a_subfolder_and_of_its_submodule(server, open_tab, checkout, tmp_path):
    library = Checkout.create(tmp_path / "zlib")
    pinned = library.commit({"z.h": ""})
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "engine/zlib")
    checkout.git(
        "config", "-f", ".gitmodules", "submodule.engine/zlib.url", "https://me:secret@git.example/o/z.git"
    )
    cmake = "cmake_minimum_required(VERSION 3.16)\nproject(sample C)\nadd_library(a a.c)\n"
    files = {"CMakeLists.txt": cmake, "a.c": '#include "a.h"\n#include "zlib/z.h"\nint a;\n', "a.h": ""}
    commit = checkout.commit({f"engine/{path}": text for path, text in files.items()})
    source = checkout.folder / "engine"
    build = CMakeBuild(source, folder=tmp_path / "build")
    build.build()
    answer("push", build.folder, "--root", source, "--url", server.url, "--project", "nested", cwd=source)
    server.store.update_project("nested", repository_url="https://git.example/o/r")
    tab = open_tab()
    tab.goto("/projects/nested/headers")

    assert sorted(tab.locator("a.out").evaluate_all("all => all.map(each => each.href)")) == [
        f"https://git.example/o/r/blob/{commit}/engine/a.h",
        f"https://git.example/o/z/blob/{pinned}/z.h",
    ]
    assert "secret" not in repr(server.store.find("nested", "default", commit))
