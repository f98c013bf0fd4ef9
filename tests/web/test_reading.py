import csv
import io

import pytest

from buildimpact.model.codec.whole_snapshot import encode_snapshot
from tests.support.graphs import recorded_snapshot
from tests.support.uploads import API, GROWN, commit_id, commit_path, form, sized_project


def paths(response):
    return [row["path"] for row in response.json["headers"]]


def test_a_report_is_found_by_a_prefix_in_any_case_and_blames_the_new_include(engine):
    report = engine.get(f"{API}/engine/commits/{commit_id(2)[:7].upper()}/report").json

    assert report["base"] == {"commit": commit_id(1), "requested": commit_id(1), "distance": 0}
    [blamed] = report["regressions"]
    assert (blamed["from"], blamed["line"], blamed["pairs_added"]) == ("include/mesh.h", 2, 1)


def test_a_report_compares_with_any_stored_commit(engine):
    report = engine.get(commit_path(1, f"report?base={commit_id(2)[:8]}")).json

    assert [each["to"] for each in report["improvements"]] == ["include/gpu.h"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("limit=0", "types mesh gpu"),
        ("limit=1&offset=1", "mesh"),
        ("q=GPU", "gpu"),
        ("sort=path", "gpu mesh types"),
        ("limit=&variant=", "types mesh gpu"),
    ],
)
def test_a_reports_headers_are_paged_searched_and_sorted(engine, query, names):
    assert paths(engine.get(commit_path(1, f"report?{query}"))) == [f"include/{n}.h" for n in names.split()]


def test_a_bad_parameter_is_422_with_what_it_takes(engine):
    advice = {
        "limit=-1": "0 for all",
        "limit=x": "0 for all",
        "jobs=0": ">= 1",
        "format=xml": "markdown",
        "sort=colour": "units",
        "q=%00": "not a valid value",
        "base=main": "its id, or a prefix",
        "variant=a/b": "letters, digits",
        "limit=1&limit=2": "more than once",
        "bse=1": "base",
    }
    for query, words in advice.items():
        problem = engine.get(commit_path(1, f"report?{query}")).json

        assert (problem["status"], words in problem["detail"] + problem["hint"]) == (422, True), problem


def test_a_prefix_of_any_length_will_do_while_it_is_unique(service):
    for commit in ("a1", "a2", "b1"):
        service.put(f"{API}/engine/commits/{commit * 20}/snapshot", form())

    statuses = [service.get(f"{API}/engine/commits/{each}/report").status_code for each in "abc"]

    assert statuses == [422, 200, 404]


@pytest.mark.parametrize("form", ["text", "markdown", "csv"])
def test_every_answer_comes_in_every_format(engine, form):
    kind = {"text": "text/plain", "markdown": "text/markdown", "csv": "text/csv"}[form]
    cut = {"from": "mesh.h", "to": "types.h"}
    responses = [
        *(
            engine.get(commit_path(2, f"{rest}?format={form}"))
            for rest in ("report", "cuts", "headers/types.h")
        ),
        engine.get(f"{API}/engine/hotspots?format={form}"),
        engine.request("POST", commit_path(2, f"estimate?format={form}"), json={"changed": []}),
        engine.request("POST", commit_path(2, f"what-if?format={form}"), json={"remove": [cut]}),
    ]

    assert {(each.status_code, each.mimetype, "include/" in each.text) for each in responses} == {
        (200, kind, True)
    }


def test_an_estimate_is_the_union_and_stores_nothing(engine):
    revision = engine.store.revision("engine", "default")
    change = {"changed": ["include/mesh.h", "include/types.h"]}

    assert engine.request("POST", commit_path(1, "estimate"), json=change).json["rebuild"]["units"] == 3
    assert engine.store.revision("engine", "default") == revision


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        ('{"changed": []}', "application/x-www-form-urlencoded", 415),
        ('{"changed": [', "application/json", 400),
        ('{"changed": ["\\ud800"]}', "application/json", 400),
        ("[" * 100_000, "application/json", 422),
        ("{}", "application/json", 422),
        ('{"changed": "a.h"}', "application/json", 422),
        ('{"changed": ["a\\u0000"]}', "application/json", 422),
        ('\ufeff{"changed": []}', "application/json", 200),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_estimates_body_must_be_the_json_object(engine, body, content_type, status):
    response = engine.request("POST", commit_path(1, "estimate"), data=body, content_type=content_type)

    assert response.status_code == status


def test_a_header_is_explained_from_the_unit_asked_for(engine):
    header = engine.get(commit_path(1, "headers/include/types.h?unit=load.cc")).json

    assert header["edit_cost"]["units"] == 3
    assert [step["to"] for step in header["chain"]["steps"]] == ["include/mesh.h", "include/types.h"]
    assert [(each["path"], each["units"]) for each in header["includers"]] == [
        ("include/mesh.h", 2),
        ("src/math.cc", 1),
    ]


def test_a_headers_includers_and_units_are_searched(engine):
    header = engine.get(commit_path(1, "headers/types.h?q=math")).json

    assert [each["path"] for each in header["includers"]] == [each["source"] for each in header["units"]]
    assert header["total_includers"] == 1


@pytest.mark.parametrize(
    ("typed", "path"), [("/usr/include/c.h", "/usr/include/c.h"), ("sp%20ace/%C3%A9%3F.h", "sp ace/é?.h")]
)
def test_a_header_of_any_name_has_an_address(service, typed, path):
    service.upload(1, encode_snapshot(recorded_snapshot({"a.c": [path]})))

    assert service.get(commit_path(1, f"headers/{typed}")).json["path"] == path


def test_an_unknown_header_is_404_with_a_suggestion(engine):
    response = engine.get(commit_path(1, "headers/typse.h"))

    assert (response.status_code, "include/types.h" in response.json["hint"]) == (404, True)


def test_a_cut_sent_back_as_a_what_if_saves_what_it_promised(engine):
    answer = engine.get(commit_path(2, "cuts?sort=pairs_saved&plan=2")).json
    best = answer["cuts"][0]

    effect = engine.request("POST", commit_path(2, "what-if"), json={"remove": [best]}).json

    assert (best["from"], best["pairs_saved"], effect["pairs_delta"]) == ("src/load.cc", 3, -3)
    assert len(answer["plan"]["steps"]) == 2


def test_a_what_if_adds_includes_too(engine):
    scenario = {"add": [{"from": "main.cc", "to": "mesh.h"}]}

    assert engine.request("POST", commit_path(1, "what-if"), json=scenario).json["pairs_delta"] == 2


def test_cuts_without_direct_includes_say_what_to_supply(service):
    service.upload(1, encode_snapshot(recorded_snapshot({"a.c": ["a.h"]})))
    response = service.get(commit_path(1, "cuts"))

    assert (response.status_code, "checkout" in response.json["hint"]) == (422, True)


def test_without_a_broker_a_preference_for_waiting_is_answered_at_once(engine):
    assert engine.get(commit_path(2, "cuts"), headers={"Prefer": "respond-async"}).status_code == 200


@pytest.mark.parametrize(
    ("query", "labels", "total"),
    [
        ("", [2, 1], 2),
        ("limit=1&offset=1", [1], 2),
        ("q=gpu", [2], 1),
        ("sort=time", [1, 2], 2),
        ("branch=x", [], 0),
    ],
)
def test_commits_are_paged_searched_and_sorted(engine, query, labels, total):
    page = engine.get(f"{API}/engine/commits?{query}").json

    assert ([row["commit"] for row in page["commits"]], page["total_commits"]) == (
        list(map(commit_id, labels)),
        total,
    )


def test_a_subject_stays_text_in_a_spreadsheet(service):
    service.upload(1, subject="=1+1")

    [row] = csv.DictReader(io.StringIO(service.get(f"{API}/engine/commits?format=csv").text))

    assert row["subject"] == "'=1+1"


def test_hotspots_charge_the_edited_header(engine):
    [hottest] = engine.get(f"{API}/engine/hotspots").json["headers"]

    assert (hottest["path"], hottest["rebuilds"]) == ("include/mesh.h", 2)


def test_variants_are_kept_apart(engine):
    report = engine.upload(2, sized_project(7), "?variant=arm", parent=commit_id(1))

    assert (report.status_code, report.json["base"]) == (201, None)
    assert engine.get(report.location).json["total_units"] == 7
    assert engine.get(commit_path(2, "report")).json["total_units"] == 4


def test_with_nothing_in_the_default_variant_answers_lead_to_the_one_with_data(service):
    service.upload(1, GROWN, "?variant=scan")

    assert "scan" in service.get(commit_path(1, "report")).json["hint"]
    assert "scan" in service.get(f"{API}/engine/hotspots").json["warnings"][0]["message"]
    assert service.get(f"{API}/engine/commits").json["commits"] == []


def test_a_patch_changes_only_the_settings_that_it_names(on_both):
    on_both.upload(1)
    first = {"repository_url": "https://git.example.com/a/b", "default_branch": "trunk"}
    on_both.request("PATCH", f"{API}/engine", json=first)

    project = on_both.request("PATCH", f"{API}/engine?variant=default", json={"default_branch": None}).json

    assert (project["repository_url"], project["default_branch"]) == (first["repository_url"], None)
    assert on_both.get(API).json == {"projects": [project]}


@pytest.mark.parametrize(
    "change",
    [
        {"repository_url": "javascript:alert(1)"},
        {"repository_url": "git@git.example.com:a/b.git"},
        {"repository_url": "https://user:secret@git.example.com/a"},
        {"repository_url": "https://git.example.com/a\n"},
        {"repository_url": "https://git.example.com/" + "a" * 3000},
        {"repository_url": "https://[git.example.com/a"},
        {"default_branch": "a\0"},
        {"public": "yes"},
        {"name": "other"},
    ],
)
def test_a_bad_project_setting_is_refused(engine, change):
    assert engine.request("PATCH", f"{API}/engine", json=change).status_code == 422


def test_a_patch_creates_no_project(service):
    assert service.request("PATCH", f"{API}/engine", json={"public": True}).status_code == 404


def test_a_second_process_notices_a_replaced_snapshot(database_url, start):
    one, other = start(database_url), start(database_url)
    addresses = [commit_path(1, rest) for rest in ("report", "cuts", "headers/common.h")]
    for units, delete_first in ((3, False), (4, True), (5, False)):
        if delete_first:
            one.request("DELETE", commit_path(1))
        one.upload(1, sized_project(units))

        assert [other.get(each).json["total_units"] for each in addresses] == [units] * 3


def test_a_report_asked_for_just_before_a_variants_first_upload_does_not_outlive_it(start, monkeypatch):
    reader, writer = start(), start()
    writer.upload(1)
    with monkeypatch.context() as before_the_upload:
        before_the_upload.setattr(reader.store, "revision", lambda *_names: None)
        assert reader.get(commit_path(1, "report")).status_code == 200

    writer.request("DELETE", commit_path(1))

    assert reader.get(commit_path(1, "report")).status_code == 404


def test_a_commit_replaced_in_the_middle_of_a_report_is_never_mixed_with_its_successor(start, monkeypatch):
    reader, writer = start(), start()
    writer.upload(1, sized_project(3), changed="common.h")
    load = reader.store.load

    def overtaken(stored):
        monkeypatch.undo()
        writer.upload(1, sized_project(5), changed="u0.c")
        return load(stored)

    monkeypatch.setattr(reader.store, "load", overtaken)
    report = reader.get(commit_path(1, "report")).json

    assert (report["total_units"], report["rebuild"]["units"]) == (5, 1)


def test_a_list_of_commits_without_a_variant_names_those_that_have_data(service):
    service.upload(1, query="?variant=scan")

    [warning] = service.get(f"{API}/engine/commits").json["warnings"]
    assert warning["message"].endswith("those with data: scan.")
    for rest in ("commits?format=csv", "branches/main"):
        assert service.get(f"{API}/engine/{rest}").json["hint"].endswith("those with data: scan.")
