"""The upload form, and `push` without git."""

import io

import pytest
from lxml import html
from urllib3 import encode_multipart_formdata

from buildimpact.settings import Limits, Settings
from buildimpact.web.app import create_app
from tests.dashboard.reading import text
from tests.support.maps import five_maps
from tests.support.tools import answer, write_files
from tests.support.uploads import commit_id

MOST_BYTES = 2 << 20


@pytest.fixture
def form(sqlite_url, migrated):
    """Send the form as a browser would, with its files last."""
    app = create_app(Settings(database_url=sqlite_url, limits=Limits(upload_bytes=MOST_BYTES)))
    client = app.test_client()
    served = dict(html.fromstring(client.get("/upload").text).forms[-1].form_values())

    def send(files=None, scope=("maps", "write"), **fields):
        values = served | {"project": "maps", "token": store.tokens.create(*scope)[1]} | fields
        parts = [("file", each) for each in (files or five_maps()).items()]
        body, kind = encode_multipart_formdata([*values.items(), *parts])
        send.body = io.BytesIO(body)
        return client.post("/upload", input_stream=send.body, content_length=len(body), content_type=kind)

    with app.extensions["buildimpact"].catalog.store as store:
        send.store = store
        yield send


def test_the_same_maps_get_the_same_name_in_any_order_and_others_another(form):
    first = form().location

    assert form(dict(reversed(five_maps().items()))).location == first
    assert form(five_maps(grown=True)).location != first
    assert f"/commits/{commit_id(1)}" in form(commit=commit_id(1)).location


def test_maps_that_come_again_keep_their_place_in_history(form):
    def name(response):
        return response.location.rpartition("/")[2][:40]

    first = name(form())
    second = name(form(five_maps(grown=True), parent=first))
    form(parent=second)

    assert form.store.find("maps", "default", first).commit.parent is None


def test_a_blank_list_of_changed_files_is_unknown_and_a_typed_one_is_kept(form):
    form(commit=commit_id(1), changed="")
    form(commit=commit_id(2), changed="mesh.h\r\n\r\ngpu.h\r\n")

    assert [form.store.find("maps", "default", commit_id(n)).commit.changed for n in (1, 2)] == [
        None,
        ("mesh.h", "gpu.h"),
    ]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"token": ""}, 403, "empty, unknown or revoked"),
        ({"scope": ("maps", "read")}, 403, "has only the read scope"),
        ({"scope": ("other", "admin")}, 403, "covers only other"),
        ({"csrf_token": ""}, 403, "has expired"),
        ({"project": "a b"}, 422, "cannot name a project"),
        ({"commit": "abc"}, 422, "not a full commit id"),
        ({"files": {"": ""}}, 422, "no file was chosen"),
        ({"files": {"notes.txt": "Hello"}}, 422, "not an include map"),
        ({"files": {"big.map": "x" * MOST_BYTES}}, 413, "limits.upload_bytes"),
    ],
)
def test_a_refusal_comes_back_in_the_form_and_stores_nothing(form, fields, status, cause):
    response = form(**fields)

    assert response.status_code == status
    assert cause in text(html.fromstring(response.text).find_class("upload")[0])
    assert "bi_" not in response.text
    assert not form.store.projects()


def test_a_strangers_files_are_not_read(form):
    form({"big.map": "x" * (MOST_BYTES // 2)}, token="")

    assert form.body.tell() < MOST_BYTES // 4


def test_push_without_git_gives_the_name_that_the_form_gives(form, postgres_server, tmp_path):
    maps = write_files(tmp_path / "html", five_maps())
    env = {"BUILDIMPACT_TOKEN": postgres_server.token("pushed", "write")}

    report = answer("push", maps, "--url", postgres_server.url, "--project", "pushed", env=env)

    assert [(each["path"], each["units"]) for each in report["headers"]] == [
        ("types.h", 3),
        ("mesh.h", 2),
        ("gpu.h", 1),
    ]
    assert report["commit"] in form().location
