"""System headers in real builds. The compiler's own list of files is the judge of every byte."""

import os
import shutil

import pytest

from tests.support.builds import CMakeBuild, run
from tests.support.git import Checkout
from tests.support.server import Server
from tests.support.tools import answer, buildimpact, require, write_files

CORE = "#pragma once\n#include <cstddef>\n{}\nint core();\n"
PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(sample C CXX)
set(CMAKE_CXX_STANDARD 17)
configure_file(settings.h.in settings.h)
add_library(core OBJECT core.cpp user.cpp table.cpp plain.c)
target_include_directories(core PRIVATE ${CMAKE_BINARY_DIR})
target_include_directories(core SYSTEM PRIVATE ${LIBRARY})
""",
    ".buildimpact.toml": '[budget]\nmax_seconds_added = 0\n[[budget.forbid]]\nfrom = "*.h"\nto = "<map>"\n',
    "settings.h.in": "#include <vendor/api.h>\n",
    "core.h": CORE.format(""),
    "core.cpp": '#include "core.h"\n',
    "user.cpp": '#include "core.h"\n#include <math.h>\n',
    "table.cpp": '#include <map>\n#include "core.h"\n',
    "plain.c": '#include <math.h>\n#include "settings.h"\n',
}
LIBRARY = {"vendor/api.h": '#include "detail.h"\n', "vendor/detail.h": "int detail(void);\n" * 100}


class Project:
    def __init__(self, folder, *settings):
        self.library = write_files(folder / "library", LIBRARY)
        self.checkout = Checkout.create(folder / "project")
        self.base = self.checkout.commit(PROJECT)
        settings = (f"-DLIBRARY={self.library}", *settings)
        self.build = CMakeBuild(self.checkout.folder, *settings, folder=folder / "build")
        self.build.build()

    def change(self, files):
        commit = self.checkout.commit(files)
        self.build.build()
        return commit

    def ask(self, command, *arguments, status=0):
        return answer(command, self.build.folder, *arguments, cwd=self.checkout.folder, status=status)

    def parsed_bytes(self):
        listed = run("ninja", "-C", self.build.folder, "-t", "deps").stdout.split("\n\n")
        units = [{os.path.realpath(line.strip()) for line in each.splitlines()[1:]} for each in listed]
        return sum(os.path.getsize(path) for files in units for path in files)


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    """core.h gains <map>, which one of its three units read already. Also the bytes that this added."""
    project = Project(tmp_path_factory.mktemp("added"))
    before = project.parsed_bytes()
    project.change({"core.h": CORE.format("#include <map>")})
    return project, project.parsed_bytes() - before - 3 * len("#include <map>")


def test_a_new_system_include_is_blamed_by_its_line_and_name_and_fails_the_budget(added):
    project, more_bytes = added

    report = project.ask("report", status=1)

    (blamed,) = report["regressions"]
    assert (blamed["from"], blamed["line"], blamed["to"], blamed["units"]) == ("core.h", 3, "<map>", 2)
    assert (blamed["pairs_added"], blamed["bytes_added"], blamed["system"]) == (0, 0, True)
    assert blamed["parsed_bytes_added"] == pytest.approx(more_bytes, rel=0.02)
    assert 0 < blamed["seconds_added"] < report["rebuild"]["compile_seconds"]
    assert {(each["rule"], each["line"]) for each in report["budget"]["violations"]} == {
        ("max_seconds_added", 3),
        ("forbid", 3),
    }
    assert (report["parsed_bytes"], report["warnings"]) == (project.parsed_bytes(), [])
    assert (report["timing"]["kind"], report["timing"]["include_seconds"]) == ("wall", "fitted")


def test_system_files_are_ranked_only_if_asked_for(added):
    project, _ = added

    plain, asked = (project.ask("report", *flags, status=1) for flags in ([], ["--system-files"]))

    assert {row["path"] for row in plain["headers"]} == {"core.h", "<build>/settings.h"}
    assert str(project.library / "vendor/api.h") in {row["path"] for row in asked["headers"]}
    assert plain["total_pairs"] == asked["total_pairs"] == 8


def test_why_cuts_and_what_if_agree_with_the_blame(added):
    project, _ = added
    (blamed,) = project.ask("report", status=1)["regressions"]

    cuts, why = project.ask("cuts"), project.ask("why", "--header", "<map>", "--unit", "user.cpp")
    effect = project.ask("what-if", "--remove", "core.h -> <map>")

    best = cuts["cuts"][0]
    assert (cuts["ranked_by"], best["from"], best["to"]) == ("seconds_saved", "core.h", "<map>")
    assert best["parsed_bytes_saved"] == -effect["parsed_bytes_delta"] == blamed["parsed_bytes_added"]
    assert best["seconds_saved"] == -effect["clean_seconds_delta"] == blamed["seconds_added"]
    assert [step["to"] for step in why["chain"]["steps"]] == ["core.h", "<map>"]
    assert (why["system_name"], why["edit_cost"]["units"]) == ("<map>", 3)


def test_a_source_is_never_advised_to_drop_its_own_header(added):
    report = added[0].ask("cuts", "--plan", "10", "--third-party")

    advised = {(cut["from"], cut["to"]) for cut in (*report["cuts"], *report["plan"]["steps"])}
    assert ("user.cpp", "core.h") in advised
    assert ("core.cpp", "core.h") not in advised
    assert all(includer in {*PROJECT, "<build>/settings.h"} for includer, _ in advised)


def test_a_generated_header_carries_the_library_that_only_it_brings(added):
    cost = added[0].ask("why", "--header", "settings.h")["include_cost"]

    assert cost["size_bytes"] == len(PROJECT["settings.h.in"])
    assert cost["parsed_bytes"] == cost["size_bytes"] + sum(map(len, LIBRARY.values()))


def test_a_header_that_no_unit_reads_is_priced_from_the_disk(added, tmp_path):
    project, _ = added

    def files_read(text):
        (tmp_path / "a.cpp").write_text("#include <cstddef>\n#include <map>\n" + text)
        words = run("c++", "-std=gnu++17", "-M", tmp_path / "a.cpp").stdout.split()
        return {word for word in words if word.startswith("/")}

    effect = project.ask("what-if", "--add", "core.cpp -> <sstream>")

    real = sum(map(os.path.getsize, files_read("#include <sstream>\n") - files_read("")))
    assert effect["parsed_bytes_delta"] == pytest.approx(real, rel=0.1)
    assert effect["added"][0]["to"] == "<sstream>"


def test_a_header_that_is_not_installed_is_refused(added):
    project, _ = added

    done = buildimpact(
        "what-if", project.build.folder, "--add", "core.h:<absent>", cwd=project.checkout.folder
    )

    assert (done.returncode, "no unit reads <absent>" in done.stderr) == (2, True)


def test_a_removed_header_is_credited_though_no_record_names_it(tmp_path):
    project = Project(tmp_path)
    before = project.parsed_bytes()
    project.change(
        {"table.cpp": '#include "core.h"\n', "user.cpp": PROJECT["user.cpp"] + "#include <cstddef>\n"}
    )

    report = project.ask("report")

    (removed,) = report["improvements"]
    assert (removed["from"], removed["to"], report["regressions"]) == ("table.cpp", "<map>", [])
    assert removed["parsed_bytes_removed"] == pytest.approx(before - project.parsed_bytes(), rel=0.1)


def test_a_banned_name_that_stands_for_no_header_is_warned_of(added, tmp_path):
    names = ["<iostrem>", "iostraem", "<core.h>", "<absent/*>", "<regex>", "<vendor/*>", "<linux/fs.h>"]
    rules = "".join(f'[[budget.forbid]]\nfrom = "*.h"\nto = "{name}"\n' for name in names)
    write_files(tmp_path, {"rules.toml": rules})

    report = added[0].ask("report", "--config", tmp_path / "rules.toml")

    said = [each["message"] for each in report["warnings"] if each["code"] == "budget_name_unknown"]
    assert [each.split()[3] for each in said] == [f"{name}," for name in names[:4]]
    assert "Did you mean <iostream>?" in said[0] and "a glob for core.h" in said[2]


def timed_checkout(folder):
    """A checkout to scan, and a log that times its unit."""
    checkout = Checkout.create(folder / "project")
    files = {
        "a.cpp": '#include "a.h"\n',
        "a.h": "#include <map>\n",
        "plain.h": "",
        "heavy.h": "#include <regex>\n",
    }
    checkout.commit(files | {".buildimpact.toml": "[budget]\nmax_seconds_added = 100\n"})
    write_files(folder, {".ninja_log": "# ninja log v5\n0\t900\t1\tCMakeFiles/p.dir/a.cpp.o\tab\n"})
    return checkout, (checkout.folder, folder / ".ninja_log")


@pytest.mark.parametrize(
    ("include", "cause"),
    [("<regex>", "system_includes_added"), ('"heavy.h"', "system_includes_added"), ('"plain.h"', None)],
)
def test_a_scan_passes_a_budget_in_seconds_only_if_no_system_header_came(tmp_path, include, cause):
    checkout, inputs = timed_checkout(tmp_path)
    checkout.commit({"a.h": f"#include <map>\n#include {include}\n"})

    verdict = answer("report", *inputs)["budget"]

    assert (verdict["status"], verdict.get("cause")) == ("inconclusive" if cause else "pass", cause)
    assert not cause or "<regex>" in verdict["reason"]


def test_the_service_learns_that_a_pushed_scan_gained_a_system_header(tmp_path):
    checkout, inputs = timed_checkout(tmp_path)

    with Server(f"sqlite:///{tmp_path}/service.db") as server:
        arguments = (*inputs, "--url", server.url, "--project", "sample")
        environment = {"BUILDIMPACT_TOKEN": server.token("sample", "write")}
        answer("push", *arguments, cwd=checkout.folder, env=environment)
        checkout.commit({"a.h": "#include <regex>\n"})
        report = answer("push", *arguments, cwd=checkout.folder, env=environment)

    assert report["budget"]["cause"] == "system_includes_added"


def test_records_without_system_files_say_so_and_cannot_pass_a_ban(tmp_path):
    write_files(tmp_path, {"a.c": "#include <stdio.h>\n", ".buildimpact.toml": PROJECT[".buildimpact.toml"]})
    checkout = Checkout.create(tmp_path)
    checkout.commit({".gitignore": "build\n", "a.h": ""})
    checkout.commit({"a.c": '#include "a.h"\n', "a.h": "#include <stdlib.h>\n"})
    (tmp_path / "build").mkdir()
    run("cc", "-MMD", "-c", tmp_path / "a.c", "-o", "a.o", cwd=tmp_path / "build")
    write_files(tmp_path, {".buildimpact.toml": '[[budget.forbid]]\nfrom = "*.h"\nto = "<stdlib.h>"\n'})

    report = answer("report", "build", "--base", "HEAD~")

    (warning,) = (each for each in report["warnings"] if each["code"] == "system_cost_partial")
    assert "-MD in place of -MMD" in warning["message"]
    assert (report["parsed_bytes"], report["budget"]["cause"]) == (None, "system_cost_partial")


def test_the_service_blames_a_pushed_include_and_no_line_for_a_new_library(tmp_path):
    project = Project(tmp_path)

    with Server(f"sqlite:///{tmp_path}/service.db") as server:
        environment = {"BUILDIMPACT_TOKEN": server.token("sample", "write")}

        def push(status=0):
            arguments = (project.build.folder, "--url", server.url, "--project", "sample")
            return answer("push", *arguments, cwd=project.checkout.folder, env=environment, status=status)

        push()
        moved = shutil.move(project.library, tmp_path / "library-2")
        write_files(moved, {"vendor/api.h": '#include "detail.h"\n#include <stdio.h>\n'})
        project.build.configure(f"-DLIBRARY={moved}")
        project.change({"README": "The library is upgraded."})
        upgraded = push()
        project.change({"core.h": CORE.format("#include <map>")})
        worse = push(status=1)

    assert (upgraded["regressions"], upgraded["improvements"]) == ([], [])
    assert upgraded["parsed_bytes_delta"] > 0
    assert [each["code"] for each in upgraded["warnings"]] == ["toolchain_changed"]
    assert [(each["line"], each["to"], each["units"]) for each in worse["regressions"]] == [(3, "<map>", 2)]


def test_clangs_traces_price_a_small_header_that_is_slow(tmp_path):
    project = Project(
        tmp_path, f"-DCMAKE_CXX_COMPILER={require('clang++')}", "-DCMAKE_CXX_FLAGS=-ftime-trace"
    )
    slow = "constexpr int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\nstatic_assert(f(24) > 0);\n"
    project.change({"slow.h": slow + "int after();\n", "core.cpp": '#include "core.h"\n#include "slow.h"\n'})

    report = project.ask("report", status=1)

    assert report["timing"]["include_seconds"] == "traced"
    # By its size, it would be a thousandth of the unit.
    assert report["regressions"][0]["seconds_added"] > report["rebuild"]["compile_seconds"] / 10
