"""The OpenAPI document, generated from the routes, and a page for it that needs no network."""

import inspect
import re
from collections.abc import Iterator
from http import HTTPStatus
from importlib.metadata import distribution, version
from typing import Any, get_args, get_type_hints

import msgspec
from flask import Blueprint, Flask, Response, current_app, redirect, send_file, url_for
from flask.typing import ResponseReturnValue

from buildimpact.model.history.names import COMMIT_PATTERN, NAME_PATTERN
from buildimpact.render.formats import Format
from buildimpact.web import problems
from buildimpact.web.access import allow
from buildimpact.web.api.answers import MEDIA_TYPES, json_answer
from buildimpact.web.api.operations import Operation
from buildimpact.web.api.queries import PREFIX_PATTERN

routes = Blueprint("docs", __name__, static_folder="static", static_url_path="/api/docs/static")

Json = dict[str, Any]

_ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
_PATTERNS = {"project": NAME_PATTERN, "commit": PREFIX_PATTERN, "job": "[0-9a-f]{32}"}
_FAILURES = {
    400: "The body is cut off or malformed.",
    401: "No token, or one that is unknown or revoked.",
    403: "The token lacks the scope.",
    404: "No such project, commit, header or job; or a project that the token may not see.",
    409: "The upload would replace another basis, or a whole build by a part.",
    413: "Past a limit.",
    415: "The body is of another media type.",
    422: "A parameter, field or file cannot be used as given.",
    429: "Too many requests. See Retry-After.",
    503: "The database is busy or absent, or the disk is full. See Retry-After.",
}
_PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`respond-async` allows a 202, if the service has workers.",
    "schema": {"type": "string", "examples": ["respond-async"]},
}
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


@routes.get("/api/openapi.json")
@allow("anyone")
def document() -> Response:
    root = url_for(".document").removesuffix("/api/openapi.json")
    return json_answer(describe(current_app) | {"servers": [{"url": root or "/"}]})


@routes.get("/api/docs")
@allow("anyone")
def page() -> Response:
    response = routes.send_static_file("docs.html")
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@routes.get("/api/docs/")
@allow("anyone")
def page_with_slash() -> ResponseReturnValue:
    """The page names its files relative to its own address."""
    return redirect(url_for(".page"))


@routes.get("/api/docs/<any('swagger_bundle.js', 'swagger_style.css'):name>")
@allow("anyone")
def viewer_file(name: str) -> Response:
    # Importing offapi would load three viewers into memory.
    return send_file(str(distribution("offapi").locate_file(f"offapi/{name}")))


def describe(app: Flask) -> Json:
    schemas = _Schemas()
    paths: dict[str, Json] = {}
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        if (declared := getattr(view, "operation", None)) is None:
            continue
        [method] = set(rule.methods or ()) - {"HEAD"}
        summary, _, description = (inspect.getdoc(view) or "").partition("\n\n")
        tag, _, name = rule.endpoint.partition(".")
        scope = f"Needs the `{declared.rule}` scope." if declared.rule in ("read", "write", "admin") else ""
        paths.setdefault(_ARGUMENT.sub(r"{\1}", rule.rule), {})[method.lower()] = {
            "operationId": name,
            "tags": [tag],
            "summary": summary,
            "description": f"{description} {scope}".strip(),
            "security": [{"token": []}] + ([] if declared.rule in ("write", "admin") else [{}]),
            "parameters": list(_parameters(rule.rule, declared, schemas)),
            **_request_body(declared, schemas),
            "responses": _responses(method, declared, schemas),
        }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "buildimpact",
            "version": version("buildimpact"),
            "description": "What a change to a C or C++ project rebuilds. Unknown is null, never 0.",
        },
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Schemas:
    def __init__(self) -> None:
        self.components: Json = {}

    def of(self, model: Any) -> Json:
        """A tuple of models stands for any one of them."""
        schemas, components = msgspec.json.schema_components(
            model if isinstance(model, tuple) else [model], ref_template="#/components/schemas/{name}"
        )
        self.components |= components
        return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}


def _parameters(path: str, declared: Operation, schemas: _Schemas) -> Iterator[Json]:
    patterns = _PATTERNS | ({"commit": COMMIT_PATTERN} if declared.rule == "write" else {})
    for name in _ARGUMENT.findall(path):
        shape = {"pattern": f"^{patterns[name]}$"} if name in patterns else {"minLength": 1}
        yield {"name": name, "in": "path", "required": True, "schema": {"type": "string", **shape}}
    for field in msgspec.structs.fields(declared.query) if declared.query else ():
        # A query has no null: a parameter that may be None is left out instead.
        schema = schemas.of(get_args(field.type)[0] if field.default is None else field.type)
        description = schema.pop("description", "")
        default = {} if field.default is None else {"default": field.default}
        yield {"name": field.name, "in": "query", "description": description, "schema": schema | default}
    if 202 in declared.answers and "<job>" not in path:
        yield _PREFER


def _request_body(declared: Operation, schemas: _Schemas) -> Json:
    if declared.form:
        content: Json = {"multipart/form-data": {"schema": declared.form}}
    elif declared.body:
        # The page would make up an example that sets every field, and so would make a project public.
        optional = all(field.default is msgspec.UNSET for field in msgspec.structs.fields(declared.body))
        content = {
            "application/json": {"schema": schemas.of(declared.body), **({"example": {}} if optional else {})}
        }
    else:
        return {}
    return {"requestBody": {"required": True, "content": content}}


def _responses(method: str, declared: Operation, schemas: _Schemas) -> Json:
    # A job answers in whatever format its request named.
    formats: tuple[Format, ...] = tuple(MEDIA_TYPES) if 202 in declared.answers else ("json",)
    if declared.query and "format" in declared.query.__struct_fields__:
        formats = get_args(get_type_hints(declared.query)["format"])
    responses: Json = {}
    for status, model in declared.answers.items():
        responses[str(status)] = {"description": HTTPStatus(status).phrase}
        if model is not None:
            responses[str(status)]["content"] = {
                MEDIA_TYPES[form]: {"schema": schemas.of(model if form == "json" else str)}
                for form in formats
                if form == "json" or status != 202
            }
    if method == "GET":
        responses["304"] = {"description": "The ETag in If-None-Match still holds."}
    problem = {problems.MEDIA_TYPE: {"schema": schemas.of(problems.Problem)}}
    for status in _failures(declared):
        responses[str(status)] = {"description": _FAILURES[status], "content": problem}
    return responses


def _failures(declared: Operation) -> list[int]:
    if declared.rule in ("probe", "anyone"):
        return [503] if declared.rule == "probe" else [401, 429, 503]
    statuses = {401, 404, 422, 429, 503}
    statuses |= {403} if declared.rule != "read" else set()
    statuses |= {400, 413, 415} if declared.body or declared.form else set()
    statuses |= {409, 413} if 201 in declared.answers else set()
    return sorted(statuses)
