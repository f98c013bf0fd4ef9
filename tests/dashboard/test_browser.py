"""The dashboard in the system's Chromium, against the real server."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.sample import EDIT, ENGINE, JUMP, MARKUP, PAGES, TIP
from tests.support.browser import PHONE
from tests.support.server import Server

# Further rows repeat the markup of the first, and axe's time grows with every element.
SERIOUS_FINDINGS = """async options => (await axe.run(
        {exclude: ["tbody tr:nth-child(n+5)"]}, {...options, resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html} ${each.nodes[0].failureSummary}`)"""
FOCUSED_LINK = "(a => a?.ariaLabel ?? a?.textContent ?? '')(document.querySelector('a:focus'))"


@pytest.fixture(scope="module")
def server(sample_url):
    with Server(sample_url, "--no-auth", env={"BUILDIMPACT_WORKERS": 1}) as server:
        yield server


def every_page(tab):
    for address, status in PAGES.items():
        assert tab.goto(address).status == status
        expect(tab.locator("[data-load]")).to_have_count(0)
        yield address


def tab_to(tab, name):
    """Press Tab until the focus is on a link of this name."""
    for _ in range(80):
        tab.keyboard.press("Tab")
        if name in tab.evaluate(FOCUSED_LINK):
            return
    pytest.fail(f"the keyboard does not reach {name}")


def test_from_the_trend_to_a_commit_its_blamed_include_and_the_headers_graph(open_tab):
    tab = open_tab()
    tab.goto("/")
    tab.get_by_role("link", name="engine").click()
    tab.get_by_role("group", name="Build weight by commit").locator(".jump").click()

    expect(tab.get_by_role("heading", level=1)).to_contain_text("rebuilds 30 of 33 units")
    blamed = tab.get_by_role("table", name="Blamed includes")
    expect(blamed).to_contain_text("ui/widget.h:2")
    blamed.get_by_role("link", name="gpu.h").click()

    expect(tab.get_by_role("heading", level=1)).to_have_text("gpu/gpu.h")
    graph = tab.get_by_role("group", name="Include graph")
    expect(graph.get_by_role("link", name="ui/widget.h")).to_be_visible()
    graph.get_by_role("link", name=MARKUP).click()

    expect(tab.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(tab).to_have_url(re.compile(f"commit={JUMP}"))


def test_any_point_shows_its_commit_as_text_and_leads_to_it(open_tab):
    tab = open_tab()
    tab.goto(ENGINE)
    point = tab.get_by_role("group", name="Rebuild cost by commit").get_by_role("link").first

    point.hover()
    expect(tab.locator(".tip")).to_contain_text('<img src="x">')
    point.click()
    expect(tab).to_have_url(re.compile(EDIT[:16]))


def test_no_page_has_a_serious_accessibility_finding_in_light_or_dark(open_tab):
    tab = open_tab()
    tab.add_init_script(Axe().axe_script)
    findings = []

    for address in every_page(tab):
        # The schemes differ only in their colours, and the sparse projects use no others.
        dark = [("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})]
        for scheme, options in [*([] if "/records" in address else dark), ("light", {})]:
            tab.emulate_media(color_scheme=scheme)
            findings += [f"{address} in {scheme}: {each}" for each in tab.evaluate(SERIOUS_FINDINGS, options)]

    assert not findings, "\n".join(findings)


def test_dark_follows_the_system(open_tab):
    tab = open_tab()
    tab.goto("/")

    def brightness(scheme):
        tab.emulate_media(color_scheme=scheme)
        return int(re.findall(r"\d+", tab.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness("dark") < 64 < 192 < brightness("light")


def test_no_page_or_table_is_wider_than_a_phone(open_tab):
    tab = open_tab(viewport=PHONE)
    overflowing = "all => all.some(each => each.scrollWidth > each.clientWidth)"

    assert [each for each in every_page(tab) if tab.locator("html, .scroll").evaluate_all(overflowing)] == []


def test_a_phone_shows_every_figure_of_a_table_under_its_label(open_tab):
    tab = open_tab(viewport=PHONE)
    tab.goto(f"{ENGINE}/cuts")
    labels = "cells => cells.map(each => each.checkVisibility() && getComputedStyle(each, ':before').content)"

    assert tab.locator("tbody tr").first.locator(".number").evaluate_all(labels) == [
        f'"{heading}"' for heading in tab.locator("th.number").all_text_contents()
    ]
    expect(tab.get_by_role("link", name="Pairs saved")).to_be_visible()


def test_the_keyboard_alone_walks_the_trend_to_a_headers_graph(open_tab):
    tab = open_tab()
    tab.goto(ENGINE)
    tab_to(tab, TIP[:8] + ",")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".tip")).to_contain_text("+90 pairs")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    tab_to(tab, "gpu/gpu.h")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    tab_to(tab, "gpu/shader.h")

    expect(tab.locator(".node:focus-visible")).to_contain_text("shader.h")
    expect(tab.locator(".arrow.lit")).to_have_count(2)


def test_a_slash_goes_to_the_search(open_tab):
    tab = open_tab()
    tab.goto(f"{ENGINE}/headers")
    tab.keyboard.type("/shader\n")

    expect(tab.locator("tbody tr")).to_have_count(1)


def test_tables_search_sort_page_and_export_without_javascript(open_tab):
    tab = open_tab(java_script_enabled=False)
    tab.goto(f"{ENGINE}/headers")
    tab.get_by_role("searchbox").fill("widget")
    with tab.expect_navigation():
        tab.get_by_role("searchbox").press("Enter")
    tab.get_by_role("link", name="Header", exact=True).click()
    tab.get_by_role("link", name="Next").click()

    expect(tab.locator("tbody tr").first).to_contain_text("ui/widget24.h")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename == "engine-headers.csv"


@pytest.mark.parametrize("scripted", [True, False])
def test_a_picker_changes_the_variant(open_tab, scripted):
    tab = open_tab(java_script_enabled=scripted)
    tab.goto(ENGINE)
    tab.get_by_label("Variant").select_option("debug")
    if not scripted:
        tab.get_by_role("button", name="Show").click()

    expect(tab.get_by_text("2 units and 4 pairs")).to_be_visible()


def test_the_top_cuts_arrive_after_the_page(open_tab):
    tab = open_tab()
    tab.goto(ENGINE)

    expect(tab.get_by_role("table", name="Cuts")).to_contain_text("widget.h:2")


def test_ticked_includes_show_their_joint_effect_without_javascript(open_tab):
    tab = open_tab(java_script_enabled=False)
    tab.goto(ENGINE)
    tab.get_by_role("link", name="Rank the cuts").click()
    tab.get_by_label("Cut gpu/gpu.h from ui/widget.h").check()
    tab.get_by_label("Cut gpu/shader.h from gpu/gpu.h").check()
    tab.get_by_role("button", name="See the effect").click()

    # 90 and 62 alone. Together the widgets lose three headers, and gpu.cc two.
    expect(tab.locator("#effect .figure").first).to_have_text("-92")
    tab.get_by_role("link", name="Open in What if").click()
    expect(tab.locator("#effect .figure").first).to_have_text("-92")
