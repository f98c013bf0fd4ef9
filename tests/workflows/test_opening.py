"""A build's records, joined to the checkout around them."""

import json
import shutil

import pytest

from buildimpact.errors import InputError
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.inputs.source_tree import from_root
from tests.support.builds import run
from tests.support.ninja_deps import write_ninja_deps
from tests.support.tools import write_files

SOURCES = {"inc/x.h": "", "src/a.c": '#include "../inc/x.h"\n', "lib/b.c": '#include "../link/x.h"\n'}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A repository with the sources in `cpp`, where `link` leads to `inc`."""
    top = tmp_path / "checkout"
    (write_files(top / "cpp", SOURCES) / "link").symlink_to("inc")
    monkeypatch.chdir(top)
    run("git", "init")
    run("git", "add", ".")
    return top


def counts(*inputs, **options):
    snapshot = open_input(InputRequest(inputs=inputs, **options)).snapshot
    return snapshot.basis, {path: len(snapshot.units_by_file[path]) for path in snapshot.headers}


def test_build_from_another_machine_takes_its_root_and_links_from_the_checkout(checkout, tmp_path):
    steps = ("a.o", ["/ci/cpp/src/a.c", "/ci/cpp/inc/x.h"]), ("b.o", ["/ci/cpp/lib/b.c", "/ci/cpp/link/x.h"])
    cache = "\nCMAKE_HOME_DIRECTORY:INTERNAL=/ci/cpp\nCMAKE_CACHEFILE_DIR:INTERNAL=/ci/out\n"
    build = write_files(tmp_path / "out", {".ninja_deps": write_ninja_deps(*steps), "CMakeCache.txt": cache})

    assert counts(build) == ("compiler", {"cpp/inc/x.h": 2})


def test_path_typed_through_a_link_names_the_real_file(checkout):
    assert from_root("cpp/link/x.h", checkout) == "cpp/inc/x.h"


def test_recursive_make_among_the_sources_keeps_the_root(checkout):
    shutil.rmtree(checkout / ".git")
    for folder, source in (("src", "a.c"), ("lib", "b.c")):
        run("cc", "-MMD", "-c", source, cwd=checkout / "cpp" / folder)

    assert counts(checkout / "cpp") == ("compiler", {"inc/x.h": 2})


def test_depfiles_kept_apart_from_their_objects_find_the_tree(checkout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = write_files(checkout / "cpp", {"build/dep/.keep": "", "build/obj/.keep": ""})
    for name, source in (("a", "src/a.c"), ("b", "lib/b.c")):
        run("cc", "-MMD", "-MF", f"build/dep/{name}.d", "-c", source, "-o", f"build/obj/{name}.o", cwd=folder)

    assert counts(folder / "build") == ("compiler", {"cpp/inc/x.h": 2})


@pytest.fixture
def without_records(checkout, tmp_path):
    entry = {
        "directory": str(tmp_path / "out"),
        "file": str(checkout / "cpp/src/a.c"),
        "command": "cc -o a.o",
    }
    files = {
        "CMakeCache.txt": "",
        ".ninja_log": "# ninja log v5\n",
        "compile_commands.json": json.dumps([entry]),
    }
    return write_files(tmp_path / "out", files)


def test_build_folder_that_lost_its_records_is_refused(without_records):
    with pytest.raises(InputError, match=r"hidden \.ninja_deps"):
        counts(without_records)


def test_build_folder_without_records_lists_the_units_of_a_scan(checkout, without_records):
    assert counts(checkout, without_records) == ("scan", {"cpp/inc/x.h": 1})
