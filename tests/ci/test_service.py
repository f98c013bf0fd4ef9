"""The client against a scripted server, for what a healthy service never does."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from urllib3 import PoolManager
from urllib3.util import parse_url

from buildimpact.ci.http import _pool_for
from buildimpact.ci.service import client
from buildimpact.ci.service.client import RefusedError, Service
from buildimpact.errors import BuildImpactError, ConflictError, InputError, UnavailableError
from buildimpact.model.history.commit import Commit
from tests.support.forge import Reply, StandIn

REPORT = {
    "basis": "scan",
    "complete": True,
    "total_units": 3,
    "total_pairs": 5,
    "total_headers": 0,
    "headers": [],
}
DONE = Reply(201, REPORT)

pytestmark = pytest.mark.usefixtures("pauses")


def upload(url, token="secret-token", **options):
    return Service(url, "engine", "c++20", token, **options).upload(Commit(id="a" * 40), b"graph", {})


def test_the_upload_goes_below_the_urls_prefix_and_offers_to_wait():
    with StandIn(DONE) as server:
        upload(f"{server.url}/tools/")

    [request] = server.requests
    assert request.target == f"/tools/api/v1/projects/engine/commits/{'a' * 40}/snapshot?variant=c%2B%2B20"
    assert request.headers["Prefer"] == "respond-async"
    assert request.headers["Authorization"] == "Bearer secret-token"


def test_a_queued_upload_is_polled_until_its_report_is_ready(pauses):
    queued = Reply(202, {}, {"Location": "/jobs/1", "Retry-After": "2"})
    with StandIn(queued, Reply(202, {}), DONE) as server:
        assert upload(server.url).total_units == 3

    assert [(each.method, each.target) for each in server.requests[1:]] == [("GET", "/jobs/1")] * 2
    assert pauses[0] == 2


def test_a_job_that_outlasts_the_timeout_counts_as_unavailable():
    queued = Reply(202, {}, {"Location": "/jobs/1", "Retry-After": "30"})
    with StandIn(queued) as server, pytest.raises(UnavailableError, match="worker"):
        upload(server.url, timeout_seconds=20)


@pytest.mark.parametrize("status", [429, 502, 503, 504, None])
def test_a_passing_failure_is_retried_with_the_whole_body(status):
    with StandIn(Reply(status), Reply(status), DONE) as server:
        upload(server.url)

    assert [b"graph" in each.body for each in server.requests] == [True] * 3


@pytest.mark.parametrize(("asked", "waited"), [("3", 3), ("86400", 60), ("soon", 0)])
def test_retry_after_is_honoured_up_to_a_minute(pauses, asked, waited):
    with StandIn(Reply(503, headers={"Retry-After": asked}), DONE) as server:
        upload(server.url)

    assert pauses == [waited]


def test_retries_end():
    with StandIn(*[Reply(503)] * 20) as server, pytest.raises(UnavailableError, match="HTTP 503"):
        upload(server.url)

    assert len(server.requests) == 5


def test_a_server_that_never_answers_is_given_up_at_the_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnavailableError, match="timed out"):
        upload(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_seconds=0.2)


@pytest.mark.parametrize(
    ("status", "kind"),
    [(401, RefusedError), (409, ConflictError), (422, InputError), (500, UnavailableError)],
)
def test_a_problem_shows_its_detail_but_never_the_token(status, kind):
    problem = Reply(status, {"detail": "no use for\nsecret-token"})
    with StandIn(problem) as server, pytest.raises(kind, match=r"no use for \*\*\*"):
        upload(server.url)


@pytest.mark.parametrize("status", [200, 404, 413])
def test_a_page_in_place_of_an_answer_points_at_the_url(status):
    with StandIn(Reply(status, b"<html>\xff")) as server, pytest.raises(BuildImpactError, match="URL"):
        upload(server.url)


def test_fields_of_a_newer_service_are_passed_over():
    newer = {**REPORT, "novelty": 1, "budget": {"status": "pass", "novelty": []}}
    with StandIn(Reply(200, newer)) as server:
        assert upload(server.url).budget.status == "pass"


def test_a_redirect_within_the_origin_is_followed():
    with StandIn(Reply(308, headers={"Location": "/moved"}), DONE) as server:
        upload(server.url)

    assert (server.requests[1].method, server.requests[1].target) == ("PUT", "/moved")


@pytest.mark.parametrize("status", [202, 302, 307])
def test_a_location_on_another_origin_is_not_contacted(status):
    with StandIn() as other, StandIn(Reply(status, headers={"Location": f"{other.url}/x"})) as server:
        with pytest.raises(BuildImpactError, match="another origin"):
            upload(server.url)

        assert other.requests == []


def test_a_proxy_is_used_with_its_password(monkeypatch):
    with StandIn(DONE) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:p%40ss@"))
        monkeypatch.setenv("no_proxy", "")
        upload("http://service.invalid")

    assert [each.headers["Proxy-Authorization"] for each in proxy.requests] == ["Basic bWU6cEBzcw=="]


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost", "[::1]", "exempt.invalid"])
def test_loopback_and_what_no_proxy_names_are_reached_directly(monkeypatch, host):
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", "exempt.invalid")

    assert type(_pool_for(parse_url(f"http://{host}:8000"))) is PoolManager


def test_a_flag_that_is_not_utf8_is_sent_as_text():
    commit = Commit(id="a" * 40, branch="b\udcff", changed=("c\udcff.h",))
    with StandIn(DONE) as server:
        Service(server.url, "engine", "default", None).upload(commit, b"graph", {})

    assert "c?.h\0" in server.requests[0].body.decode()


@pytest.mark.parametrize(
    "url", ["example.invalid", "ftp://example.invalid", "http://me:hush@example.invalid", "http://["]
)
def test_an_unusable_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="Write it as https://host/") as refusal:
        Service(url, "engine", "default", None)

    assert "hush" not in str(refusal.value)


def test_a_token_pasted_with_a_line_end_works():
    with StandIn(DONE) as server:
        upload(server.url, token="secret-token\r\n")

    assert server.requests[0].headers["Authorization"] == "Bearer secret-token"


def test_recorded_commits_are_read_from_every_page():
    pages = [
        Reply(200, {"total_commits": 3, "commits": [{"commit": each} for each in ids]}) for ids in ("ab", "c")
    ]
    with StandIn(*pages) as server:
        assert Service(server.url, "engine", "scan", None).recorded().keys() == {"a", "b", "c"}

    assert server.requests[1].target.endswith("offset=2")


def test_an_answer_that_trickles_in_is_given_up_at_the_timeout():
    given_up = threading.Event()

    def trickle(listener):
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n")
            while not given_up.wait(0.05):
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(trickle, listener)
        try:
            with pytest.raises(UnavailableError, match="timed out"):
                upload(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout_seconds=0.5)
        finally:
            given_up.set()


def test_the_calls_of_one_exchange_share_its_timeout(monkeypatch):
    queued = Reply(202, {}, {"Location": "/jobs/1", "Retry-After": "10"})
    with StandIn(queued, DONE) as server:
        service = Service(server.url, "engine", "default", None, timeout_seconds=20)
        service.start_exchange()
        monkeypatch.setattr(client.time, "monotonic", lambda: time.monotonic() + 15)

        with pytest.raises(UnavailableError, match="within 20 s"):
            service.upload(Commit(id="a" * 40), b"graph", {})
