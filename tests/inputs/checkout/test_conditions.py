"""Which units of a build follow an include under #if."""

import pytest
from hypothesis import given, settings

from buildimpact.inputs.pipeline import InputRequest, open_input
from tests.support.conditions import Project, gcc_follows, lines_followed, projects, write_project
from tests.support.tools import answer, buildimpact

GPU = {"gpu.h": "#pragma once\n", "mesh.h": '#pragma once\n#include "gpu.h"\n'}


def built(folder, project):
    build = write_project(folder, project)
    truth = {source: gcc_follows(folder, source, flags) for source, flags in project.flags.items()}
    return open_input(InputRequest(inputs=[build, folder], root=str(folder))).snapshot, truth


def under(condition, before=""):
    return f'{before}{condition}\n#include "gpu.h"\n#endif\n#include "mesh.h"\n'


def ask(folder, *words):
    return answer(*words, folder / "build", folder)


@settings(max_examples=40)
@given(projects())
def test_each_unit_follows_the_lines_that_gcc_follows(tmp_path_factory, project):
    snapshot, truth = built(tmp_path_factory.mktemp("project"), project)

    assert {unit.source: lines_followed(snapshot, n) for n, unit in enumerate(snapshot.units)} == truth
    assert not snapshot.undecided


def test_a_chain_and_a_cut_go_by_each_units_flags(tmp_path):
    files = {**GPU, "on.c": under("#ifdef WITH_GPU"), "off.c": under("#ifdef WITH_GPU")}
    built(tmp_path, Project(files, {"on.c": ["-DWITH_GPU"], "off.c": []}))

    def chain(unit):
        return [
            step["to"] for step in ask(tmp_path, "why", "--header", "gpu.h", "--unit", unit)["chain"]["steps"]
        ]

    assert (chain("on.c"), chain("off.c")) == (["gpu.h"], ["mesh.h", "gpu.h"])
    assert [cut["pairs_saved"] for cut in ask(tmp_path, "cuts")["cuts"] if cut["from"] == "mesh.h"] == [1]


def test_a_generated_header_decides_a_condition(tmp_path):
    text = under("#if HAVE_GPU", '#include "config.h"\n')
    files = {**GPU, "a.c": text, "build/config.h": "#define HAVE_GPU 0\n"}
    snapshot, _ = built(tmp_path, Project(files, {"a.c": [f"-I{tmp_path}/build"]}))

    assert "gpu.h" not in snapshot.includes["a.c"]
    assert not snapshot.undecided


@pytest.mark.parametrize(
    "condition", ["#ifdef __SSE4_2__", "#if __has_include(<no_such.h>)", "#ifdef PATH_MAX"]
)
def test_a_condition_that_only_the_compiler_knows_is_said_to_be_undecided(tmp_path, condition):
    built(tmp_path, Project({**GPU, "a.c": under(condition, "#include <limits.h>\n")}, {"a.c": []}))

    [warning] = [
        each
        for each in ask(tmp_path, "why", "--header", "gpu.h")["warnings"]
        if each["code"] == "conditions_undecided"
    ]
    assert "a.c:3" in warning["message"]


def test_a_cut_of_an_include_on_two_lines_names_both(tmp_path):
    twice = '#ifdef WITH_GPU\n#include "gpu.h"\n#else\n#include "gpu.h"\n#endif\n'
    files = {**GPU, "mesh.h": twice, "on.c": '#include "mesh.h"\n', "off.c": '#include "mesh.h"\n'}
    built(tmp_path, Project(files, {"on.c": ["-DWITH_GPU"], "off.c": []}))

    [cut] = [each for each in ask(tmp_path, "cuts")["cuts"] if each["from"] == "mesh.h"]
    assert (cut["lines"], cut["pairs_saved"]) == ([2, 4], 2)
    assert "mesh.h:2,4" in buildimpact("cuts", tmp_path / "build", tmp_path).stdout
