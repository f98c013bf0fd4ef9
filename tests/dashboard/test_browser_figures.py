"""What the pages say of awkward projects and histories, in a browser and on PostgreSQL."""

import re

import pytest
from playwright.sync_api import expect

from buildimpact.model.history.commit import Commit
from tests.dashboard.sample import BUDGET, ENGINE, FIRST, JUMP, TIP, includes, line_of
from tests.support.browser import PHONE
from tests.support.graphs import snapshot_of

SMALL = {"a.c": ["a.h"]}


@pytest.fixture(scope="module")
def server(postgres_server):
    return postgres_server


@pytest.fixture
def tab(open_tab, reader):
    return open_tab(extra_http_headers=reader)


def column(tab, table, heading):
    found = tab.locator(f"#{table}")
    place = found.locator("th").all_text_contents().index(heading) + 1
    return [each.strip() for each in found.locator(f"td:nth-child({place})").all_text_contents()]


def test_the_overview_names_the_time_its_cause_and_the_first_step(tab):
    tab.goto("/projects/demo")

    expect(tab.locator("#slower")).to_contain_text(re.compile(r"slow.*went from .* of compiling", re.S))
    expect(tab.locator("#trend [aria-current]")).to_have_text("Time")
    expect(tab.locator("#cause")).to_contain_text(
        re.compile("pattern.*<regex> at include/core/types.h", re.S)
    )
    expect(tab.locator("#first")).to_contain_text("<regex>")
    expect(tab.get_by_role("table", name="System headers")).to_contain_text("include/core/types.h:")
    tab.locator("#first").get_by_role("link", name=re.compile("[Tt]ry to cut")).click()
    expect(tab.locator("#fix")).to_contain_text("buildimpact fix build/ --only include/core/types.h")


def test_time_that_moved_while_the_work_did_not_is_put_down_to_the_machine(server, tab):
    line_of(server.store, "noisy", *(snapshot_of(SMALL, seconds={"a.c": each}) for each in (12.0, 10.0)))
    tab.goto("/projects/noisy")

    expect(tab.locator("#slower")).to_contain_text(re.compile("17% faster.*suspect the machine", re.S))


def test_an_edit_and_a_new_include_get_one_answer_that_a_phone_shows_at_once(open_tab, reader):
    tab = open_tab(extra_http_headers=reader, viewport=PHONE)
    tab.goto(f"{ENGINE}/what-if")
    tab.get_by_label("I edit these files").fill("main.cc")
    tab.get_by_label("I add these includes").fill("ui/widget.h -> version.h")
    tab.get_by_role("button", name="See the effect").click()

    expect(tab.locator("#answer h2")).to_contain_text("rebuilds 31 of 33 units")
    expect(tab.locator("#answer h2")).to_be_in_viewport()


def test_an_include_on_two_lines_is_named_by_both(server, tab):
    line_of(server.store, "twice", snapshot_of(SMALL, lines={"a.c": ((3, 9),)}))

    for address in ("cuts", "cut?include=a.c:9", "what-if?remove=a.c:3", "header?path=a.h"):
        tab.goto(f"/projects/twice/{address}")
        expect(tab.locator("main")).to_contain_text("a.c:3,9")


def test_a_folder_has_one_total_in_the_treemap_and_in_the_table(server, tab):
    headers = ("big/a.h", "small/b.h", "small/inner/c.h")
    snapshot = snapshot_of({f"{n}.c": headers[: 1 if n else 3] for n in range(20)})
    line_of(server.store, "folders", snapshot)
    for number, path in enumerate(headers, 1):
        line_of(server.store, "folders", snapshot, start=number, changed=(path,))
    tab.goto("/projects/folders/hotspots")

    drawn = tab.locator(".treemap .folder").evaluate_all("all => all.map(each => each.ariaLabel)")
    listed = zip(column(tab, "folders", "Folder"), column(tab, "folders", "Rebuilds"), strict=True)
    assert {re.match(r"(.*)\n.* (\d+) rebuild", each).groups() for each in drawn} == set(listed)
    assert len(drawn) == 3


def test_commits_that_were_never_opened_sort_by_their_figures(server, tab):
    sizes = (1, 2, 9, 12)
    line_of(
        server.store, "sorted", *(snapshot_of({"a.c": [f"{n}.h" for n in range(each)]}) for each in sizes)
    )
    tab.goto("/projects/sorted/commits?commits-sort=-pairs_delta")

    assert column(tab, "commits", "Pairs added") == ["+7", "+3", "+1", "Unknown"]


def test_the_first_code_after_an_empty_commit_is_not_blamed(server, tab):
    line_of(server.store, "late", snapshot_of({}), snapshot_of(SMALL), snapshot_of({"a.c": ["a.h", "b.h"]}))
    tab.goto("/projects/late")

    expect(tab.locator("#slower")).to_contain_text("50% heavier")
    expect(tab.locator("#cause .figure")).to_have_text("+1 pair")


def test_an_overridden_budget_is_shown_as_such_with_its_reason(server, tab):
    line_of(server.store, "excused", snapshot_of(includes(False)))
    [commit] = line_of(
        server.store, "excused", snapshot_of(includes(True)), start=1, config=BUDGET, override="GPU work"
    )

    tab.goto("/projects/excused/commits")
    assert column(tab, "commits", "Budget")[0] == "Overridden"
    expect(tab.locator("#commits")).to_contain_text("GPU work")
    tab.goto(f"/projects/excused/commits/{commit}")
    expect(tab.locator("#budget h2")).to_have_text("Overridden: GPU work")
    assert "overridden" in tab.request.get("/projects/excused/badge.svg?show=budget").text()


def test_a_budget_that_was_not_judged_says_why_and_what_to_do(server, tab):
    *_, commit = line_of(
        server.store, "unjudged", snapshot_of(SMALL), snapshot_of(SMALL, complete=False), config=BUDGET
    )
    tab.goto(f"/projects/unjudged/commits/{commit}")

    expect(tab.locator("#budget")).to_contain_text(re.compile(r"not judged.*Why: \w.*What to do: \w", re.S))


def test_two_commits_far_apart_show_growth_and_no_verdict(tab):
    tab.goto(f"{ENGINE}/commits/{TIP}?base={FIRST}")

    expect(tab.locator("#growth")).to_contain_text("+90")
    expect(tab.locator("#budget")).to_have_count(0)


@pytest.mark.parametrize("page", ["?", "/hotspots?", "/header?path=gpu.h&"])
def test_a_history_longer_than_the_window_says_so_and_offers_the_rest(tab, page):
    tab.goto(f"{ENGINE}{page}window=3")
    expect(tab.locator("main")).to_contain_text("leaves out 1 older one")
    tab.get_by_role("link", name="Show them all").click()

    expect(tab.get_by_label("Last")).to_have_value("4")
    expect(tab.locator("main")).not_to_contain_text("leaves out")


def test_a_figure_that_is_not_known_reads_as_unknown(tab):
    tab.goto(f"{ENGINE}/commits?branch=main")

    assert {column(tab, "commits", each)[-1] for each in ("Rebuilds", "Rebuild time", "Pairs added")} == {
        "Unknown"
    }


def test_each_time_that_a_cut_saves_says_what_it_is_of(tab):
    tab.goto("/projects/demo/cuts")

    assert [each for each in tab.locator("#cuts th").all_text_contents() if "Time" in each] == [
        "Time saved per clean build",
        "Time spared over 4 commits",
    ]


def test_growth_is_told_in_plain_sentences(server, tab):
    before, after = {"a.c": ["a.h", "b.h"]}, SMALL | {"n.c": ["x.h", "y.h", "z.h"]}
    *_, commit = line_of(server.store, "grown", snapshot_of(before), snapshot_of(after))
    tab.goto(f"/projects/grown/commits/{commit}")

    expect(tab.locator(".hero")).to_contain_text(
        "A clean build reads 6 pairs, 3 more than before. "
        "1 new unit brings 4, and the rest of the build has 1 fewer."
    )


def test_a_header_that_no_unit_reads_can_be_added_and_its_cost_is_a_lower_bound(tab):
    tab.goto(f"{ENGINE}/what-if?add=ui/widget.h+-%3E+ui/theme.h")

    expect(tab.locator("#answer h2")).to_contain_text("rebuilds 30 of 33 units")
    expect(tab.locator("#effect")).to_contain_text(
        re.compile(r"\+30 or more.*Unknown.*No unit reads ui/theme.h", re.S)
    )


@pytest.mark.parametrize("typed", ["nett/config.h", "net/confg.h"])
def test_a_mistyped_path_with_namesakes_suggests_the_likely_one_first(server, tab, typed):
    namesakes = [f"{folder}/config.h" for folder in ("audio", "core", "gpu", "src/net", "ui")]
    line_of(server.store, "namesakes", snapshot_of({"a.c": namesakes}))
    tab.goto(f"/projects/namesakes/what-if?changed={typed}")

    expect(tab.get_by_role("alert")).to_contain_text("Did you mean src/net/config.h,")


def test_a_wide_cut_leads_to_all_its_files_to_check(tab):
    tab.goto(f"{ENGINE}/cuts?cuts-q=widget.h")
    tab.get_by_role("row").filter(has_text="gpu/gpu.h").get_by_role("link", name="31 files").click()
    expect(tab.locator("#files tbody tr")).to_have_count(31)

    answer = tab.request.get(
        f"/api/v1{ENGINE}/commits/{TIP}/files-to-check?include=widget.h:2&limit=0"
    ).json()
    assert [each.rstrip("↗") for each in column(tab, "files", "File")] == [
        each["path"] for each in answer["files"]
    ]


def test_a_hotspots_tooltip_has_one_fact_a_line(tab):
    tab.goto(f"{ENGINE}/hotspots?folder=gpu")

    for shape in (".tile", ".dots a"):
        tab.locator(shape).hover()
        assert tab.locator(".tip").inner_text().splitlines() == [
            "gpu/shader.h",
            "1 edit caused 31 rebuilds, 1 min 02 s.",
            "It reaches 31 units.",
        ]


def test_a_pull_request_is_found_by_its_number_and_linked(server, tab):
    commit = Commit(id=JUMP, pull_request="4711", branch="topic")
    line_of(server.store, "pulls", snapshot_of(SMALL))
    server.store.put("pulls", "default", commit, snapshot_of(SMALL))
    server.store.update_project("pulls", repository_url="https://gitlab.example/team/pulls")
    tab.goto("/projects/pulls/commits")
    tab.keyboard.type("/#4711\n")

    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(tab.get_by_role("link", name="Pull request 4711")).to_have_attribute(
        "href", "https://gitlab.example/team/pulls/-/merge_requests/4711"
    )


def test_the_system_headers_and_the_precompile_advice_are_the_apis(tab):
    tab.goto("/projects/demo/system-headers")
    commit = re.search("commit=(\\w+)", tab.url)[1]
    ranked, advice = (
        tab.request.get(f"/api/v1/projects/demo/commits/{commit}/{each}?limit=25").json()
        for each in ("system-headers", "precompile")
    )

    assert column(tab, "system", "Header") == [each["name"] for each in ranked["headers"]]
    assert ranked["headers"][0]["includes"][0]["from"] == "include/core/types.h"
    tab.get_by_role("navigation").get_by_role("link", name="Precompile").click()
    expect(tab.locator(".target .names li")).to_have_text(advice["targets"][0]["headers"])
