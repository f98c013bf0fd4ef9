"""Answers as responses."""

import msgspec
from flask import Response

from buildimpact.render.formats import Format

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "markdown": "text/markdown",
    "csv": "text/csv",
}


def json_answer(answer: msgspec.Struct, status: int = 200) -> Response:
    return Response(
        msgspec.json.format(msgspec.json.encode(answer)) + b"\n", status, mimetype=MEDIA_TYPES["json"]
    )


def rendered(text: str, form: Format, status: int = 200) -> Response:
    return Response(text.encode(errors="replace"), status, mimetype=MEDIA_TYPES[form])
