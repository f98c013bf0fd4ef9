"""The system's Chromium. `open_tab` takes its address from the test's own `server` fixture."""

import shutil
from contextlib import ExitStack

import pytest

from tests.support.tools import missing

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = next(found, None) or missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def open_tab(chromium, server):
    """A tab that fails the test if it logs an error, opens a dialog or asks another origin."""
    faults = []

    def log(message):
        # The browser notes a page's own status, which the tests of refusals expect.
        own_status = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type in ("error", "warning") and not own_status:
            faults.append(message.text)

    def new(**options):
        tab = stack.enter_context(chromium.new_context(base_url=server.url, **options)).new_page()
        tab.on("console", log)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        return tab

    with ExitStack() as stack:
        yield new
    assert faults == []
