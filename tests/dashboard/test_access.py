import re

import pytest
from lxml import html

from buildimpact.settings import Settings
from buildimpact.web.app import create_app
from tests.dashboard.reading import text
from tests.dashboard.sample import ENGINE, PAGES, fill


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = create_app(Settings(database_url=f"sqlite:///{tmp_path_factory.mktemp('closed') / 'closed.db'}"))
    with app.extensions["buildimpact"].catalog.store as store:
        store.upgrade()
        fill(store)
        store.update_project("bare", public=True)
        yield app


@pytest.fixture
def visitor(app):
    return app.test_client()


def token(app, project):
    return app.extensions["buildimpact"].catalog.store.tokens.create(project, "read")[1]


def submit(visitor, address, **values):
    """Send the page's one POST form."""
    [form] = html.fromstring(visitor.get(address).text).xpath("//form[@method='post']")
    return visitor.post(form.action, data=dict(form.form_values()) | values)


@pytest.mark.parametrize("signed_in", [False, True])
def test_a_private_project_looks_like_one_that_does_not_exist(app, visitor, signed_in):
    headers = {"Authorization": f"Bearer {token(app, 'records')}"} if signed_in else {}
    addresses = [each for each in PAGES if each.startswith(ENGINE)]

    for address in (*addresses, f"{ENGINE}/badge.svg", f"{ENGINE}/cuts/top", f"{ENGINE}/headers?csv=headers"):
        private = visitor.get(address, headers=headers)
        absent = visitor.get(address.replace("engine", "absent"), headers=headers)
        assert private.status_code == absent.status_code == (404 if signed_in else 401)
        one, other = (re.sub(r'value="[0-9a-f]{80}"', "", each.text) for each in (private, absent))
        assert one == other.replace("absent", "engine")


def test_a_stranger_sees_only_public_projects(visitor):
    assert [text(each) for each in html.fromstring(visitor.get("/").text).find_class("cover")] == ["bare"]


def test_signing_in_leads_back_to_the_page_that_asked(app, visitor):
    wanted = f"{ENGINE}/header?path=gpu/gpu.h&variant=default"

    assert submit(visitor, wanted, token=f" {token(app, 'engine')}\n").location == wanted
    assert visitor.get(wanted).status_code == 200


@pytest.mark.parametrize(
    "target",
    ["https://example.invalid/", "//example.invalid", "/\\example.invalid", "/\t/example.invalid", "x"],
)
def test_signing_in_never_leads_to_another_site(app, visitor, target):
    assert submit(visitor, "/sign-in", token=token(app, "engine"), next=target).location == "/"


def test_a_wrong_token_is_refused_and_not_sent_back(visitor):
    response = submit(visitor, "/sign-in", token="not-a-token")

    assert response.status_code == 422
    assert "unknown or revoked" in response.text
    assert "not-a-token" not in response.text


@pytest.mark.parametrize("address", ["/sign-in", "/sign-out"])
def test_a_form_from_elsewhere_is_refused(app, visitor, address):
    submit(visitor, "/sign-in", token=token(app, "engine"))

    assert visitor.post(address, data={"token": token(app, "engine")}).status_code == 403


def test_signing_out_closes_the_project_again(app, visitor):
    submit(visitor, "/sign-in", token=token(app, "engine"))
    submit(visitor, ENGINE)

    assert visitor.get(ENGINE).status_code == 401


def test_the_browser_stores_no_page_that_is_seen_while_signed_in(app, visitor):
    assert not visitor.get("/projects/bare").cache_control.no_store
    submit(visitor, "/sign-in", token=token(app, "engine"))

    for address in (
        "/",
        ENGINE,
        f"{ENGINE}/cuts/top",
        f"{ENGINE}/headers?csv=headers",
        f"{ENGINE}/commits/0",
    ):
        assert visitor.get(address).cache_control.no_store, address
