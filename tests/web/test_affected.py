"""The route that says what a stored commit affects."""

import pytest

from buildimpact.inputs.pipeline import InputRequest, open_input
from tests.affected.projects import SUITE, SUITE_TESTS, Project, codes
from tests.support.uploads import commit_id, commit_path


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("suite"), SUITE)
    project.build.build()
    return project.build.folder


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_uploaded_build_folder_gives_targets_and_tests(service, build):
    service.upload(1, files_of(build))
    service.upload(2, files_of(build), parent=commit_id(1), changed="include/net.h")
    service.upload(3, files_of(build), parent=commit_id(2), changed="plugin.c")

    own = service.get(commit_path(2, "affected")).json
    assert (own["sources"], own["targets"], own["tests"]) == (
        ["net.c"],
        ["net", "net_test"],
        ["net", "net (c++)"],
    )
    assert (own["everything"], own["base"]) == (False, commit_id(1))
    since = service.get(commit_path(3, f"affected?base={commit_id(1)}&list=tests"))
    assert (since.mimetype, since.text) == ("text/plain", "host\nnet\nnet (c++)\n")
    future = service.request("POST", commit_path(1, "affected"), json={"changed": ["include/size.h"]})
    assert future.json["tests"] == ["table"]


def test_an_unknown_change_or_base_lists_everything(service, build):
    service.upload(1, files_of(build))
    for query, code in (("", "change_unknown"), ("?base=abcdef", "base_unknown")):
        affected = service.get(commit_path(1, f"affected{query}")).json
        assert (affected["everything"], codes(affected), affected["tests"]) == (True, [code], SUITE_TESTS)


def test_the_commits_own_rules_apply_and_excluded_units_hide_no_test(service, build):
    config = '[paths]\nexclude = ["tests/host.c"]\n[affected]\nignore = ["*.md"]\n'
    service.upload(1, files_of(build), config=config)

    def ask(path):
        return service.request("POST", commit_path(1, "affected"), json={"changed": [path]}).json

    assert ask("README.md")["tests"] == []
    assert ask("tool.c")["tests"] == ["host", "spawn"]
    assert codes(ask("tests/host.c"))[0] == "excluded_file_changed"


def test_a_scan_cannot_list_tests_and_says_so(engine):
    assert engine.get(commit_path(2, "affected")).json["sources"] == ["src/draw.cc", "src/load.cc"]
    refused = engine.get(commit_path(2, "affected?list=tests"))
    assert refused.status_code == 422 and "declares no tests" in refused.text


def test_a_tests_arguments_and_variables_are_not_stored(build):
    snapshot = open_input(InputRequest(inputs=[build])).snapshot
    assert snapshot.tests["net (c++)"].needs and "hunter2" not in repr(snapshot.tests)
