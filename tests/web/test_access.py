import re

import pytest
from flask import Response, request

from buildimpact.web import access
from tests.support.uploads import API, commit_id, commit_path, form

# Whatever tells of the private project: its files, commits and subjects.
PRIVATE = re.compile(f"mesh|types\\.h|{commit_id(1)[:8]}|Draw on the GPU")
WRONG = "bi_" + "0" * 48


def routes(app, project):
    """Every method of every rule, dashboard included. A rule with an unknown argument fails the test."""
    values = {"project": project, "commit": commit_id(2), "path": "gpu.h", "job": "0" * 32}
    values |= {"filename": "docs.js", "name": "swagger_style.css", "branch": "main"}
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda match: values[match[1]], rule.rule)
        for method in sorted(rule.methods):
            yield method, path, "project" in rule.arguments


def seen(response, project):
    """A response without what differs between any two requests."""
    text = response.text.replace(response.headers["X-Request-ID"], "").replace(project, "NAME")
    headers = {name: value.replace(project, "NAME") for name, value in response.headers}
    volatile = ("X-Request-ID", "Set-Cookie", "Content-Length", "ETag", "Date")
    kept = {name: value for name, value in headers.items() if name not in volatile}
    return response.status_code, kept, re.sub(r"[0-9a-f]{80}", "", text)


@pytest.mark.parametrize("caller", ["nobody", "wrong", "revoked", "other write", "other admin"])
def test_no_route_shows_a_private_project_or_that_it_exists(engine, caller):
    revoked = engine.token("engine")
    engine.store.tokens.revoke(revoked)
    token = {"nobody": None, "wrong": WRONG, "revoked": revoked}.get(caller, "")
    if token == "":
        token = engine.token("other", caller.split()[1])
    before = engine.store.projects(), engine.store.revision("engine", "default")

    for (method, path, named), (_, absent, _) in zip(
        routes(engine.app, "engine"), routes(engine.app, "absent"), strict=True
    ):
        response = engine.request(method, path, token)

        assert response.status_code < 500, (method, path)
        if named:
            assert response.status_code in (302, 303, 401, 403, 404), (method, path)
            assert seen(response, "engine") == seen(engine.request(method, absent, token), "absent"), path
        if not path.startswith(("/api/docs", "/api/openapi")):
            assert not PRIVATE.search(response.text), (method, path)
            assert named or "engine" not in response.text, (method, path)
    assert (engine.store.projects(), engine.store.revision("engine", "default")) == before


def test_every_route_declares_a_rule(service):
    for method, path, _ in routes(service.app, "engine"):
        with service.app.test_request_context(path, method=method):
            assert access.current_rule(), path


def test_a_route_that_declares_no_rule_is_closed_even_to_an_admin(service):
    service.app.add_url_rule("/api/forgotten", "forgotten", lambda: "private")

    assert service.get("/api/forgotten").status_code == 403


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [("read", (200, 403, 403, 403)), ("write", (200, 201, 204, 403)), ("admin", (200, 201, 204, 200))],
)
def test_each_scope_allows_what_the_lower_ones_do_and_one_thing_more(engine, scope, statuses):
    token = engine.token("engine", scope)

    assert (
        engine.get(commit_path(1, "report"), token).status_code,
        engine.put(commit_path(3), form(), token=token).status_code,
        engine.request("DELETE", commit_path(1), token).status_code,
        engine.request("PATCH", f"{API}/engine", token, json={"public": True}).status_code,
    ) == statuses


def test_a_write_token_creates_only_its_own_project(service):
    token = service.token("engine", "write")

    assert service.put(commit_path(1, project="other"), form(), token=token).status_code == 403
    assert service.put(commit_path(1), form(), token=token).status_code == 201


def test_anyone_reads_a_public_project_and_nobody_writes_it_unasked(engine):
    engine.with_history("private").publish()

    assert engine.get(commit_path(1, "report"), None).status_code == 200
    assert [each["name"] for each in engine.get(API, None).json["projects"]] == ["engine"]
    assert engine.put(commit_path(3), form(), token=None).headers["WWW-Authenticate"] == "Bearer"
    assert engine.get(commit_path(1, "report"), WRONG).status_code == 401


def test_a_cached_report_is_closed_the_moment_its_token_is_revoked(engine):
    token = engine.token("engine", "read")
    etag = engine.get(commit_path(1, "report"), token).headers["ETag"]

    engine.store.tokens.revoke(token)

    assert engine.get(commit_path(1, "report"), token, headers={"If-None-Match": etag}).status_code == 401


def test_a_job_is_found_only_under_its_own_project(engine):
    job = engine.store.jobs.create("engine", "cuts", {})

    assert engine.get(f"{API}/engine/jobs/{job.id}").status_code == 202
    assert engine.get(f"{API}/other/jobs/{job.id}", engine.token("other", "write")).status_code == 404


def with_sign_in(service):
    """The session functions under routes of the test's own."""

    @access.allow("anyone")
    def session(secret):
        if secret == "form":
            return access.csrf_token()
        access.check_csrf(request.form)
        if secret == "out":
            access.sign_out()
        return Response(status=204 if secret == "out" or access.sign_in(secret) else 401)

    service.app.add_url_rule("/api/session/<secret>", view_func=session, methods=["GET", "POST"])
    return service


def sign_in(service, secret, **options):
    csrf = service.get("/api/session/form", None, **options).text
    return service.request("POST", f"/api/session/{secret}", None, data={"csrf_token": csrf}, **options)


def test_a_session_reads_but_never_writes_and_ends_with_its_token(service):
    token = with_sign_in(service).with_history().token("engine", "admin")
    sign_in(service, token)

    assert service.get(commit_path(1, "report?format=csv"), None).status_code == 200
    assert service.request("DELETE", commit_path(1), None).status_code == 403
    assert service.request("PATCH", f"{API}/engine", None, json={"public": True}).status_code == 403
    service.store.tokens.revoke(token)
    assert service.get(commit_path(1, "report"), None).status_code == 401


def test_signing_out_ends_the_session(service):
    sign_in(with_sign_in(service).with_history(), service.admin)
    sign_in(service, "out")

    assert service.get(commit_path(1, "report"), None).status_code == 401


def test_a_session_holds_in_every_process_and_a_forged_one_in_none(start):
    one, other = with_sign_in(start()).with_history(), start()
    token, secret = one.store.tokens.create("engine", "read")
    sign_in(one, secret)
    cookie = one.client.get_cookie("buildimpact_session").value

    assert secret not in cookie
    for value, status in ((cookie, 200), (token.id, 401), (cookie[:-4] + "AAAA", 401)):
        other.client.set_cookie("buildimpact_session", value)
        assert other.get(commit_path(1, "report"), None).status_code == status


@pytest.mark.parametrize(
    ("address", "settings", "secure"),
    [
        ("https://localhost", {}, True),
        ("http://impact.example.com", {}, True),
        ("http://impact.example.com", {"insecure_cookies": True}, False),
        ("http://localhost", {}, False),
    ],
)
def test_the_cookie_is_secure_except_on_loopback_or_by_choice(start, address, settings, secure):
    service = with_sign_in(start(**settings))

    cookie = sign_in(service, service.admin, base_url=address).headers["Set-Cookie"]

    assert ("HttpOnly" in cookie, "SameSite=Lax" in cookie, "Secure" in cookie) == (True, True, secure)


def test_a_form_needs_the_csrf_token_of_this_browser_and_site(start):
    service, stranger = with_sign_in(start()), with_sign_in(start())
    own, foreign = (each.get("/api/session/form", None).text for each in (service, stranger))

    def post(csrf, **headers):
        path = f"/api/session/{service.admin}"
        return service.request("POST", path, None, headers, data={"csrf_token": csrf}).status_code

    assert (post(""), post("é"), post(foreign), post(own, **{"Sec-Fetch-Site": "same-site"})) == (403,) * 4
    assert post(own) == 204


def test_a_user_header_counts_only_from_a_trusted_proxy_and_only_for_reading(start):
    service = start(trusted_proxies=["192.0.2.0/24"], proxy_user_header="X-User").with_history()

    def status(method, rest, peer):
        options = {"headers": {"X-User": "someone"}, "environ_base": {"REMOTE_ADDR": peer}}
        return service.request(method, commit_path(1, rest), None, **options).status_code

    assert status("GET", "report", "192.0.2.7") == 200
    assert status("GET", "report", "198.51.100.7") == 401
    assert status("DELETE", "snapshot", "192.0.2.7") == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("[::1]", 200),
        ("rebound.example.com:8000", 403),
        ("127.0.0.1.example.com", 403),
    ],
)
def test_without_auth_only_a_loopback_host_is_answered(start, host, status):
    assert start(no_auth=True).get(API, None, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("method", "path", "held", "needed"),
    [("DELETE", commit_path(1), "read", "write"), ("DELETE", f"{API}/engine", "write", "admin")],
)
def test_a_token_without_the_scope_is_told_which_it_has_and_needs(engine, method, path, held, needed):
    problem = engine.request(method, path, engine.token("engine", held)).json

    assert f"has only the {held} scope" in problem["detail"]
    assert f"--project engine --scope {needed}" in problem["hint"]
    assert f"--scope {needed}" in engine.request(method, path, None).json["hint"]
