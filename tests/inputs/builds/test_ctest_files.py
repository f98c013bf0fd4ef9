"""CTestTestfile.cmake as CMake, test frameworks and people write it."""

import pytest

from buildimpact.inputs.builds.testing.cmake_script import CutOffError, commands_in
from buildimpact.inputs.pipeline import InputRequest, open_input
from tests.affected.projects import PAIR, Project
from tests.support.tools import write_files


def test_arguments_are_unquoted_and_comments_are_skipped():
    text = """# add_test(commented x)
#[=[ add_test(block x)
]=]
ADD_TEST ([==[a]] "b]==] "c \\"d\\" \\$e" f\\ g) # (
if((A) OR B)
"""
    assert list(commands_in(text)) == [("add_test", ['a]] "b', 'c "d" $e', "f g"]), ("if", ["A", "OR", "B"])]


@pytest.mark.parametrize("text", ["add_test(a", 'add_test(a "b)', "add_test([=[a)", "add_te"])
def test_a_script_that_is_cut_off_is_noticed(text):
    with pytest.raises(CutOffError):
        list(commands_in(text))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pair"), PAIR)
    project.build.build()
    return project.build.folder


@pytest.mark.parametrize(
    "text",
    [
        "add_test(b",
        'subdirs("lost")',
        'include("lost.cmake")',
        'include("CTestTestfile.cmake")',
        "foreach(name x y)\nadd_test(${name} a)\nendforeach()",
    ],
)
def test_tests_that_cannot_be_read_are_kept_as_one_that_any_change_affects(built, text):
    write_files(built, {"CTestTestfile.cmake": f"add_test(a a)\n{text}"})
    tests = open_input(InputRequest(inputs=[built])).snapshot.tests
    assert [test.exposure for test in tests.values() if test.naming == "pending"] == ["files"]


def test_a_test_has_the_programs_of_every_configuration(built):
    text = 'if(X MATCHES "^(D)$")\nadd_test(t a)\nelseif(Y)\nadd_test(t b)\n'
    text += "else()\nadd_test(t NOT_AVAILABLE)\nendif()"
    write_files(built, {"CTestTestfile.cmake": text})
    assert open_input(InputRequest(inputs=[built])).snapshot.tests["t"].targets == ("a", "b")
