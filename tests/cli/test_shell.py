"""The command among pipes, redirections and first guesses."""

import json
import os
import re
import subprocess

import pytest

from tests.support.git import Checkout
from tests.support.tools import PROGRAM, PROJECT_ROOT, buildimpact, missing


@pytest.fixture(autouse=True)
def checkout(tmp_path):
    checkout = Checkout.create(tmp_path)
    checkout.commit({"a.c": "", "b.c": "", "größe.h": ""})
    checkout.commit({"a.c": '#include "größe.h"\n'})
    return checkout


@pytest.mark.parametrize(("allowed", "status"), [(1, 0), (0, 1)], ids=["within budget", "over budget"])
def test_a_reader_that_leaves_early_does_not_change_the_verdict(tmp_path, allowed, status):
    (tmp_path / "budget.toml").write_text(f"[budget]\nmax_pairs_added = {allowed}\n")
    reading, writing = os.pipe()
    os.close(reading)

    with open(writing, "wb") as pipe:
        done = subprocess.run([PROGRAM, "report", ".", "--config", "budget.toml"], stdout=pipe, stderr=pipe)

    assert done.returncode == status


def test_a_full_disk_is_named():
    if not os.path.exists("/dev/full"):
        missing("there is no /dev/full")
    with open("/dev/full", "wb") as full:
        done = subprocess.run([PROGRAM, "report", "."], stdout=full, stderr=subprocess.PIPE, text=True)

    assert done.returncode > 1
    assert "error: a disk is full" in done.stderr


def test_changed_paths_may_be_piped_in():
    done = subprocess.run(
        [PROGRAM, "report", ".", "--changed-from", "-", "--format", "json"],
        input="größe.h\r\n\r\nb.c\r\n".encode("utf-8-sig"),
        capture_output=True,
    )

    assert {row["path"]: row["units"] for row in json.loads(done.stdout)["changed"]} == {
        "größe.h": 1,
        "b.c": 1,
    }


def test_an_empty_name_for_the_changed_list_is_refused():
    assert buildimpact("report", ".", "--changed-from", "").returncode == 2


def test_a_header_as_the_input_is_told_the_flag_for_it():
    done = buildimpact("report", "größe.h")

    assert done.returncode == 2
    assert "report . --changed PATH" in done.stderr


@pytest.mark.parametrize("folders", [["src", "include"], ["src", "lib", "include"]], ids=" ".join)
def test_several_folders_of_sources_are_refused_and_not_counted_as_0(checkout, folders):
    checkout.commit({"src/c.c": '#include "c.h"\n', "lib/d.c": '#include "c.h"\n', "include/c.h": ""})

    done = buildimpact("report", *folders, "--changed", "include/c.h")

    assert done.returncode == 2
    assert "Give the folder that holds them all" in done.stderr


def test_a_folder_whose_headers_lie_elsewhere_is_told_the_top_of_the_checkout(checkout):
    checkout.commit({"src/c.c": '#include "c.h"\n', "include/c.h": ""})

    assert f"outside it, give {checkout.folder}." in buildimpact("report", "src").stderr


def test_the_list_of_commands_cuts_no_summary_short():
    assert "..." not in buildimpact("--help").stdout.partition("Commands:")[2]


def test_nothing_says_to_install_the_project_by_a_name_that_it_does_not_own():
    paths = [
        PROJECT_ROOT / "README.md",
        *PROJECT_ROOT.glob("docs/**/*.md"),
        *PROJECT_ROOT.glob("service/**/*.py"),
    ]
    by_name = re.compile(r"install ['\"]?buildimpact|buildimpact\[\w")

    assert [path.name for path in paths if by_name.search(path.read_text(encoding="utf-8"))] == []
