"""The API's own page, in a browser."""

import pytest

from tests.support.server import Server
from tests.support.uploads import API, SOURCES, archive, commit_id, commit_path, form


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('docs') / 'docs.db'}"
    with Server(url, "--no-auth", env={"BUILDIMPACT_WORKERS": 1}) as server:
        yield server


@pytest.fixture
def send(chromium, server):
    """Fill in one operation's form, send it, and give the answer."""

    def execute(operation, values, files=None):
        with chromium.new_page() as tab:
            tab.goto(f"{server.url}/api/docs")
            section = tab.locator(f"#operations-{operation}")
            section.locator(".opblock-summary-control").click()
            section.get_by_role("button", name="Try it out").click()
            for name, value in values.items():
                section.get_by_placeholder(name, exact=True).fill(value)
            for name, content in (files or {}).items():
                chooser = section.locator(f"[data-property-name={name}] input[type=file]")
                chooser.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
            with tab.expect_response(lambda response: response.request.method != "GET") as sent:
                section.get_by_role("button", name="Execute").click()
            return sent.value.json()

    return execute


def test_an_upload_sends_no_field_that_is_left_blank(send):
    values = {"project": "blank", "commit": commit_id(1)}
    report = send("commits-put_snapshot", values, {"file": archive(SOURCES)})

    assert (report.get("total_units"), report.get("rebuild")) == (4, None), report


def test_an_upload_takes_the_files_that_the_manuals_curl_sends(send):
    files = {"file": archive(SOURCES), "changed": b"include/mesh.h\0README.md\0"}
    report = send("commits-put_snapshot", {"project": "files", "commit": commit_id(1)}, files)

    assert report["rebuild"]["units"] == 2, report


def test_the_example_for_a_projects_settings_changes_nothing(send, server):
    server.request("PUT", commit_path(1), fields=form())
    before = server.request("GET", f"{API}/engine").json()

    assert send("projects-change_project", {"project": "engine"}) == before
    assert not before["public"]


def test_the_address_may_end_with_a_slash(server):
    assert server.request("GET", "/api/docs/").headers["Location"] == "/api/docs"
