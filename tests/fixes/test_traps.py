"""One project holds every case. It is fixed once, and built before and after in both configurations."""

import re

import pytest

from tests.fixes.projects import Project, reason, source
from tests.fixes.traps import DEP, FIXED, KEPT, SILENT

CASES = SILENT | {name: each[0] for name, each in (KEPT | FIXED).items()}
# What several cases define with external linkage.
_SHARED = re.compile(r"\b(run|counter|make|leaf|extra|line|Api|Resource|Adder|Tag|Base|Dep|Scene|S|f|g|id)\b")


def files():
    """gcc takes two headers with the same text and time for one, so each ends with its case's name."""
    written = {
        f"{name}/{path}": _SHARED.sub(rf"\1_{number}", text) + f"// {name}\n"
        for number, (name, case) in enumerate(CASES.items())
        for path, text in case.items()
    }
    calls = [f'int run_{n}(); printf("{name} %d\\n", run_{n}());' for n, name in enumerate(CASES)]
    return written | {
        "main.cc": source('extern "C" int printf(const char*, ...);', "int main() {", *calls, "}")
    }


def outputs(project):
    return [dict(map(str.split, project.output(*flags).splitlines())) for flags in ([], ["-DOTHER"])]


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("traps"), files(), flags=["-w"])
    before = outputs(project)
    return project, project.fix(), before, outputs(project)


@pytest.mark.parametrize("name", CASES)
def test_program_does_the_same_in_both_configurations(fixed, name):
    _, _, before, after = fixed

    assert [each[name] for each in after] == [each[name] for each in before]


@pytest.mark.parametrize("name", KEPT)
def test_include_stays(fixed, name):
    assert KEPT[name][1] in fixed[0].text(f"{name}/api.h")


@pytest.mark.parametrize("name", FIXED)
def test_include_goes(fixed, name):
    project, (_, path, line) = fixed[0], FIXED[name]

    assert DEP not in project.text(f"{name}/api.h")
    assert path is None or line in project.text(f"{name}/{path}")


def test_report_names_the_kind_of_each_edit(fixed):
    kinds = {row["from"].partition("/")[0]: row["kind"] for row in fixed[1]["fixes"]}

    assert [kinds[each] for each in ("unused", "moved", "declared", "umbrella")] == [
        "remove",
        "move",
        "declare",
        "replace",
    ]


def test_report_says_why_an_include_stays(fixed):
    assert "`#pragma pack`" in reason(fixed[1], "pack/api.h", "pack/dep.h")
    assert "under a condition" in reason(fixed[1], "conditional/api.h", "conditional/dep.h")


def test_source_of_another_configuration_gets_its_include_and_is_listed(fixed):
    assert DEP in fixed[0].text("source_only_in_other/extra_other.cc")
    assert fixed[1]["not_proved"] == ["source_only_in_other/extra_other.cc"]
