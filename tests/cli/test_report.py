import os
import subprocess
import sys

import pytest

from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact, write_files

PROJECT = {
    "src/a.c": '#include "../inc/mesh.h"\n',
    "src/b.c": '#include "../inc/mesh.h"\n',
    "src/c.c": '#include "../inc/gpu.h"\n',
    "inc/mesh.h": "// mesh\n",
    "inc/gpu.h": '#include "driver.h"\n',
    "inc/driver.h": "// driver\n",
    ".buildimpact.toml": "[budget]\nmax_pairs_added = 3\n",
}
COSTLY = {"inc/mesh.h": '// mesh\n#include "gpu.h"\n'}


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout.create(tmp_path / "project")
    checkout.commit(PROJECT)
    return checkout


def changed(report):
    return {row["path"]: row["units"] for row in report["changed"]}


def test_a_clean_tree_costs_its_last_commit(checkout):
    head = checkout.commit({"inc/driver.h": "// newer\n", "README": ""})

    report = answer("report", checkout.folder)

    assert (report["commit"], changed(report)) == (head, {"inc/driver.h": 1, "README": 0})


def test_a_dirty_tree_costs_its_edits_and_new_sources_but_not_its_litter(checkout):
    write_files(checkout.folder, {"inc/mesh.h": "// edited\n", "src/new.c": "", "notes.txt": ""})

    report = answer("report", ".", cwd=checkout.folder)

    assert (report["commit"], changed(report)) == (None, {"inc/mesh.h": 2, "src/new.c": 1})


def test_a_branch_is_costed_since_its_merge_base(checkout):
    fork = checkout.git("rev-parse", "HEAD")
    checkout.commit({"src/c.c": "// only on main\n"})
    checkout.git("switch", "-qc", "topic", fork)
    checkout.commit({"src/a.c": ""})
    checkout.commit({"src/b.c": ""})

    report = answer("report", checkout.folder, "--base", "main")

    assert (report["base"]["commit"], changed(report)) == (fork, {"src/a.c": 1, "src/b.c": 1})


def test_a_costly_include_exits_1_with_its_line(checkout):
    checkout.commit(COSTLY)

    done = buildimpact("report", checkout.folder)

    assert done.returncode == 1
    assert "inc/mesh.h:2: The change adds 4 pairs; the budget is 3." in done.stdout


def test_csv_has_no_room_for_a_violation_so_it_goes_to_stderr(checkout):
    checkout.commit(COSTLY)

    done = buildimpact("report", checkout.folder, "--format", "csv")

    assert (done.returncode, done.stdout.split(",")[0]) == (1, "rank")
    assert "inc/mesh.h:2: The change adds 4 pairs" in done.stderr


def test_a_trailer_overrides_the_budget_with_its_reason(checkout):
    checkout.git("switch", "-qc", "topic")
    checkout.commit(COSTLY, "Upload meshes\n\nbuildimpact-override: split follows")
    checkout.commit({"README": ""})

    budget = answer("report", checkout.folder, "--base", "main")["budget"]

    assert (budget["status"], budget["override"]) == ("fail", "split follows")


def test_a_moved_header_is_no_regression(checkout):
    checkout.commit({"inc/driver.h": None, "inc/hal.h": "// driver\n", "inc/gpu.h": '#include "hal.h"\n'})

    report = answer("report", checkout.folder)

    assert (report["regressions"], {row["units_delta"] for row in report["headers"]}) == ([], {0})


def test_a_depth_1_clone_is_never_a_full_rebuild(checkout, tmp_path):
    checkout.commit({"README": ""})
    checkout.git("clone", "-q", "--depth=1", checkout.folder.as_uri(), tmp_path / "shallow")

    report = answer("report", tmp_path / "shallow")

    assert (report["rebuild"], [each["code"] for each in report["warnings"]]) == (None, ["shallow_clone"])


def test_a_folder_of_a_checkout_is_its_own_root(tmp_path):
    checkout = Checkout.create(tmp_path)
    checkout.commit({f"lib/{name}": text for name, text in PROJECT.items()})
    checkout.commit({"lib/inc/mesh.h": "// edited\n", "other/x.c": ""})

    assert changed(answer("report", "lib")) == {"inc/mesh.h": 2}


def test_changed_paths_may_be_absolute_or_come_from_a_file(checkout, tmp_path):
    write_files(tmp_path, {"list": "\ufeff./inc/gpu.h\r\n\r\n"})

    report = answer(
        "report", checkout.folder, "--changed", checkout.folder / "inc/mesh.h", "--changed-from", "list"
    )

    assert (report["rebuild"]["units"], report["base"]) == (3, None)


def test_excluded_sources_leave_a_compilers_count(tmp_path):
    depfiles = {"build/a.d": "a.o: /p/src/a.c /p/x.h\n", "build/t.d": "t.o: /p/tests/t.c /p/x.h /p/mock.h\n"}
    write_files(tmp_path, depfiles | {".buildimpact.toml": '[paths]\nexclude = ["tests"]\n'})

    report = answer("report", "build", "--root", "/p")

    assert (report["total_units"], [(row["path"], row["units"]) for row in report["headers"]]) == (
        1,
        [("x.h", 1)],
    )


def test_a_report_writes_nothing_into_its_input(checkout):
    write_files(checkout.folder, {"inc/mesh.h": "// edited\n"})
    # An unchanged file with another time is what makes git refresh its index.
    os.utime(checkout.folder / "src/a.c", (1, 1))

    def state():
        return {path: path.stat().st_mtime_ns for path in checkout.folder.rglob("*") if path.is_file()}

    before = state()
    answer("report", checkout.folder)

    assert state() == before


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["absent"], "absent: No such file"),
        ({}, ["a\x07b"], "a\\x07b: No such file"),
        ({"empty.txt": ""}, ["empty.txt"], "empty.txt: the file is empty"),
        ({"notes.txt": "hello"}, ["notes.txt"], "notes.txt: not an include map"),
        ({"a.tar.gz": b"\x1f\x8b\x08"}, ["a.tar.gz"], "a.tar.gz: not a readable"),
        ({"compile_commands.json": "[]"}, ["compile_commands.json"], "which headers each unit reads"),
        ({"p/a.c": ""}, ["p", "--base", "main"], "needs this project's git checkout"),
        ({"p/a.c": "", "p/.buildimpact.toml": "[budget"}, ["p"], ".buildimpact.toml"),
        ({"p/a.c": "", "list": "a.c".encode("utf-16")}, ["p", "--changed-from", "list"], "list: not UTF-8"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, files, arguments, message):
    write_files(tmp_path, files)

    done = buildimpact("report", *arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["report", "."]])
def test_help_and_report_load_neither_flask_nor_sqlalchemy(checkout, arguments):
    script = "from buildimpact.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, *arguments]

    done = subprocess.run(command, cwd=checkout.folder, capture_output=True, text=True, check=True)

    assert not {"flask", "sqlalchemy"} & set(done.stderr.split())
