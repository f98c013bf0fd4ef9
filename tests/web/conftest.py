import shutil
from contextlib import ExitStack

import msgspec
import pytest
from urllib3 import encode_multipart_formdata

from buildimpact.settings import Settings
from buildimpact.web.app import create_app
from buildimpact.web.context import EXTENSION
from tests.support.uploads import API, GROWN, SOURCES, commit_id, commit_path, form


class Service:
    """The application in this process. Requests carry an admin token for all projects unless told another."""

    def __init__(self, database_url, no_auth=False, **settings):
        settings = msgspec.convert({"database_url": database_url, **settings}, Settings)
        self.app = create_app(settings, no_auth=no_auth)
        self.store = self.app.extensions[EXTENSION].catalog.store
        self.store.upgrade()
        self.client = self.app.test_client()
        self.admin = self.token()

    def token(self, project=None, scope="admin"):
        return self.store.tokens.create(project, scope)[1]

    def request(self, method, path, token=..., headers=None, **options):
        token = self.admin if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.client.open(path, method=method, headers=headers, buffered=True, **options)

    def get(self, path, token=..., **options):
        return self.request("GET", path, token, **options)

    def put(self, path, fields, **options):
        body, content_type = encode_multipart_formdata(fields)
        return self.request("PUT", path, data=body, content_type=content_type, **options)

    def upload(self, label, files=SOURCES, query="", project="engine", **fields):
        return self.put(commit_path(label, f"snapshot{query}", project), form(files, **fields))

    def with_history(self, project="engine"):
        """Two commits. The second edits mesh.h, and adds an include to it."""
        first = self.upload(1, project=project, branch="main", subject="Start")
        fields = {"parent": commit_id(1), "changed": "include/mesh.h", "subject": "Draw on the GPU"}
        second = self.upload(2, GROWN, project=project, branch="main", **fields)
        assert (first.status_code, second.status_code) == (201, 201), first.text + second.text
        return self

    def publish(self, project="engine"):
        assert self.request("PATCH", f"{API}/{project}", json={"public": True}).status_code == 200

    def commits(self, project="engine"):
        return self.store.commits(project, "default")[1]


@pytest.fixture
def start(migrated, tmp_path_factory):
    """Makes services with given settings. They share one SQLite database unless given another."""
    file = shutil.copy(migrated, tmp_path_factory.mktemp("service"))
    with ExitStack() as stack:

        def make(database_url=f"sqlite:///{file}", **settings):
            service = Service(database_url, **settings)
            stack.callback(service.store.close)
            stack.callback(service.app.extensions[EXTENSION].background.close)
            return service

        yield make


@pytest.fixture
def service(start):
    return start()


@pytest.fixture
def engine(service):
    return service.with_history()


@pytest.fixture
def on_both(database_url, start):
    return start(database_url)
