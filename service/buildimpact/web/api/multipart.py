"""A multipart body as bytes. Flask's own parser passes over damage, and replaces what is not UTF-8."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO

from flask import request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
from werkzeug.sansio import multipart

from buildimpact.errors import LimitError
from buildimpact.web.api.operations import body_chunks
from buildimpact.web.context import current_settings
from buildimpact.web.problems import HttpError

_IN_MEMORY_BYTES = 4 << 20
# The decoder holds back a part's headers, and any text before the first part, until they end.
_HELD_BACK_BYTES = 1 << 20
_HOW = "Send each input as a `file` part: curl -X PUT -F file=@maps.tar.gz."


@dataclass(slots=True)
class Part:
    name: str
    # None for a plain value.
    filename: str | None
    content: IO[bytes]
    size_bytes: int = 0


@contextmanager
def read_parts() -> Iterator[list[Part]]:
    boundary = request.mimetype_params.get("boundary")
    if request.mimetype != "multipart/form-data" or not boundary:
        raise HttpError(415, "the body must be multipart/form-data, with a boundary", hint=_HOW)
    most = current_settings().limits.upload_parts
    parts: list[Part] = []
    with ExitStack() as stack:
        for event in _events(boundary.encode()):
            if isinstance(event, multipart.Data):
                parts[-1].size_bytes += parts[-1].content.write(event.data)
            elif isinstance(event, multipart.Field | multipart.File):
                if len(parts) == most:
                    raise LimitError(
                        f"the upload has more than {most:,} parts",
                        hint="Pack the files into one archive, or raise limits.upload_parts in the settings.",
                    )
                content = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))
                parts.append(Part(event.name or "", getattr(event, "filename", None), content))
        for part in parts:
            part.content.seek(0)
        yield parts


def _events(boundary: bytes) -> Iterator[multipart.Event]:
    decoder = multipart.MultipartDecoder(boundary, _HELD_BACK_BYTES)
    try:
        for chunk in chain(body_chunks("upload_bytes"), [None]):
            decoder.receive_data(chunk)
            while not isinstance(event := decoder.next_event(), multipart.NeedData | multipart.Epilogue):
                yield event
    except (ValueError, RequestEntityTooLarge, ClientDisconnected) as error:
        raise HttpError(400, "the multipart body is cut off or malformed", hint=_HOW) from error
