import time
import uuid
from types import SimpleNamespace

import pytest

from buildimpact.ci import http
from buildimpact.ci.service import client
from tests.support.engine import ENGINE
from tests.support.git import Checkout
from tests.support.server import Server


@pytest.fixture
def pauses(monkeypatch):
    """The client's waits, which take no time."""
    taken = []
    for module in (http, client):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=time.monotonic, sleep=taken.append))
    return taken


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('service')}/service.db") as running:
        yield running


@pytest.fixture
def project(server):
    """A project of the test's own: its variables, and what the service holds of it."""
    name = uuid.uuid4().hex
    token = server.token(name, "write")
    return SimpleNamespace(
        env={"BUILDIMPACT_URL": server.url, "BUILDIMPACT_PROJECT": name, "BUILDIMPACT_TOKEN": token},
        get=lambda path: server.request("GET", f"/api/v1/projects/{name}/{path}", token).json(),
    )


@pytest.fixture
def engine(tmp_path):
    checkout = Checkout.create(tmp_path / "engine")
    checkout.commit(ENGINE, "Start")
    return checkout
