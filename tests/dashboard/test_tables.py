import csv
from urllib.parse import urljoin

import pytest

from tests.dashboard.reading import link, rows, text
from tests.dashboard.sample import EDIT, ENGINE, FORMULA, JUMP, MARKUP, SUBJECT, TIP, WIDGETS

HEADERS = f"{ENGINE}/headers"


def exported(client, address):
    response = client.get(address)
    assert response.mimetype == "text/csv"
    return list(csv.DictReader(response.text.splitlines()))


def test_a_search_ignores_letter_case(visit):
    assert [row["Header"] for row in rows(visit(f"{HEADERS}?headers-q=GPU/"), "headers")] == [
        "gpu/gpu.h",
        "gpu/shader.h",
    ]


def test_a_heading_sorts_and_then_reverses(visit):
    rising = visit(urljoin(HEADERS, link(visit(HEADERS), "Header", "headers")))
    falling = visit(urljoin(HEADERS, link(rising, "Header", "headers")))

    assert rows(rising, "headers")[0]["Header"] == FORMULA
    assert rows(falling, "headers")[0]["Header"] == "ui/widget29.h"


def test_the_next_page_keeps_the_search_and_the_order(visit):
    first = visit(f"{HEADERS}?headers-q=widget&headers-sort=-path")
    second = visit(urljoin(HEADERS, link(first, "Next", "headers")))

    assert [row["Header"] for page in (first, second) for row in rows(page, "headers")] == [
        *(f"ui/widget{n:02}.h" for n in reversed(range(WIDGETS))),
        "ui/widget.h",
    ]


def test_two_tables_of_a_page_keep_their_own_state(visit):
    page = visit(f"{ENGINE}/commits/{EDIT}?changed-q=types&headers-q=shader")

    assert [row["File"] for row in rows(page, "changed")] == ["core/types.h"]
    assert [row["Header"] for row in rows(page, "headers")] == ["gpu/shader.h"]


def test_a_page_past_the_end_leads_back(visit):
    assert "There is no page 9. Go to the first" in text(visit(f"{HEADERS}?headers-page=9"))


def test_bars_keep_their_scale_in_a_search(visit):
    def bar(query):
        found = visit(f"{ENGINE}/hotspots{query}").xpath(
            "//*[@id='hotspots']//tr[.//a[@title=$p]]", p=FORMULA
        )
        return found[0].xpath(".//rect/@width")

    assert bar("?hotspots-q=cmd") == bar("") != ["100.0%"]


def test_a_changed_files_bar_is_its_share_of_all_units(visit):
    assert visit(f"{ENGINE}/commits/{JUMP}").xpath("//*[@id='changed']//rect/@width") == ["90.9%"]


def test_a_column_of_unknowns_is_left_out(visit):
    assert list(rows(visit("/projects/records/headers"), "headers")[0]) == ["#", "Header", "Units", "Share"]


def test_commits_sort_by_what_they_added(visit):
    assert rows(visit(f"{ENGINE}/commits?commits-sort=-pairs_delta"), "commits")[0]["Commit"][:8] == JUMP[:8]


def test_cuts_sort_by_another_saving(visit):
    best = rows(visit(f"{ENGINE}/cuts?cuts-sort=-pairs_saved&cuts-q=gpu.h"), "cuts")[0]

    assert (best["Include"], best["Pairs saved"]) == ("ui/widget.h:2 includes gpu/gpu.h", "90")


def test_an_export_has_every_page_of_the_search(client, visit):
    address = link(visit(f"{HEADERS}?headers-q=widget&headers-page=2"), "CSV", "headers")

    assert len(exported(client, urljoin(HEADERS, address))) == WIDGETS + 1


@pytest.mark.parametrize("table", ["headers", "changed"])
def test_an_export_keeps_markup_as_it_is_and_disarms_a_formula(client, table):
    paths = {row["path"] for row in exported(client, f"{ENGINE}/commits/{EDIT}?csv={table}")}

    assert {MARKUP, f"'{FORMULA}"} <= paths


def test_an_export_keeps_a_subject_with_quotes(client):
    assert SUBJECT in [row["subject"] for row in exported(client, f"{ENGINE}/commits?csv=commits")]


def test_an_export_of_cuts_holds_all_that_the_api_ranks(client):
    answer = client.get(f"/api/v1{ENGINE}/commits/{TIP}/cuts?limit=0").json

    assert [
        (row["from"], int(row["pairs_saved"])) for row in exported(client, f"{ENGINE}/cuts?csv=cuts")
    ] == [(row["from"], row["pairs_saved"]) for row in answer["cuts"]]
