"""One declaration for each route, from which both its validation and its OpenAPI entry come."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.routing import BaseConverter

from buildimpact.errors import InputError, LimitError
from buildimpact.model.history.names import checked_name
from buildimpact.web.access import Rule, allow
from buildimpact.web.context import current_settings
from buildimpact.web.problems import HttpError

PROJECT = "/api/v1/projects/<project>"
COMMIT = f"{PROJECT}/commits/<commit>"

View = Callable[..., Response]

CHUNK_BYTES = 256 << 10


class PathConverter(BaseConverter):
    """Any file's path. Flask's own `path` takes none that starts with a slash or holds a line end."""

    regex = r"[\s\S]+"
    part_isolating = False


@dataclass(frozen=True)
class Operation:
    rule: Rule
    # What each successful status holds. None: no body.
    answers: Mapping[int, Any]
    query: type[msgspec.Struct] | None
    body: type[msgspec.Struct] | None
    # The schema of a multipart body, which the view reads itself.
    form: Mapping[str, Any] | None


def operation(
    routes: Blueprint,
    method: str,
    path: str,
    rule: Rule,
    answers: Mapping[int, Any],
    *,
    form: Mapping[str, Any] | None = None,
) -> Callable[[View], View]:
    """Route to a view. Its `query` and `body` arguments are filled, and checked, as they are annotated."""

    def declare(view: View) -> View:
        hints = get_type_hints(view)
        declared = Operation(rule, answers, hints.get("query"), hints.get("body"), form)

        @functools.wraps(view)
        def validated(**arguments: Any) -> Response:
            if "project" in arguments:
                checked_name(arguments["project"], "project")
            if declared.query:
                arguments["query"] = _read_query(declared.query)
            if declared.body:
                arguments["body"] = _read_json(declared.body)
            return view(**arguments)

        validated.operation = declared  # type: ignore[attr-defined]
        routes.add_url_rule(path, view_func=allow(rule)(validated), methods=[method])
        return view

    return declare


def _read_query(model: type[msgspec.Struct]) -> msgspec.Struct:
    """An empty value counts as absent, as from a form or an unset variable."""
    given = {}
    for name, values in request.args.lists():
        if len(set(values)) > 1:
            raise InputError(f"the query gives {name} more than once", hint="Give it one value.")
        if value := values[0].strip():
            given[name] = value.lower() if name == "format" else value
    try:
        return msgspec.convert(given, model, strict=False)
    except msgspec.ValidationError as error:
        raise _invalid("the query", error, model) from error


def _read_json(model: type[msgspec.Struct]) -> msgspec.Struct:
    if not request.is_json:
        raise HttpError(
            415,
            "the body must be JSON",
            hint="Send `Content-Type: application/json`; with curl, use --json in place of -d.",
        )
    try:
        return msgspec.json.decode(b"".join(body_chunks("list_bytes")).decode("utf-8-sig"), type=model)
    except msgspec.ValidationError as error:
        raise _invalid("the body", error, model) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HttpError(400, f"the body is not JSON: {error}", hint="Send one object, in UTF-8.") from error


def _invalid(where: str, error: msgspec.ValidationError, model: type[msgspec.Struct]) -> InputError:
    """A pattern tells a reader little, so the hint is the field's own description or choices."""
    cause, _, place = str(error).rpartition(" - at `$.")
    fields = msgspec.json.schema_components([model])[1][model.__name__]["properties"]
    if not cause:
        return InputError(f"{where}: {error}", hint=f"It takes {', '.join(fields)}.")
    place = place.rstrip("`")
    field = fields.get(place.partition("[")[0], {})
    field = next((each for each in field.get("anyOf", ()) if "description" in each), field)
    hint = f"Use {', '.join(field['enum'])}." if "enum" in field else field.get("description")
    if cause.startswith("Expected `str` matching regex"):
        cause = "not a valid value"
    return InputError(f"{where}: {place}: {cause}", hint=hint or "/api/docs has its values.")


def body_chunks(setting: str) -> Iterator[bytes]:
    """The body, up to the limit of that name. One that declares a greater length is refused unread."""
    limit = getattr(current_settings().limits, setting)
    # Werkzeug refuses a body of undeclared length as soon as it reaches the maximum, so that gets one more.
    request.max_content_length = limit + (request.content_length is None)
    try:
        while chunk := request.stream.read(CHUNK_BYTES):
            yield chunk
    except RequestEntityTooLarge as error:
        raise LimitError(
            f"the request has more than {limit:,} bytes",
            hint=f"Send less, or raise limits.{setting} in the settings.",
        ) from error
