"""A change inside a submodule costs what its files rebuild."""

import shutil

import pytest

from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import answer, write_files

MAKEFILE = "all: a.o b.o c.o\n%.o: %.c ; cc -MMD -c $< -o $@\n-include *.d\n"


def add_submodule(checkout, origin, path):
    checkout.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin.folder, path)
    checkout.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    checkout.commit({})


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """a.c reads a header of the submodule, and b.c one of the submodule's own submodule."""
    top = tmp_path_factory.mktemp("submodules")
    deep, library, project = (Checkout.create(top / name) for name in ("deep", "library", "project"))
    deep.commit({"deep.h": ""})
    library.commit({"shape.h": '#include "sides.h"\n', "sides.h": "", "heavy.h": ""})
    add_submodule(library, deep, "deep")
    sources = {"a.c": '#include "vendor/shape.h"\n', "b.c": '#include "vendor/deep/deep.h"\n', "c.c": ""}
    project.commit({"Makefile": MAKEFILE, ".gitignore": "*.[od]\n", **sources})
    add_submodule(project, library, "vendor")
    return project.folder


@pytest.fixture
def project(pristine, tmp_path):
    return Checkout(shutil.copytree(pristine, tmp_path / "project"))


def report(project):
    run("make", "-C", project.folder)
    return answer("report", project.folder, "--basis", "compiler")


def changed(found):
    return {row["path"]: row["units"] for row in found["changed"]}


def test_moved_submodule_costs_the_files_that_changed_and_blames_only_their_new_includes(project):
    Checkout(project.folder / "vendor").commit({"shape.h": '#include "sides.h"\n#include "heavy.h"\n'})
    project.commit({})

    found = report(project)

    assert changed(found) == {"vendor/shape.h": 1}
    assert [(each["from"], each["to"]) for each in found["regressions"]] == [
        ("vendor/shape.h", "vendor/heavy.h")
    ]


def test_uncommitted_edit_in_a_nested_submodule_is_the_change(project):
    write_files(project.folder, {"vendor/deep/deep.h": "int edited;\n", "vendor/untracked.txt": ""})

    found = report(project)

    assert (found["commit"], changed(found), found["regressions"]) == (None, {"vendor/deep/deep.h": 1}, [])


def test_submodule_without_its_earlier_commit_gives_an_upper_bound(project):
    project.git("update-index", "--cacheinfo", f"160000,{'1' * 40},vendor")
    project.git("commit", "-q", "-m", "Pin a commit that this clone lacks")
    project.commit({})

    found = report(project)

    assert (changed(found), [each["code"] for each in found["warnings"]]) == (
        {"vendor": 2},
        ["changed_not_a_file"],
    )
