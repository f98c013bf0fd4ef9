import pytest
from lxml import html

from buildimpact.settings import Settings
from buildimpact.store.store import Store
from buildimpact.web.app import create_app
from tests.dashboard.sample import fill
from tests.support.server import Server


@pytest.fixture(scope="session")
def sample_url(tmp_path_factory):
    """Shared, so no test may change its projects."""
    url = f"sqlite:///{tmp_path_factory.mktemp('dashboard') / 'sample.db'}"
    with Store(url) as store:
        store.upgrade()
        fill(store)
    return url


@pytest.fixture(scope="session")
def client(sample_url):
    return create_app(Settings(database_url=sample_url), no_auth=True).test_client()


@pytest.fixture
def visit(client):
    """Parse a page."""

    def get(address, status=200, client=client):
        response = client.get(address, follow_redirects=True)
        assert response.status_code == status, response.text
        return html.fromstring(response.text)

    return get


@pytest.fixture(scope="session")
def postgres_server(postgres):
    """The sample on PostgreSQL, behind tokens. A test may add a project of its own."""
    with postgres.database() as url, Server(url, env={"BUILDIMPACT_WORKERS": 1}) as server:
        fill(server.store)
        yield server


@pytest.fixture(scope="session")
def reader(postgres_server):
    """The headers of one who may read all its projects."""
    return {"Authorization": f"Bearer {postgres_server.token()}"}
