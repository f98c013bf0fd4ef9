"""Getting about, signing in and uploading, in a browser and on PostgreSQL."""

import re

import pytest
from playwright.sync_api import expect

from buildimpact.model.history.commit import Commit
from tests.dashboard.sample import ENGINE, FIRST, JUMP, line_of
from tests.support.graphs import snapshot_of
from tests.support.maps import five_maps
from tests.support.uploads import commit_id


@pytest.fixture(scope="module")
def server(postgres_server):
    return postgres_server


@pytest.fixture
def tab(open_tab, reader):
    return open_tab(extra_http_headers=reader)


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    tab.get_by_role("button", name="Sign in").click()


def test_ticks_outlive_paging_sorting_and_searching(tab):
    tab.goto(f"{ENGINE}/cuts")
    tab.get_by_label("Cut gpu/gpu.h from ui/widget.h").check()
    tab.get_by_role("link", name="Next").click()
    tab.wait_for_url(re.compile("cuts-page=2"))
    tab.get_by_role("checkbox").last.check()
    tab.get_by_role("link", name="Pairs saved").click()
    tab.wait_for_url(re.compile("cuts-sort"))
    expect(tab.locator("#effect h2")).to_have_text("Without 2 includes")

    tab.get_by_label("Cut gpu/gpu.h from ui/widget.h").uncheck()
    tab.get_by_label("Cut gpu/shader.h from gpu/gpu.h").check()
    tab.get_by_role("searchbox").fill("gpu")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")

    expect(tab.locator("#effect h2")).to_have_text("Without 2 includes")
    expect(tab.get_by_label("Cut gpu/shader.h from gpu/gpu.h")).to_be_checked()
    expect(tab.get_by_label("Cut gpu/gpu.h from ui/widget.h")).not_to_be_checked()


def test_a_commit_and_a_comparison_can_switch_variant_and_back(tab):
    tab.goto(f"{ENGINE}/commits/{FIRST}")
    tab.get_by_label("Variant").select_option("debug")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("2 units")

    tab.goto(f"{ENGINE}/commits/{JUMP}?base={FIRST}")
    tab.get_by_label("Variant").select_option("debug")
    expect(tab.locator("main")).to_contain_text("has no snapshot of commit")
    tab.wait_for_load_state()
    tab.get_by_label("Variant").select_option("default")
    expect(tab.locator(".subject-line")).to_contain_text(f"All changes from {FIRST[:8]} to {JUMP[:8]}")


@pytest.mark.parametrize(
    ("picker", "first", "other"), [("Branch", "", "topic"), ("Variant", "default", "debug")]
)
def test_after_going_back_a_picker_matches_the_page(tab, picker, first, other):
    tab.goto(ENGINE)
    with tab.expect_navigation():
        tab.get_by_label(picker).select_option(other)
    tab.go_back()

    expect(tab.get_by_label(picker)).to_have_value(first)


def test_a_branch_can_be_typed_and_what_was_typed_in_a_form_outlives_it(tab):
    tab.goto(f"{ENGINE}/what-if")
    tab.get_by_label("I edit these files").fill("gpu.h")
    tab.get_by_label("Branch").focus()
    tab.keyboard.type("top")
    expect(tab.get_by_label("Branch")).to_have_value("topic")
    tab.get_by_role("button", name="Show").click()

    expect(tab.locator("#answer h2")).to_contain_text("rebuilds 1 of 33 units")
    expect(tab.get_by_label("Branch")).to_have_value("topic")


def test_among_hundreds_of_branches_any_can_be_typed(server, tab):
    snapshot = snapshot_of({"a.c": ["a.h"]})
    commits = ((Commit(id=commit_id(n), branch=f"b{n:03}"), snapshot, None) for n in range(202))
    server.store.put_many("branchy", "default", commits)
    tab.goto("/projects/branchy")
    tab.get_by_label("Branch").press_sequentially("b201\n")

    expect(tab.locator(".heading")).to_contain_text(commit_id(201)[:8])
    expect(tab.get_by_label("Branch")).to_have_value("b201")


def test_a_copied_address_keeps_its_figures_after_an_upload(server, tab):
    line_of(server.store, "copied", snapshot_of({"a.c": ["a.h"]}))
    copied = {}
    for page in ("header?path=a.h", "cuts", "what-if?changed=a.h"):
        tab.goto(f"/projects/copied/{page}")
        copied[tab.url] = tab.locator("main .card").all_inner_texts()
    line_of(server.store, "copied", snapshot_of({"a.c": ["a.h"], "b.c": ["a.h"]}), start=1, changed=("a.h",))

    for address, figures in copied.items():
        tab.goto(address)
        assert tab.locator("main .card").all_inner_texts() == figures
    tab.get_by_role("link", name="See the newest").click()
    expect(tab.locator("#answer h2")).to_contain_text("rebuilds 2 of 2 units")


@pytest.mark.parametrize(
    "address", [ENGINE, f"{ENGINE}/cuts", f"{ENGINE}/commits/{JUMP}", "/sign-in", "/upload"]
)
def test_an_address_may_end_with_a_slash(tab, address):
    assert tab.goto(f"{address}/").status == 200


@pytest.mark.parametrize(
    ("role", "name", "heading"), [("link", "Cuts", "Cuts"), ("button", "Sign out", "Headers")]
)
def test_a_tab_that_outlived_its_session_signs_in_and_goes_on(server, open_tab, role, name, heading):
    tab, token = open_tab(), server.token("engine", "read")
    tab.goto(f"{ENGINE}/headers")
    sign_in(tab, token)
    expect(tab.get_by_role("heading", level=1)).to_have_text("Headers")
    tab.context.clear_cookies()
    tab.get_by_role(role, name=name).click()
    expect(tab.get_by_label("Token")).to_be_visible()
    # The form that signs in may be left open too.
    tab.context.clear_cookies()
    sign_in(tab, token)
    expect(tab.get_by_role("alert")).to_contain_text("expired")
    sign_in(tab, token)

    expect(tab.get_by_role("heading", level=1)).to_have_text(heading)


def test_after_signing_out_the_back_button_leads_to_signing_in(server, open_tab):
    tab = open_tab()
    tab.goto(ENGINE)
    sign_in(tab, server.token("engine", "read"))
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_text("to see private projects")).to_be_visible()
    tab.go_back()

    expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in to see this")


def upload(tab, token, maps):
    tab.get_by_label("Token with the write scope").fill(token)
    files = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in maps.items()]
    tab.get_by_label("Maps or archives").set_input_files(files)
    tab.get_by_role("button", name="Upload").click()


def test_five_maps_and_no_git_give_a_ranked_report_and_then_a_trend(server, open_tab):
    tab, token = open_tab(), server.token("maps", "write")
    tab.goto("/")
    tab.get_by_label("Project", exact=True).fill("maps")
    upload(tab, server.token("maps", "read"), five_maps())
    expect(tab.get_by_role("alert")).to_contain_text("--project maps --scope write")
    upload(tab, token, five_maps())

    expect(tab.get_by_role("heading", level=1)).to_have_text("3 units read 3 headers.")
    expect(tab.locator("#headers .path-cell .path")).to_have_text(["types.h", "mesh.h", "gpu.h"])

    tab.get_by_role("link", name="Upload").click()
    tab.get_by_label("These are a later version").check()
    upload(tab, token, five_maps(grown=True))
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator("#cause .figure")).to_have_text("+1 pair")
