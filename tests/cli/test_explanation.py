"""`why`, `cuts` and `what-if`, as a user runs them."""

import csv

import pytest

from tests.support.git import Checkout
from tests.support.tools import answer, buildimpact, write_files

FILES = {
    "src/a.c": '#include "core.h"\n',
    "src/b.c": '// b\n#include "core.h"\n#include "log.h"\n',
    "include/core.h": '#pragma once\n#include "log.h"\n#include "gpu.h"\n',
    "include/log.h": "void log_line(void);\n",
    "include/gpu.h": '#include "../vendor/cl.h"\n',
    "vendor/cl.h": '#include "cl_types.h"\n',
    "vendor/cl_types.h": "typedef int cl_int;\n",
    ".buildimpact.toml": '[paths]\nthird_party = ["vendor"]\n',
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    checkout = Checkout.create(tmp_path_factory.mktemp("project"))
    checkout.commit(FILES)
    checkout.commit({"include/log.h": "void log_line(int);\n"})
    checkout.commit({"vendor/cl_types.h": "typedef long cl_int;\n"})
    return checkout.folder


def test_why_names_each_step_of_the_chain_and_both_costs(project):
    text = buildimpact("why", project, "--header", " GPU.h", "--unit", "src\\b.c").stdout

    assert "src/b.c:2 includes include/core.h\n  include/core.h:3 includes include/gpu.h" in text
    assert "Editing it rebuilds 2 of 2 units" in text
    assert "adds to every clean build: 6 pairs" in text


def test_why_as_csv_lists_the_includers(project):
    text = buildimpact("why", project, "--header", "log.h", "--format", "csv").stdout

    assert text.splitlines() == [
        "path,line,units,only_units,lines",
        "include/core.h,2,2,1,[2]",
        "src/b.c,3,1,0,[3]",
    ]


def test_cuts_are_ranked_by_the_rebuilds_that_recent_commits_would_have_been_spared(project):
    found = answer("cuts", project, "--max-commits", "2")

    assert (found["ranked_by"], found["recent_commits"]) == ("rebuilds_spared", 2)
    assert [(cut["from"], cut["line"], cut["rebuilds_spared"]) for cut in found["cuts"][:2]] == [
        ("include/core.h", 3, 2),
        ("src/a.c", 1, 2),
    ]


def test_cuts_say_what_they_are_ranked_by_and_what_they_do_not_prove(project):
    text = buildimpact("cuts", project, "--sort", "pairs_saved", "--format", "markdown").stdout

    assert "by pairs saved" in text
    assert "| `include/core.h:3` | `include/gpu.h` |" in text
    assert "does not prove that the code compiles" in text


def test_includes_in_third_party_files_are_offered_on_request(project):
    usual, everything = (answer("cuts", project, *flags)["cuts"] for flags in ([], ["--third-party"]))

    assert [cut["from"] for cut in everything if cut not in usual] == ["vendor/cl.h"]


def test_a_plan_as_csv_lists_savings_that_add_up(project):
    text = buildimpact("cuts", project, "--plan", "9", "--format", "csv").stdout

    assert sum(int(row["pairs_saved"]) for row in csv.DictReader(text.splitlines())) == 10


def test_a_plan_in_text_ends_with_its_total(project):
    text = buildimpact("cuts", project, "--plan", "1", "--sort", "pairs_saved").stdout

    assert "All together\n  A clean build: -6 of 12 pairs (50%)" in text


@pytest.mark.parametrize("include", ["include/core.h:include/gpu.h", "core.h:3", "./include\\core.h : gpu.h"])
def test_an_include_is_named_by_its_files_or_its_line(project, include):
    found = answer("what-if", project, "--remove", include)

    assert found["removed"] == [{"from": "include/core.h", "to": "include/gpu.h", "line": 3, "lines": [3]}]


def test_what_if_shows_the_joint_effect(project):
    text = buildimpact("what-if", project, "--remove", "core.h:3", "--add", "a.c:gpu.h").stdout

    assert "A clean build: -3 of 12 pairs" in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "at least one include"),
        (["--remove", "core.h,gpu.h"], "colon"),
        (["--remove", "core.h:9"], "lines 3 (include/gpu.h)"),
        (["--remove", "a.c:gpu.h"], "by way of include/core.h"),
        (["--add", "a.c:gpuu.h"], "Did you mean include/gpu.h"),
    ],
)
def test_a_bad_what_if_is_refused_with_its_cause(project, flags, message):
    done = buildimpact("what-if", project, *flags)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_depfiles_alone_explain_the_units_and_ask_for_the_checkout(tmp_path):
    build = write_files(tmp_path / "build", {"a.o.d": "a.o: /gone/src/a.c /gone/src/x.h\n"})

    explained, refused = buildimpact("why", build, "--header", "x.h"), buildimpact("cuts", build)

    assert "rebuilds 1 of 1 unit" in explained.stdout
    assert (refused.returncode, "checkout" in refused.stderr) == (2, True)


def test_the_estimated_base_of_a_build_lacks_what_a_new_excluded_header_brings(tmp_path):
    checkout = Checkout.create(tmp_path)
    files = {"a.c": "", "vendor/v.h": '#include "../config.h"\n', "config.h": "", ".gitignore": "build\n"}
    checkout.commit(files | {".buildimpact.toml": '[paths]\nexclude = ["vendor"]\n'})
    checkout.commit({"a.c": '#include "vendor/v.h"\n'})
    write_files(tmp_path, {"build/a.d": f"a.o: {tmp_path}/a.c {tmp_path}/vendor/v.h {tmp_path}/config.h\n"})

    report = answer("report", tmp_path / "build", "--base", "HEAD^")

    assert [(row["path"], row["units_delta"]) for row in report["headers"]] == [("config.h", 1)]


def test_a_base_in_a_repository_without_commits_is_refused_for_that_reason(tmp_path):
    write_files(Checkout.create(tmp_path).folder, FILES)

    done = buildimpact("report", tmp_path, "--base", "main")

    assert (done.returncode, "has no commit yet" in done.stderr) == (2, True)
