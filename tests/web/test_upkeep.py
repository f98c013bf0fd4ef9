import gzip
import http.client
import re
import signal
import socket
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families
from urllib3 import encode_multipart_formdata

from buildimpact.errors import InputError
from buildimpact.settings import Limits, Settings, load_settings
from buildimpact.web import access
from tests.support.server import Process, Server, wait_for
from tests.support.tools import PROJECT_ROOT, buildimpact
from tests.support.uploads import API, GROWN, commit_path, form


def test_an_etag_holds_until_the_answer_changes(service):
    service.upload(1)
    again = {"If-None-Match": service.get(commit_path(1, "report")).headers["ETag"]}
    service.upload(2)
    unchanged = service.get(commit_path(1, "report"), headers=again)

    service.upload(1, GROWN)

    assert (unchanged.status_code, unchanged.data) == (304, b"")
    assert service.get(commit_path(1, "report"), headers=again).status_code == 200


def test_an_answer_is_compressed_only_for_a_client_that_takes_it(engine):
    plain, refused, packed = (
        engine.get(commit_path(2, "report"), headers={"Accept-Encoding": accepted})
        for accepted in ("identity", "gzip;q=0", "br, gzip")
    )

    assert gzip.decompress(packed.data) == plain.data == refused.data
    assert (packed.headers["Content-Encoding"], plain.headers["Vary"]) == ("gzip", "Accept-Encoding")


@pytest.mark.parametrize(("given", "kept"), [("trace-1", True), ("<two words>", False), ("a" * 500, False)])
def test_a_plain_request_id_is_kept_and_any_other_is_replaced(service, given, kept):
    response = service.get("/api/nothing", headers={"X-Request-ID": given})

    assert response.json["request_id"] == response.headers["X-Request-ID"]
    assert (response.json["request_id"] == given) == kept


def test_a_crash_is_a_problem_that_gives_nothing_away(service):
    service.app.add_url_rule("/api/crash", "crash", access.allow("anyone")(lambda: {}["private"]))

    response = service.get("/api/crash")

    assert (response.status_code, response.mimetype) == (500, "application/problem+json")
    assert "private" not in response.text


def test_a_wrong_method_is_told_the_right_ones(service):
    response = service.request("POST", commit_path(1))

    assert (response.status_code, response.headers["Allow"]) == (405, "DELETE, PUT")


def test_metrics_need_a_token_unless_made_public(start):
    assert start().get("/metrics", None).status_code == 401
    assert start(public_metrics=True).get("/metrics", None).status_code == 200


def test_the_example_settings_are_all_the_settings_with_their_defaults():
    text = (PROJECT_ROOT / "config/buildimpact.toml").read_text()
    shown = tomllib.loads(re.sub(r"(?m)^#(?=\w)", "", text))
    example, defaults = msgspec.convert(shown, Settings), Settings()

    assert (set(shown), set(shown["limits"])) == (
        set(Settings.__struct_fields__),
        set(Limits.__struct_fields__),
    )
    differing = {name for name in shown if getattr(example, name) != getattr(defaults, name)}
    assert differing == {name for name in shown if getattr(defaults, name) in (None, ())}


def test_variables_override_the_file(tmp_path):
    (tmp_path / "a.toml").write_text("port = 1\nthreads = 3\n[limits]\nunits = 5\npairs = 6\n")
    variables = {"SETTINGS": "a.toml", "LIMITS_UNITS": "7", "TRUSTED_PROXIES": "::1, 10.0.0.0/8"}

    settings = load_settings(
        {"PORT": "2"} | {f"BUILDIMPACT_{name}": each for name, each in variables.items()}
    )

    assert (settings.port, settings.threads, settings.limits.units, settings.limits.pairs) == (2, 3, 7, 6)
    assert settings.trusted_proxies == ("::1", "10.0.0.0/8")


@pytest.mark.parametrize(
    ("name", "value"), [("PROXY_USER_HEADER", "X-User"), ("TRUSTED_PROXIES", "*"), ("BROKER_URL", "amqp://a")]
)
def test_an_unsafe_or_unusable_setting_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name.lower()):
        load_settings({f"BUILDIMPACT_{name}": value})


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"PORT": "http"}, "PORT"),
        ({"PORT": "80", "BUILDIMPACT_PORT": "eighty"}, "BUILDIMPACT_PORT"),
        ({"BUILDIMPACT_LIMITS_UNITS": "1k"}, "BUILDIMPACT_LIMITS_UNITS"),
        ({"BUILDIMPACT_SETTINGS": "a.toml"}, "a.toml: limits.pairs"),
    ],
)
def test_a_bad_value_is_named_by_its_variable_or_file(tmp_path, variables, named):
    (tmp_path / "a.toml").write_text("[limits]\npairs = 0\n")

    with pytest.raises(InputError, match=f"^{named}: "):
        load_settings(variables)


def test_a_log_level_is_taken_in_any_letter_case():
    assert load_settings({"BUILDIMPACT_LOG_LEVEL": "DEBUG"}).log_level == "debug"


def test_serve_refuses_no_auth_beyond_loopback():
    done = buildimpact("serve", "--no-auth", "--host", "192.0.2.1", "--port", 0)

    assert (done.returncode, "only for a loopback" in done.stderr) == (2, True)


def test_serve_names_a_busy_port_which_it_takes_from_the_platforms_variable():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = buildimpact("serve", env={"PORT": str(port)})

    assert (done.returncode, f"{port}: the port is in use" in done.stderr) == (2, True)


def test_serve_leaves_migrating_postgresql_to_the_operator(postgres_url):
    done = buildimpact("serve", "--port", 0, env={"DATABASE_URL": postgres_url})

    assert (done.returncode, "db upgrade" in done.stderr) == (2, True)


def test_the_wsgi_entry_point_runs_under_a_gunicorn_of_ones_own(sqlite_url):
    flags = [
        "-c",
        PROJECT_ROOT / "config/gunicorn.conf.py",
        "-b",
        "127.0.0.1:0",
        "buildimpact.web.wsgi:create()",
    ]
    with Process([sys.executable, "-m", "gunicorn", *flags], {"DATABASE_URL": sqlite_url}) as gunicorn:
        url = gunicorn.wait_for_log(r"Listening at: (\S+)")[1]

        assert urllib3.request("GET", f"{url}/readyz", timeout=60).status == 200


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its workers are replaced every few requests."""
    folder = tmp_path_factory.mktemp("upkeep")
    example = (PROJECT_ROOT / "config/gunicorn.conf.py").read_text()
    (folder / "gunicorn.py").write_text(f"{example}\nmax_requests, max_requests_jitter = 25, 0\n")
    with Server(
        f"sqlite:///{folder}/a.db", env={"BUILDIMPACT_GUNICORN_CONFIG": folder / "gunicorn.py"}
    ) as server:
        yield server


def test_serve_says_how_to_make_the_first_token(server):
    assert "buildimpact token create" in server.log


def test_a_large_upload_with_a_wrong_token_hears_why(server):
    response = server.request(
        "PUT", commit_path(1), "wrong", {"Connection": "close"}, fields=form(bytes(20 << 20))
    )

    assert response.status == 401


def test_metrics_add_up_over_all_workers_past_and_present(server):
    token, close = server.token(), {"Connection": "close"}
    with ThreadPoolExecutor(4) as pool:
        statuses = set(pool.map(lambda _: server.request("GET", "/healthz", None, close).status, range(60)))

    families = text_string_to_metric_families(server.request("GET", "/metrics", token, close).data.decode())

    totals = [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name.endswith(("_total", "_count")) and sample.labels["route"] == "/healthz"
    ]
    assert (statuses, totals) == ({200}, [60, 60])
    assert len({each["pid"] for each in server.events() if each.get("path") == "/healthz"}) > 1


def test_a_request_is_logged_under_its_id_with_the_tokens_id_but_never_its_secret(server):
    token, secret = server.store.tokens.create("engine", "read")

    response = server.request("GET", f"{API}/{secret}?token={secret}", secret, {"Connection": "close"})

    [event] = [each for each in server.events() if each.get("request_id") == response.headers["X-Request-ID"]]
    assert (event["method"], event["status"], event["caller"]) == ("GET", 404, token.id)
    assert secret not in server.log


def test_sigterm_lets_a_running_upload_finish(sqlite_url):
    body, content_type = encode_multipart_formdata(form())
    with Server(sqlite_url, "--no-auth") as server:
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30)
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        connection.request(
            "PUT", commit_path(1), body[:50], {"Content-Type": content_type, "Content-Length": len(body)}
        )

        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "Worker exiting" in server.log)
        connection.send(body[50:])

        assert connection.getresponse().status == 201
        connection.close()
        assert server.process.wait(30) == 0
