import json
import re

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from buildimpact.web.api.openapi import describe
from tests.support.tools import PROJECT_ROOT
from tests.support.uploads import SOURCES, archive, commit_id

CHECKS = (
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
)
PROJECT = "/api/v1/projects/{project}"
# Random names find nothing, so half of the cases are given these.
KNOWN = {"project": "engine", "commit": commit_id(2), "path": "include/types.h", "branch": "main"}


def test_the_document_is_valid_and_lists_every_route_of_the_api(service):
    document = service.get("/api/openapi.json", None).json
    schemathesis.openapi.from_dict(document).validate()

    rules = [rule for rule in service.app.url_map.iter_rules() if rule.rule.startswith("/api/v1")]
    assert {
        (method.lower(), re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
        for rule in rules
        for method in rule.methods - {"HEAD"}
    } == {
        (method, path)
        for path, each in document["paths"].items()
        for method in each
        if path.startswith("/api/v1")
    }


def manual_table(heading):
    """The cells of each row of the first table under a heading of docs/api.md."""
    section = (PROJECT_ROOT / "docs/api.md").read_text().split(f"\n## {heading}\n")[1]
    _names, _rule, *rows = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()
    return [[cell.strip() for cell in row.strip("|").split(" | ")] for row in rows]


def names_in_manual(heading):
    return {name for first, *_ in manual_table(heading) for name in re.findall(r"`(\w+)`", first)}


def routes_in_manual():
    """Each route's scope, by its method and its path below the project."""
    rows = manual_table("Routes")
    return {re.match(r"`([A-Z]+) ?([^`]*)`", route).groups(): scope for route, scope, _ in rows}


@pytest.fixture
def project_operations(service):
    """The operations below a project, by method and by the rest of their path."""
    return {
        (method.upper(), path.removeprefix(PROJECT)): operation
        for path, methods in describe(service.app)["paths"].items()
        if path.startswith(PROJECT)
        for method, operation in methods.items()
    }


def test_the_manual_lists_exactly_the_routes_of_a_project(project_operations):
    assert sorted(routes_in_manual()) == sorted(project_operations)


def test_the_manual_mentions_each_route_outside_a_project(service):
    manual = (PROJECT_ROOT / "docs/api.md").read_text()
    others = {path for path in describe(service.app)["paths"] if not path.startswith(PROJECT)}

    assert others - set(re.findall(r"`(?:[A-Z]+ )?(/[^` ]*)`", manual)) == set()


def test_the_manual_lists_exactly_the_query_parameters(project_operations):
    parameters = (each for operation in project_operations.values() for each in operation["parameters"])

    assert names_in_manual("Parameters") == {each["name"] for each in parameters if each["in"] == "query"}


def test_the_manual_lists_exactly_the_fields_of_an_upload(project_operations):
    upload = project_operations["PUT", "/commits/{commit}/snapshot"]
    form = upload["requestBody"]["content"]["multipart/form-data"]

    assert names_in_manual("Uploads") == set(form["schema"]["properties"])


def test_each_route_needs_the_scope_that_the_manual_gives_it(engine):
    scopes = ["read", "write", "admin"]
    tokens = {scope: engine.token("engine", scope) for scope in scopes}

    for (method, rest), scope in routes_in_manual().items():
        path = (PROJECT + rest).format(**KNOWN, job="0")
        allowed = [each for each in scopes if engine.request(method, path, tokens[each]).status_code != 403]
        assert allowed == scopes[scopes.index(scope) :], (method, rest)


def test_the_docs_page_loads_only_what_the_service_itself_serves(service):
    page = service.get("/api/docs", None)

    links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page.text)

    assert [service.get(f"/api/{link}", None).status_code for link in links] == [200] * 4
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
def test_generated_requests_get_only_the_answers_that_the_document_describes(engine, mode):
    document = engine.get("/api/openapi.json").text
    if mode.is_negative:
        # schemathesis raises an error of its own when it mutates an array of binary strings.
        document = document.replace('"format": "binary"', '"title": "binary"')
    schema = schemathesis.openapi.from_dict(json.loads(document))
    schema.app = engine.app
    # Deleting comes last, so that the others find the commit.
    operations = sorted(
        (each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete"
    )
    answered = set()
    for operation in operations:
        if not operation.path_parameters and mode.is_negative:
            continue

        @hypothesis.settings(max_examples=10, phases=[hypothesis.Phase.generate])
        @hypothesis.given(operation.as_strategy(generation_mode=mode), hypothesis.strategies.booleans())
        def check(case, invented):
            if not invented:
                case.path_parameters = {
                    name: KNOWN.get(name, value) for name, value in case.path_parameters.items()
                }
                if "/branches/" in case.path and isinstance(case.body, dict):
                    case.body = case.body | {"head": commit_id(2)}
                elif case.method == "PUT" and isinstance(case.body, dict):
                    case.path_parameters["commit"] = commit_id(3)
                    case.body = case.body | {"file": [archive(SOURCES)]}
            response = case.call(
                headers={"Authorization": f"Bearer {engine.admin}", "Accept-Encoding": "identity"}
            )
            case.validate_response(response, checks=CHECKS)
            if response.status_code < 300:
                answered.add(case.operation.label)

        check()

    # All but a job, which needs a broker, two questions that need real paths, and two that need a real build.
    assert mode.is_negative or len(answered) >= len(operations) - 5, answered
