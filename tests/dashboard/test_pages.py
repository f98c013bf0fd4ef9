import re
from urllib.parse import urldefrag, urlencode, urljoin

import pytest
from lxml import etree, html

from buildimpact.settings import Settings
from buildimpact.web.app import create_app
from tests.dashboard.reading import link, rows, text
from tests.dashboard.sample import (
    EDIT,
    ENGINE,
    FIRST,
    JUMP,
    MARKUP,
    PAGES,
    SUBJECT,
    TIP,
    TOPIC,
    UNITS,
    WIDGETS,
    fill,
    line_of,
)
from tests.support.graphs import snapshot_of


@pytest.fixture
def stored(sqlite_url, visit):
    """Store a line of snapshots as the project `p`, and give a way to visit its pages."""
    app = create_app(Settings(database_url=sqlite_url), no_auth=True)
    store = app.extensions["buildimpact"].catalog.store
    store.upgrade()

    def put(*snapshots, **fields):
        line_of(store, "p", *snapshots, **fields)
        return lambda address="": visit(f"/projects/p{address}", client=app.test_client())

    return put


def test_the_project_says_whether_it_got_worse_which_commit_did_it_and_what_to_fix(visit):
    worse, commit, fix = map(text, visit(ENGINE).find_class("answers")[0])

    assert "No change Over 3 commits, a clean build stayed at 1 min 06 s of compiling." in worse
    assert "The compiler has 69% more to read." in worse
    assert "+90 pairs Draw widgets on the GPU" in commit
    assert "types.h" in fix


def test_a_jump_is_marked_and_leads_to_its_commit(visit):
    assert [each.get("href") for each in visit(ENGINE).find_class("jump")] == [
        f"{ENGINE}/commits/{JUMP[:16]}?variant=default"
    ]


def test_the_project_page_does_not_wait_for_the_cuts(sample_url, visit, monkeypatch):
    monkeypatch.setattr("buildimpact.workflows.cuts.all_cuts", lambda *_, **__: pytest.fail("computed"))
    fresh = create_app(Settings(database_url=sample_url), no_auth=True).test_client()

    assert visit(ENGINE, client=fresh).xpath("//@data-load")[-1].startswith(f"{ENGINE}/cuts/top?")


def test_a_branch_has_a_trend_of_its_own(visit):
    assert re.search("Over 4 commits.*has as much to read", text(visit(f"{ENGINE}?branch=topic")))


def test_a_partial_snapshot_is_no_saving_in_the_trend(stored):
    whole = snapshot_of({"a.c": ["a.h"], "b.c": ["a.h"]})
    page = stored(whole, whole, snapshot_of({"a.c": ["a.h"]}, complete=False))()

    assert "lighter" not in text(page)
    assert len(page.find_class("points")[0]) == 2


def test_a_page_shows_an_upload_that_came_after_it_was_cached(stored):
    assert "1 unit and 2 pairs" in text(stored(snapshot_of({"a.c": ["a.h"]}))())
    assert "1 unit and 3 pairs" in text(stored(snapshot_of({"a.c": ["a.h", "b.h"]}), start=1)())


def test_a_commit_opens_with_its_units_time_and_base(visit):
    assert text(visit(f"{ENGINE}/commits/{JUMP}").find(".//h1")) == (
        f"This change rebuilds 30 of 33 units (91%): 1 min 00 s of compiling, or 8.00 s on 8 jobs, "
        f"against {EDIT[:8]}."
    )


def test_a_commit_shows_budget_blame_changes_and_headers_in_that_order(visit):
    page = visit(f"{ENGINE}/commits/{JUMP}")

    assert page.xpath("//main/section/@id") == ["budget", "blamed", "fix", "changed", "headers"]
    assert text(page.get_element_by_id("budget")).startswith("Over budget.")
    assert [(row["Include"], row["Pairs"]) for row in rows(page, "blamed")] == [
        ("ui/widget.h:2 includes gpu/gpu.h", "+90")
    ]


def test_a_commit_shows_its_basis_and_warnings(visit):
    page = text(visit(f"{ENGINE}/commits/{JUMP}"))

    assert "Counted from a scan of #include lines." in page
    assert "An include of <b>bold.h</b> names no file. includes_unresolved" in page


def test_a_commit_shows_the_same_headers_as_the_api(client, visit):
    answer = client.get(f"/api/v1{ENGINE}/commits/{JUMP}/report?limit=25").json

    assert [
        (row["Header"], int(row["Units"]), int(row["Since base"]))
        for row in rows(visit(f"{ENGINE}/commits/{JUMP}"), "headers")
    ] == [(row["path"], row["units"], row["units_delta"]) for row in answer["headers"]]


def test_any_two_commits_can_be_compared(visit):
    page = visit(f"{ENGINE}/compare?base={FIRST[:7].upper()}&commit=+{TIP[:7]}")

    assert f"rebuilds {UNITS} of {UNITS} units" in text(page)
    assert rows(page, "blamed")[0]["Pairs"] == "+90"


def test_a_removed_include_is_credited(visit):
    assert rows(visit(f"{ENGINE}/commits/{TOPIC}"), "removed")[0]["Pairs"] == "-90"


@pytest.mark.parametrize(("order", "table", "whole"), [(1, "blamed", "+1"), (-1, "removed", "-1")])
def test_an_include_with_a_part_of_one_pair_does_not_read_as_free(stored, order, table, whole):
    before = {"a.c": ["a.h", "b.h"]}
    pair = [snapshot_of(before), snapshot_of(before | {"a.h": ["x.h"], "b.h": ["x.h"]})]

    assert [row["Pairs"] for row in rows(stored(*pair[::order])("/commits/1fff"), table)] == [whole, "<1"]


def test_commits_without_bases_are_not_said_to_have_added_nothing(stored):
    stored(snapshot_of({"a.c": ["a.h"]}))
    page = stored(snapshot_of({"a.c": ["a.h", "b.h"]}), start=2)()

    assert "Not known yet" in text(page.find_class("answers")[0][1])


@pytest.mark.parametrize("address", ["", "/headers", "/header?path=a.h", "/cuts", "/what-if"])
def test_every_page_of_a_partial_snapshot_says_so_in_its_heading(stored, address):
    page = stored(snapshot_of({"a.c": ["a.h"]}, complete=False))(address)

    assert "not the whole build" in text(page.find_class("heading")[0])


@pytest.mark.parametrize("address", ["", "/hotspots"])
def test_a_page_about_a_branch_does_not_claim_to_show_an_older_commit(visit, address):
    assert text(visit(f"{ENGINE}{address}?commit={FIRST}")) == text(visit(ENGINE + address))


@pytest.mark.parametrize(
    ("address", "kept"),
    [
        ("/what-if?changed=gpu.h&remove=widget.h:2", {"changed": "gpu.h", "remove": "widget.h:2"}),
        ("/headers?headers-q=ui&headers-page=2&window=50", {"headers-q": "ui", "window": "50"}),
        ("/cuts?third-party=1&cuts-sort=-bytes_saved", {"third-party": "1"}),
        ("?weight=bytes&window=50&branch=topic", {"weight": "bytes"}),
    ],
)
def test_a_picker_keeps_what_was_typed_and_chosen(visit, address, kept):
    form = visit(ENGINE + address).find_class("pickers")[0]

    assert {each.name: each.value for each in form.iter("input")} == kept


def test_a_tick_that_outlived_its_include_is_named_beside_the_cuts(visit):
    page = visit(f"{ENGINE}/cuts?branch=topic&remove=ui/widget.h+-%3E+gpu/gpu.h")

    assert "gpu/gpu.h" in text(page.find_class("problem")[0])
    assert rows(page, "cuts")


@pytest.mark.parametrize(
    "path", ["a b.h", "a#b?c&d.h", "100%41.h", "größe/日本.h", "<build>/x.h", "../up.h", "a:b.h", "a -> b.h"]
)
def test_an_odd_path_leads_to_its_page_and_can_be_ticked(stored, path):
    open_page = stored(snapshot_of({"a.c": [path], path: ["leaf.h"]}))
    address = link(open_page("/headers"), path).removeprefix("/projects/p")
    ticks = open_page("/cuts?third-party=1").xpath("//input[@name='remove']/@value")

    assert text(open_page(address).find(".//h1")) == path
    assert "Without 2 includes" in text(open_page(f"/cuts?{urlencode({'remove': ticks}, doseq=True)}"))


def test_a_folder_that_holds_only_files_can_be_opened(visit):
    address = f"{ENGINE}/header?path=core/types.h"
    page = visit(urljoin(address, link(visit(address), "ui/*", "folders")))

    assert text(page.get_element_by_id("units-title")) == f"Units {WIDGETS}"


def test_an_error_page_speaks_to_a_person(visit):
    assert text(visit(f"{ENGINE}?window=0", 422).find(".//h1")) == "Check the address"
    assert "/api/docs" not in text(visit("/nowhere", 404))


def test_a_header_names_the_commit_that_moved_it(visit):
    [move] = rows(visit(f"{ENGINE}/header?path=gpu.h"), "moves")

    assert (move["Commit"], move["Change"]) == (f"{JUMP[:8]} Draw widgets on the GPU", f"+{WIDGETS}")


def test_a_header_counts_its_units_by_folder(visit):
    found = rows(visit(f"{ENGINE}/header?path=core/types.h"), "folders")

    assert [(row["Folder"], row["Units"]) for row in found] == [("ui/*", "30"), ("*", "1"), ("gpu/", "1")]


def test_a_header_traces_the_chain_from_any_unit(visit):
    page = visit(f"{ENGINE}/header?path=gpu/shader.h&unit=widget07.cc")

    assert [text(each) for each in page.find_class("chain")[0]] == [
        "ui/widget07.cc:1",
        "ui/widget.h:2",
        "gpu/gpu.h:1",
        "gpu/shader.h",
    ]


def test_a_unit_that_does_not_read_the_header_is_told_so_in_place(visit):
    page = visit(f"{ENGINE}/header?path=gpu/shader.h&unit=main.cc")

    assert "main.cc does not read gpu/shader.h" in text(page.get_element_by_id("chain"))


def test_the_include_graph_is_capped_and_counts_what_it_leaves_out(visit):
    graph = visit(f"{ENGINE}/header?path=ui/widget.h").get_element_by_id("graph")

    # Eight of the thirty includers, the header, its two includes, and shader.h.
    assert len(graph.find_class("node")) == 12
    assert "22 more left out" in text(graph)


def test_implied_includes_are_labelled(stored):
    page = stored(snapshot_of({"a.c": ["a.h"]}, "doxygen", include_kind="implied"))("/header?path=a.h")

    assert "arrows are implied" in text(page.get_element_by_id("graph"))
    assert "directly" not in text(page.get_element_by_id("includers"))
    assert "Implied by maps" in text(page.get_element_by_id("chain"))


def test_a_system_header_has_a_page(visit):
    page = visit("/projects/records/header?path=/usr/include/stdio.h")

    assert text(page.find(".//h1")) == "/usr/include/stdio.h"


def test_a_part_of_a_rebuild_is_not_drawn_as_none(stored):
    headers = ("a.h", "b.h", "c.h")
    snapshot = snapshot_of({"a.c": list(headers)})
    stored(snapshot)
    page = stored(snapshot, start=1, changed=headers)("/hotspots")

    assert page.xpath("//*[@id='map']//*[@class='amount']/text()") == ["0.3"] * 3


def test_the_rebuild_of_a_partial_snapshot_is_a_lower_bound_in_the_trend(stored):
    partial = snapshot_of({"a.c": ["a.h"]}, complete=False)

    assert "Rebuilds at least 1 of 1 unit" in text(stored(partial, partial, changed=("a.h",))())


def test_hotspots_open_one_folder(visit):
    page = visit(f"{ENGINE}/hotspots?folder=gpu")

    assert [row["Header"] for row in rows(page, "hotspots")] == ["gpu/shader.h"]
    assert len(page.find_class("tile")) == len(page.find_class("dots")[0]) == 1


def test_a_tick_outlives_paging(visit):
    address = f"{ENGINE}/cuts?remove=ui/widget.h+-%3E+gpu/gpu.h"
    second = visit(urljoin(address, link(visit(address), "Next", "cuts")))

    assert "Pairs in a clean build-90" in text(second.get_element_by_id("effect"))
    assert second.xpath("//form[@id='ticks']/input[@name='remove']/@value") == ["ui/widget.h -> gpu/gpu.h"]


@pytest.mark.parametrize(
    "typed",
    [
        "ui/widget.h -> gpu/gpu.h",
        "widget.h->gpu.h",
        "ui/widget.h:2",
        "widget.h:gpu.h",
        "widget.h : 2",
        "\ufeff\r\n  UI\\Widget.h\tgpu.h \r\n\r\nwidget.h → gpu.h\r\n",
    ],
)
def test_an_include_may_be_typed_in_any_usual_way(client, typed):
    page = html.fromstring(client.get(f"{ENGINE}/what-if", query_string={"remove": typed}).text)

    assert "Pairs in a clean build-90" in text(page.get_element_by_id("effect"))


def test_typed_files_give_the_union_of_their_units(visit):
    page = visit(f"{ENGINE}/what-if?changed=widget.h%0D%0Agpu.h")

    assert f"rebuilds 31 of {UNITS} units" in text(page.get_element_by_id("answer"))


def test_a_mistyped_path_is_named_and_the_form_keeps_its_text(visit):
    page = visit(f"{ENGINE}/what-if?changed=shadr.h", 422)

    assert "Did you mean gpu/shader.h" in text(page.find_class("problem")[0])
    assert page.xpath("//textarea[@name='changed']/text()") == ["shadr.h"]


def test_an_empty_project_shows_the_commands_that_fill_it(visit):
    assert [each.text_content() for each in visit("/projects/bare").iter("pre")] == [
        "buildimpact push html/ --url http://localhost --project bare",
        "buildimpact backfill . --url http://localhost --project bare",
        "buildimpact push build/ --url http://localhost --project bare",
    ]


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("", "buildimpact backfill"),
        ("/hotspots", "buildimpact backfill"),
        ("/cuts", "needs direct includes"),
        ("/cuts/top", "needs direct includes"),
        ("/system-headers", "needs the system headers"),
        ("/precompile", "needs the system headers"),
        ("/header?path=a.h", "holds no includes"),
        (f"/commits/{FIRST}", "name them when you upload"),
    ],
)
def test_a_page_without_its_data_says_what_to_upload(visit, address, advice):
    assert advice in text(visit(f"/projects/records{address}"))


def test_a_snapshot_without_units_has_every_page(stored):
    open_page = stored(snapshot_of({}), snapshot_of({}), changed=())

    for address in ("", "/commits", "/commits/1", "/headers", "/hotspots", "/cuts?plan=2", "/what-if"):
        assert open_page(address).find(".//h1") is not None


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("?window=0", 422, "window cannot be '0'"),
        ("?window=many", 422, "window cannot be 'many'"),
        ("?weight=kilos", 422, "no weight 'kilos'"),
        ("?variant=a/b", 422, "cannot name a variant"),
        ("/headers?headers-sort=colour", 422, "cannot be sorted by 'colour'"),
        ("/headers?headers-page=-1", 422, "headers-page cannot be"),
        ("/headers?csv=other", 404, "no table 'other'"),
        ("/header", 422, "no header was named"),
        ("/header?path=gone.h", 404, "no unit reads gone.h"),
        ("/commits/0000000", 404, "no snapshot of commit"),
        ("/compare", 422, "needs a base"),
    ],
)
def test_a_bad_address_gives_a_page_that_names_the_cause(visit, query, status, cause):
    assert cause in text(visit(ENGINE + query, status))


@pytest.mark.parametrize(
    ("shown", "title"),
    [
        ("weight", "build weight: 6.7 files per unit"),
        ("rebuild", "last rebuild: 31 of 33 units"),
        ("budget", "build budget: passing"),
    ],
)
def test_the_badge_gives_the_newest_figure(client, shown, title):
    response = client.get(f"{ENGINE}/badge.svg?show={shown}")

    assert response.mimetype == "image/svg+xml"
    assert etree.fromstring(response.data).findtext("{*}title") == title


def test_the_badge_of_an_empty_project_says_unknown(client):
    assert "build weight: unknown" in client.get("/projects/bare/badge.svg").text


def test_paths_link_to_their_line_on_the_forge_but_generated_files_do_not(visit):
    blamed = visit(f"{ENGINE}/commits/{JUMP}").xpath("//*[@id='blamed']//a[@class='out']/@href")

    assert blamed == [f"https://github.com/example/engine/blob/{JUMP}/ui/widget.h#L2"]
    assert not visit(f"{ENGINE}/headers?headers-q=version").find_class("out")


@pytest.mark.parametrize("address", [*PAGES, f"{ENGINE}/cuts/top"])
def test_names_and_subjects_never_become_markup(client, address):
    body = client.get(address).text

    assert not re.search(r'<script>|<b>|<i>|<img src="x"', body)
    assert not html.fromstring(body).xpath("//@style | //style | //@*[starts-with(name(), 'on')]")


def test_a_name_that_looks_like_markup_is_shown_in_tables_and_charts(visit):
    hotspots = visit(f"{ENGINE}/hotspots")

    assert MARKUP in [row["Header"] for row in rows(hotspots, "hotspots")]
    assert sum(MARKUP in each for each in hotspots.xpath("//svg//title/text()")) == 2
    assert MARKUP in visit(f"{ENGINE}/header?path=gpu/shader.h").xpath("//svg//text/text()")
    assert any(SUBJECT in each for each in visit(ENGINE).xpath("//svg//title/text()"))


@pytest.mark.parametrize("address", [ENGINE, "/nowhere", f"{ENGINE}/badge.svg"])
def test_the_policy_allows_nothing_inline_or_foreign(client, address):
    policy = dict(
        each.split(" ", 1) for each in client.get(address).headers["Content-Security-Policy"].split("; ")
    )

    assert policy["default-src"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}


def test_every_link_of_every_page_leads_somewhere(client, visit):
    like_others = r"widget(0[1-9]|[12])|=(src|include)/"
    targets = {
        urldefrag(urljoin(address, target)).url
        for address, status in PAGES.items()
        for target in visit(address, status).xpath("//@href | //@src | //@data-load")
        if not target.startswith(("https:", "#")) and not re.search(like_others, target)
    }

    assert len(targets) > 100
    assert [each for each in sorted(targets) if client.get(each).status_code != 200] == []


def test_every_page_works_on_postgresql(postgres_url):
    app = create_app(Settings(database_url=postgres_url), no_auth=True)
    odd = {f"{ENGINE}/commits?commits-q=%00&branch=%00": 200, f"{ENGINE}/commits/%00": 404}
    with app.extensions["buildimpact"].catalog.store as store:
        store.upgrade()
        fill(store)

        assert {each: app.test_client().get(each).status_code for each in PAGES | odd} == PAGES | odd
