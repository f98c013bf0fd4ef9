"""The recipes of docs/affected.md, and the pattern for CTest, with the real tools."""

import os
import re
import subprocess
from pathlib import Path

import msgspec
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.render.affected import ctest_exclusion
from buildimpact.repo_config import parse_config
from buildimpact.schemas.affected import Affected, Totals
from tests.affected.projects import MAIN, PAIR
from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import PROGRAM, PROJECT_ROOT, require, write_files

MANUAL = (PROJECT_ROOT / "docs/affected.md").read_text()


def recipe(heading):
    return re.search(rf"(?s)## {heading}\n.*?```\w+\n(.*?)```", MANUAL)[1]


def pipeline(script, checkout, base, **variables):
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-ec", script, "sh", base],
        cwd=checkout.folder,
        env={**os.environ, "PATH": path, **variables},
        capture_output=True,
        text=True,
    )


def test_the_cmake_recipe_does_nothing_then_part_then_all(tmp_path):
    require("run-clang-tidy")
    checkout = Checkout.create(tmp_path / "p")
    settings = {".buildimpact.toml": recipe("Rules"), ".clang-tidy": "Checks: bugprone-*"}
    base = checkout.commit(PAIR | settings | {"ci/affected.sh": recipe("CMake")})
    [gitlab] = yaml.safe_load(recipe("GitLab"))["test"]["script"]
    github = yaml.safe_load(recipe("GitHub Actions"))["jobs"]["test"]["steps"][-1]["run"]

    def outcome(script, **variables):
        done = pipeline(script, checkout, "", **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        built = sorted(path.name for path in (checkout.folder / "build").rglob("*.c.o"))
        linted = sorted(re.findall(r"clang-tidy.* \S+/(\w\.c)$", done.stdout, re.MULTILINE))
        return built, re.findall(r"Start +\d+: (\w+)", done.stdout), linted

    checkout.commit({"README.md": "Words"})
    assert outcome(gitlab, CI_MERGE_REQUEST_DIFF_BASE_SHA=base) == ([], [], [])
    write_files(checkout.folder, {"second/config.h": "int config;\n"})
    assert outcome(github, BASE=base) == (["a.c.o"], ["a"], ["a.c"])
    assert outcome(github, BASE="") == (["a.c.o", "b.c.o"], ["a", "b"], ["a.c", "b.c"])


def test_the_meson_recipe_builds_and_runs_only_what_is_affected(tmp_path):
    require("meson")
    checkout = Checkout.create(tmp_path / "p")
    meson = """project('p', 'c')
test('a', executable('a', 'a.c', link_with: library('a', 'lib.c')))
test('b', executable('b', 'b.c'))
"""
    base = checkout.commit({"meson.build": meson, "a.c": MAIN, "b.c": MAIN, "lib.c": "int a;\n"})
    checkout.commit({"lib.c": "int b;\n"})
    done = pipeline(recipe("Meson"), checkout, base)

    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"\d/\d (?:p:)?(\w) +OK", done.stdout) == ["a"]
    assert not (checkout.folder / "build/b").exists()


def test_the_workflow_is_valid_and_the_rules_parse(tmp_path):
    run("actionlint", write_files(tmp_path, {"test.yml": recipe("GitHub Actions")}) / "test.yml")
    assert parse_config(recipe("Rules")).affected.data[0].tests == ("parser.*", "import")


def left_by_ctest(folder, names, unaffected):
    """The tests that CTest would run under our pattern, and how many unaffected ones we said it would."""
    write_files(
        folder, {"CTestTestfile.cmake": "".join(f"add_test([==[{name}]==] true)\n" for name in names)}
    )
    empty = dict.fromkeys(("reasons", "units", "sources", "targets", "tests", "to_build"), ())
    answer = Affected(
        basis="scan", everything=False, unaffected_tests=unaffected, totals=Totals(0, 0, 0, 0), **empty
    )
    pattern, left_in = ctest_exclusion(answer)
    shown = run("ctest", "--test-dir", folder, "--show-only=json-v1", "-E", pattern).stdout
    return {test["name"] for test in msgspec.json.decode(shown)["tests"]}, left_in


@settings(max_examples=25)
@given(st.dictionaries(st.text("ab.+*?|()[]^$\\ {}-é", min_size=1, max_size=4), st.booleans(), min_size=1))
def test_the_pattern_excludes_exactly_the_unaffected_tests(tmp_path, is_affected):
    unaffected = tuple(name for name, affected in is_affected.items() if not affected)
    assert left_by_ctest(tmp_path, is_affected, unaffected) == (is_affected.keys() - unaffected, 0)


def test_a_pattern_too_long_for_ctest_excludes_fewer_tests(tmp_path):
    names = tuple(f"Suite.Case/{number}.x" for number in range(2000))
    left, left_in = left_by_ctest(tmp_path, ("affected", *names), names)
    assert "affected" in left and len(left) == left_in + 1 < 1700
