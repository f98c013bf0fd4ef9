"""What a release's service stored, and what its client sent, still give the answers that they gave then.

`record.py` made the fixtures with that release. They are never rewritten.
"""

import json
import shutil
from contextlib import ExitStack

import pytest
from sqlalchemy import make_url

from buildimpact.jobs import runner
from buildimpact.settings import Settings
from buildimpact.web.app import create_app
from buildimpact.web.context import EXTENSION
from tests.store.releases.comparison import differences
from tests.support.tools import PROJECT_ROOT, buildimpact

API = "/api/v1/projects/engine"
FOLDERS = sorted(PROJECT_ROOT.glob("tests/fixtures/formats/v*/served"))
# The answers were recorded from SQLite, and another database received each upload at another time.
ARRIVAL_TIMES = ("received_at", "last_received_at")
# The first release gave the second commit of a pull request the figures of the whole pull request. It adds
# no pair by itself, and that release's client did not say which files it changed.
CORRECTED_ROWS = {
    ("v1", "Accept the include"): {"pairs_delta": 0, "rebuild_units": None, "rebuild_seconds": None}
}


class Service:
    """Today's service on a database of the test's own, beside one release's fixtures."""

    def __init__(self, stack, folder, database_url):
        self._stack, self.folder, self.database_url = stack, folder, database_url
        self.kind = "sqlite" if database_url.startswith("sqlite") else "postgres"

    def fixture(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def command(self, *arguments):
        done = buildimpact(*arguments, env={"BUILDIMPACT_DATABASE_URL": self.database_url})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def restore_database(self):
        if self.kind == "sqlite":
            shutil.copyfile(self.folder / "service.sqlite", make_url(self.database_url).database)
        else:
            import psycopg

            with psycopg.connect(self.database_url) as connection:
                connection.execute((self.folder / "service.sql").read_bytes())
        return self.start(ids_of=self.kind)

    def import_export(self, file=None):
        self.start(ids_of="sqlite")
        self.command("db", "import", file or self.folder / "service.export")
        return self

    def start(self, ids_of):
        """Upgrade the database and serve it. `ids_of` names the database whose tokens and jobs it holds."""
        self.command("db", "upgrade")
        [ids] = (each for each in self.fixture("ids.json") if each["database"] == ids_of)
        self.tokens, self.jobs = ids["tokens"], ids["jobs"]
        self._settings = Settings(database_url=self.database_url)
        app = create_app(self._settings)
        self._client, self._catalog = app.test_client(), app.extensions[EXTENSION].catalog
        self._stack.callback(self._catalog.store.close)
        return self

    def request(self, method, path, token="admin", headers=None, **options):
        headers = {"Authorization": f"Bearer {self.tokens[token]}", **(headers or {})}
        return self._client.open(path, method=method, headers=headers, buffered=True, **options)

    def run_job(self, name):
        runner.run(self._catalog, self._settings, self.jobs[name])

    def assert_answers_as_before(self, ignored=(), only=lambda _path: True):
        found = []
        for asked in self.fixture("answers.json"):
            if only(asked["path"]):
                if asked["path"].startswith(f"{API}/commits?"):
                    for row in asked["answer"]["commits"]:
                        row.update(CORRECTED_ROWS.get((self.folder.parent.name, row["subject"]), {}))
                response = self.request(asked["method"], asked["path"], json=asked["json"])
                found += _differences(asked, response, asked["path"], ignored)
        assert not found, "\n".join(found)

    def assert_jobs_as_before(self, *names):
        recorded = {job["name"]: job for job in self.fixture("jobs.json")}
        for name in names:
            response = self.request("GET", f"{API}/jobs/{self.jobs[name]}")
            assert _differences(recorded[name], response, name, ["request_id"]) == []


def _differences(recorded, response, place, ignored=()):
    assert response.status_code == recorded["status"], response.text
    return list(differences(recorded["answer"], response.json, place, ignored))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.parent.name)
def service(request, database_url):
    with ExitStack() as stack:
        yield Service(stack, request.param, database_url)


@pytest.fixture(params=["restore_database", "import_export"])
def upgraded(request, service):
    return getattr(service, request.param)()


def test_the_first_release_has_its_fixtures():
    assert FOLDERS[0].parent.name == "v1"


def test_a_database_gives_the_answers_that_it_gave(service):
    service.restore_database()

    service.assert_answers_as_before(ignored=() if service.kind == "sqlite" else ARRIVAL_TIMES)
    service.assert_jobs_as_before("failed upload", "finished cuts")


def test_an_export_gives_the_answers_that_its_database_gave(service):
    service.import_export().assert_answers_as_before()


def test_the_old_clients_pushes_get_the_answers_that_they_got(service):
    service.start(ids_of="sqlite")
    service.tokens = {"admin": service.command("token", "create", "--scope", "admin").split()[0]}

    for push in service.fixture("pushes.json"):
        body = (service.folder / push["file"]).read_bytes()
        response = service.request("PUT", push["path"], headers=push["headers"], data=body)
        assert _differences(push, response, push["file"]) == []

    service.assert_answers_as_before(ignored=ARRIVAL_TIMES, only=lambda path: path != API)


def test_a_push_repeated_after_the_upgrade_is_no_conflict_and_changes_nothing(service):
    service.restore_database()

    for push in service.fixture("pushes.json"):
        body = (service.folder / push["file"]).read_bytes()
        response = service.request("PUT", push["path"], "writer", push["headers"], data=body)
        assert response.status_code == 200, response.text

    service.assert_answers_as_before(ignored=ARRIVAL_TIMES)


def test_queued_jobs_run_and_tokens_keep_their_rights(upgraded):
    for name in ("queued upload", "queued cuts"):
        assert upgraded.request("GET", f"{API}/jobs/{upgraded.jobs[name]}").status_code == 202
        upgraded.run_job(name)
        upgraded.assert_jobs_as_before(name)

    statuses = {
        token: [upgraded.request(method, API, token, json={}).status_code for method in ("GET", "PATCH")]
        for token in upgraded.tokens
    }
    assert statuses == {"admin": [200, 200], "writer": [200, 403], "revoked": [401, 401]}


def test_later_commits_outlive_the_one_that_they_were_stored_against(service):
    service.restore_database()
    first, *_, last = (push["path"] for push in service.fixture("pushes.json"))

    assert service.request("DELETE", first.partition("?")[0]).status_code == 204

    newest_report = last.partition("snapshot?")[0] + "report"
    service.assert_answers_as_before(only=lambda path: path.startswith(newest_report))


def test_todays_export_of_an_old_database_loses_nothing(service, tmp_path):
    with ExitStack() as stack:
        old = Service(stack, service.folder, f"sqlite:///{tmp_path}/old.sqlite").restore_database()
        old.command("db", "export", "today.export")

    service.import_export("today.export").assert_answers_as_before()


def test_the_dashboard_shows_every_old_commit(service):
    service.restore_database()

    for push in service.fixture("pushes.json"):
        commit, variant = push["answer"]["commit"], push["answer"]["variant"]
        page = service.request("GET", f"/projects/engine/commits/{commit}?variant={variant}")
        assert (page.status_code, "types.h" in page.text) == (200, True)


def test_an_old_pull_request_is_found_by_number_with_its_override_and_its_growth_once(upgraded):
    upgraded.request("PATCH", API, json={"default_branch": None})

    rows = upgraded.request("GET", f"{API}/commits?q=%237&sort=-pairs_delta").json["commits"]

    assert [(row["subject"], row["pairs_delta"], bool(row["override"])) for row in rows] == [
        ("Draw on the GPU", 8, False),
        ("Accept the include", 0, True),
    ]
    assert upgraded.request("GET", f"{API}/branches/pull/7").json["head"] == rows[1]["commit"]
    trunk = upgraded.request("GET", f"{API}/hotspots").json
    assert (trunk["branch"], trunk["newest"], trunk["commits"]) == ("main", rows[0]["parent"], 5)
