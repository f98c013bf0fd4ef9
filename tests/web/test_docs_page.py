from tests.dashboard.test_browser import chromium  # noqa: F401
from tests.support.server import Server
from tests.support.uploads import SOURCES, archive, commit_id


def test_an_upload_from_the_docs_page_sends_no_field_that_is_left_blank(chromium, sqlite_url):  # noqa: F811
    sources = {"name": "sources.tar.gz", "mimeType": "application/gzip", "buffer": archive(SOURCES)}
    with (
        Server(sqlite_url, "--no-auth", env={"BUILDIMPACT_WORKERS": 1}) as server,
        chromium.new_page() as tab,
    ):
        tab.goto(f"{server.url}/api/docs")
        upload = tab.locator("#operations-commits-put_snapshot")
        upload.locator(".opblock-summary-control").click()
        upload.get_by_role("button", name="Try it out").click()
        for name, value in (("project", "engine"), ("commit", commit_id(1))):
            upload.get_by_placeholder(name, exact=True).fill(value)
        upload.locator("input[type=file]").set_input_files(sources)
        with tab.expect_response(lambda response: response.request.method == "PUT") as sent:
            upload.get_by_role("button", name="Execute").click()
        report = sent.value.json()

    assert (report.get("total_units"), report.get("rebuild")) == (4, None), report
