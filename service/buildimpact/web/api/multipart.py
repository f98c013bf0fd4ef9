"""A multipart body as bytes. Flask's own parser passes over damage, and replaces what is not UTF-8."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import IO

from flask import request
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge
from werkzeug.http import parse_options_header
from werkzeug.sansio import multipart

from buildimpact.errors import LimitError
from buildimpact.web.api.operations import CHUNK_BYTES, body_chunks
from buildimpact.web.context import current_settings
from buildimpact.web.problems import HttpError

_IN_MEMORY_BYTES = 4 << 20
# The decoder holds back a part's headers, and any text before the first part, until they end.
_HELD_BACK_BYTES = 1 << 20
# A field takes two events, or a few more where it spans chunks of the body.
_LEADING_EVENTS = 40
_HOW = "Send each input as a `file` part: curl -X PUT -F file=@maps.tar.gz."


@dataclass(slots=True)
class Part:
    name: str
    # None for a plain value.
    filename: str | None
    content: IO[bytes]
    size_bytes: int = 0
    # Of the parts inside this one, as curl makes of `-F file=@a.map,b.map`.
    boundary: str | None = None


@contextmanager
def read_parts(admit: Callable[[Mapping[str, str]], None] | None = None) -> Iterator[list[Part]]:
    """`admit` sees the plain fields that come before the first file, and may refuse the rest unread."""
    boundary = request.mimetype_params.get("boundary")
    if request.mimetype != "multipart/form-data" or not boundary:
        raise HttpError(415, "the body must be multipart/form-data, with a boundary", hint=_HOW)
    parts: list[Part] = []
    with ExitStack() as stack:
        events = _events(body_chunks("upload_bytes"), boundary)
        _add_parts(parts, _admitted(events, admit) if admit else events, None, stack)
        for outer in parts.copy():
            if outer.boundary:
                outer.content.seek(0)
                chunks = iter(partial(outer.content.read, CHUNK_BYTES), b"")
                _add_parts(parts, _events(chunks, outer.boundary), outer.name, stack)
        for part in parts:
            part.content.seek(0)
        yield [part for part in parts if not part.boundary]


def _admitted(
    events: Iterator[multipart.Event], admit: Callable[[Mapping[str, str]], None]
) -> Iterator[multipart.Event]:
    held: list[multipart.Event] = []
    fields: dict[str, bytes] = {}
    name = ""
    for event in islice(events, _LEADING_EVENTS):
        held.append(event)
        if isinstance(event, multipart.File):
            break
        if isinstance(event, multipart.Field):
            name = event.name or ""
        elif isinstance(event, multipart.Data):
            fields[name] = fields.get(name, b"") + event.data
    admit({name: value.decode(errors="replace") for name, value in fields.items()})
    return chain(held, events)


def _add_parts(
    parts: list[Part], events: Iterable[multipart.Event], within: str | None, stack: ExitStack
) -> None:
    """`within` names the field whose part holds these. Nothing nests deeper."""
    most = current_settings().limits.upload_parts
    for event in events:
        if isinstance(event, multipart.Data):
            parts[-1].size_bytes += parts[-1].content.write(event.data)
        elif isinstance(event, multipart.Field | multipart.File):
            if len(parts) == most:
                raise LimitError(
                    f"the upload has more than {most:,} parts",
                    hint="Pack the files into one archive, or raise limits.upload_parts in the settings.",
                )
            content = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
            part = Part(within or event.name or "", getattr(event, "filename", None), content)
            media_type, options = parse_options_header(event.headers.get("Content-Type"))
            if within is None and media_type.lower() == "multipart/mixed":
                part.boundary = options.get("boundary")
            parts.append(part)


def _events(chunks: Iterable[bytes], boundary: str) -> Iterator[multipart.Event]:
    decoder = multipart.MultipartDecoder(boundary.encode(), _HELD_BACK_BYTES)
    try:
        for chunk in chain(chunks, [None]):
            decoder.receive_data(chunk)
            while not isinstance(event := decoder.next_event(), multipart.NeedData | multipart.Epilogue):
                yield event
    except (ValueError, RequestEntityTooLarge, ClientDisconnected) as error:
        raise HttpError(400, "the multipart body is cut off or malformed", hint=_HOW) from error
