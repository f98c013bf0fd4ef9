import io
from datetime import UTC, datetime

import pytest
from urllib3 import encode_multipart_formdata

from buildimpact.errors import UnavailableError
from buildimpact.model.codec.whole_snapshot import encode_snapshot
from tests.support.graphs import recorded_snapshot, snapshot_of
from tests.support.uploads import API, GROWN, SOURCES, archive, commit_id, commit_path, form


def test_an_upload_answers_with_its_report_and_where_to_find_it(on_both):
    response = on_both.upload(1, changed="include/mesh.h\ninclude/gpu.h")

    assert response.status_code == 201
    assert (response.json["total_units"], response.json["rebuild"]["units"]) == (4, 2)
    assert on_both.get(response.location).data == response.data


def test_a_repeated_or_replaced_upload_is_200_and_is_what_later_reads_see(service):
    service.upload(1)
    assert service.upload(1).status_code == 200
    before = service.get(commit_path(1, "report")).json["total_pairs"]

    assert service.upload(1, GROWN).status_code == 200
    assert service.get(commit_path(1, "report")).json["total_pairs"] == before + 1


@pytest.mark.parametrize(
    "snapshot", [recorded_snapshot({"a.c": ["a.h"]}), snapshot_of({"a.c": ["a.h"]}, complete=False)]
)
def test_another_basis_or_a_partial_build_replaces_only_when_told_to(service, snapshot):
    service.upload(1)

    assert service.upload(1, encode_snapshot(snapshot)).status_code == 409
    assert service.upload(1, encode_snapshot(snapshot), "?replace=true").json["total_units"] == 1


def test_several_files_inside_one_part_as_curl_sends_them_are_all_read(service):
    def nested(*files):
        body, content_type = encode_multipart_formdata([("", each) for each in files])
        return "", body, content_type.replace("form-data", "mixed")

    files = nested(("a.c", '#include "a.h"'), ("b.c", '#include "a.h"'), ("c.c", ""), ("a.h", ""))
    changed = nested(("one", "a.c"), ("two", "c.c"))

    report = service.put(commit_path(1), [("file", files), ("changed", changed)]).json

    assert (report["total_units"], [each["path"] for each in report["changed"]]) == (3, ["a.c", "c.c"])


def test_loose_files_in_many_parts_are_one_input(service):
    parts = [("file", (f"u{n}.c", '#include "a.h"\n')) for n in range(1500)] + [("file", ("a.h", ""))]

    assert service.put(commit_path(1), parts).json["headers"][0]["units"] == 1500


@pytest.mark.parametrize("as_file", [False, True])
def test_every_field_is_kept_whether_a_value_or_a_file(on_both, as_file):
    fields = {
        "parent": f" {commit_id(1).upper()}\r\n",
        "base": f"\ufeff{commit_id(2)}\n",
        "ancestors": f"{commit_id(3)} {commit_id(4)}\r\n\r\n",
        "changed": "include/mesh.h\0new.h\0old.h\0",
        "renames": '{"old.h": "new.h"}',
        "branch": "topic/é\n",
        "pull_request": "12",
        "subject": "<b>Draw</b>",
        "committed_at": "2024-03-01T12:00:00+02:00\n",
        "override": "Needed for the release",
        "config": "[budget]\nmax_pairs_added = 1\n",
    }
    sent = {name: ("saved.txt", text) if as_file else text for name, text in fields.items()}

    assert on_both.upload(9, **sent).status_code == 201

    commit = on_both.commits()[0].commit
    assert (commit.parent, commit.base, *commit.ancestors) == tuple(map(commit_id, (1, 2, 3, 4)))
    assert (commit.changed, commit.renames) == (("include/mesh.h", "new.h", "old.h"), {"old.h": "new.h"})
    assert (commit.branch, commit.pull_request, commit.subject) == ("topic/é", "12", "<b>Draw</b>")
    assert commit.committed_at == datetime(2024, 3, 1, 10, tzinfo=UTC)
    assert (commit.override, commit.config) == (fields["override"], fields["config"])


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-01T10:00:00Z",
        "2024-03-01 12:00:00 +0200",
        "2024-03-01T10:00:00",
        "Fri, 1 Mar 2024 12:00:00 +0200",
        "Fri Mar 1 12:00:00 2024 +0200",
        "1709287200",
        "1709287200 +0200",
    ],
)
def test_each_of_gits_date_formats_gives_the_same_time(service, text):
    service.upload(1, committed_at=text)

    assert service.commits()[0].commit.committed_at == datetime(2024, 3, 1, 10, tzinfo=UTC)


def test_eight_digits_are_a_date_and_not_seconds(service):
    service.upload(1, committed_at="20240301")

    assert service.commits()[0].commit.committed_at == datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("separator", [", ", "\0"])
def test_ancestors_may_be_apart_by_commas_or_nuls(service, separator):
    service.upload(1, ancestors=separator.join(map(commit_id, (2, 3))))

    assert service.commits()[0].commit.ancestors == (commit_id(2), commit_id(3))


def test_a_subject_cut_within_a_character_is_kept(service):
    service.upload(1, subject="Café".encode()[:-1])

    assert service.commits()[0].commit.subject == "Caf\ufffd"


def test_an_empty_units_value_is_absent_but_an_empty_units_file_is_refused(service):
    assert service.upload(1, units="").json["total_units"] == 4
    assert service.upload(2, units=("units.txt", "")).status_code == 422


def test_a_stored_upload_is_acknowledged_though_its_figures_cannot_be_saved(service, monkeypatch):
    def busy(*_arguments, **_options):
        raise UnavailableError("the database is busy")

    monkeypatch.setattr(service.store, "save_figures", busy)

    assert service.upload(1).status_code == 201
    assert service.get(f"{API}/engine/commits").json["commits"][0]["total_units"] == 4


@pytest.mark.parametrize("parent", ["", "\n", "0" * 40])
def test_an_empty_or_all_zero_parent_is_none(service, parent):
    service.upload(1, parent=parent)

    assert service.commits()[0].commit.parent is None


def test_an_absent_list_of_changes_is_unknown_and_an_empty_one_is_nothing(service):
    assert service.upload(1).json["rebuild"] is None
    assert service.upload(2, changed="").json["rebuild"]["units"] == 0


def test_repeated_lists_of_changes_are_joined(service):
    parts = [*form(), ("changed", "include/gpu.h"), ("changed", "src/main.cc")]

    assert service.put(commit_path(1), parts).json["rebuild"]["units"] == 2


def test_a_list_of_changes_of_several_megabytes_is_taken_as_a_value(service):
    changed = "".join(f"{'folder/' * 20}{n}.md\n" for n in range(15_000)) + "include/types.h"

    assert service.upload(1, changed=changed).json["rebuild"]["units"] == 3


def test_units_and_include_dirs_reach_the_reader(service):
    tree = {"x86/cpu.h": "", "arm/cpu.h": "", "src/a.c": "#include <cpu.h>\n", "src/unbuilt.c": ""}

    report = service.upload(1, tree, units="src/a.c\n", include_dir="arm").json

    assert (report["total_units"], [row["path"] for row in report["headers"]]) == (1, ["arm/cpu.h"])


def test_the_uploaded_config_decides_the_budget(service):
    service.upload(1)
    config = "[budget]\nmax_pairs_added = 0\n"

    report = service.upload(2, GROWN, parent=commit_id(1), changed="include/mesh.h", config=config).json

    assert report["budget"]["status"] == "fail"


def test_an_upload_honours_limit_and_format(service):
    assert len(service.upload(1, query="?limit=1").json["headers"]) == 1
    text = service.upload(1, query="?format=text", changed="include/mesh.h")
    assert (text.mimetype, "rebuilds 2 of 4 units" in text.text) == ("text/plain", True)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (form(chnaged="a.h"), "Did you mean changed?"),
        (form(variant="arm"), "?variant="),
        (form(changed=b"caf\xe9.h\0"), "drop git's -z"),
        (form(parent="abc123"), "not a full commit id"),
        (form(parent=commit_id(1)), "its own parent"),
        (form(ancestors=f"{commit_id(2)} HEAD^"), "ancestors"),
        (form(changed="M\tinclude/mesh.h"), "status"),
        (form(changed="a.h".encode("utf-16")), "UTF-8"),
        (form(renames='["a", "b"]'), "renames"),
        (form(committed_at="yesterday"), "committed_at"),
        (form(committed_at="0001-01-01T00:00:00+10:00"), "committed_at"),
        (form(config="[budget]\nmax_pears = 1"), "max_pears"),
        ([*form(branch="a"), ("branch", "b")], "2 times"),
        ([("changed", "a.h")], "no `file` part"),
        ([("file", "maps.tar.gz")], "file=@"),
        (form(b""), "empty"),
        (form(b"plain words"), "input"),
        (form(archive(SOURCES)[:-60]), "cut off"),
    ],
)
def test_a_bad_upload_is_refused_by_name_and_stores_nothing(service, fields, named):
    response = service.put(commit_path(1), fields)

    assert (response.status_code, response.mimetype) == (422, "application/problem+json")
    assert named in response.json["detail"] + response.json["hint"]
    assert service.store.projects() == []


def test_nuls_lone_surrogates_and_endless_text_are_refused_in_fields(on_both):
    names = "parent base ancestors branch pull_request subject committed_at override config root build_dir"
    surrogate, endless = b"a\xed\xa0\x80", "a" * (2 << 20)
    cases = [(name, bad) for name in [*names.split(), "include_dir"] for bad in ("a\0b", surrogate, endless)]
    cases.remove(("subject", surrogate))
    cases += [("changed", surrogate), ("changed", endless), ("changed", '"a\\000b.h"')]
    cases += [("renames", f'{{"a": "{bad}"}}') for bad in ("\\u0000", "\\ud800", endless)]
    cases += [("units", surrogate), ("units", endless)]
    cases += [
        ("units", f'[{{"directory": "/", "file": "{bad}.c", "command": "cc"}}]')
        for bad in ("\\ud800", "a\\u0000")
    ]

    statuses = {(name, bad[:12]): on_both.upload(1, **{name: bad}).status_code for name, bad in cases}

    assert {case: status for case, status in statuses.items() if status not in (413, 422)} == {}
    assert on_both.store.projects() == []


def test_a_body_that_is_not_multipart_is_415(service):
    assert service.request("PUT", commit_path(1), data={"file": "maps.tar.gz"}).status_code == 415


def test_a_body_cut_off_before_its_last_field_stores_nothing(service):
    body, content_type = encode_multipart_formdata(form(changed="include/mesh.h\ninclude/gpu.h"))
    cut = body[: body.index(b"\ninclude/gpu.h")]

    for length in (len(cut), len(body)):
        options = {"input_stream": io.BytesIO(cut), "environ_overrides": {"CONTENT_LENGTH": str(length)}}
        assert service.request("PUT", commit_path(1), content_type=content_type, **options).status_code == 400
    assert service.store.projects() == []


def test_writing_takes_only_a_full_commit_id(engine):
    path = f"{API}/engine/commits/{commit_id(1)[:12]}/snapshot"

    assert (engine.put(path, form()).status_code, engine.request("DELETE", path).status_code) == (422, 422)


def test_a_misspelt_variant_parameter_does_not_write_to_the_default(service):
    assert service.upload(1, query="?varient=arm").status_code == 422


def test_deleting_a_snapshot_leaves_its_child_without_a_base(on_both):
    on_both.with_history()
    assert on_both.get(commit_path(2, "report")).json["base"]

    assert on_both.request("DELETE", commit_path(1)).status_code == 204

    assert on_both.request("DELETE", commit_path(1)).status_code == 404
    assert on_both.get(commit_path(1, "report")).status_code == 404
    assert on_both.get(commit_path(2, "report")).json["base"] is None
