"""Ninja's dependency log, and the text that `ninja -t deps` makes of it.

The binary is `# ninjadeps\\n`, a version, then records of little-endian 32-bit words. Each starts with its
size in bytes, whose top bit is set for dependencies:

    path          the name, padded with NULs; then ~id, where ids count the paths from 0
    dependencies  the output's id; its mtime (two words, one in version 3); the inputs' ids

The last record of an output wins. Ninja itself keeps what precedes any damage.
"""

import re
from collections.abc import Sequence

from pyroaring import BitMap

from buildimpact.errors import InputError
from buildimpact.inputs.builds.build_folder import MANIFEST_NAME
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.records import Ids, Record
from buildimpact.inputs.named_files import ends_within_name, text_of
from buildimpact.model.paths import base_name
from buildimpact.sources.source import Member, Source

_SIGNATURE = "# ninjadeps\n"
_HEADER_WORDS = 4
_MTIME_WORDS = {3: 1, 4: 2}
_DEPENDENCIES = 1 << 31
_MAX_PAYLOAD = 1 << 19
_TEXT_HEADING = re.compile(r"^(\S.*): (?:#deps (\d{1,9}), deps mtime .*|deps not found *)$", re.MULTILINE)


def _read_binary(build: Build, names: Sequence[str]) -> None:
    import numpy as np

    member, records = build.folder.source[names[0]], build.records
    data = member.read()
    mtime_words = _mtime_words(member, data)
    words = np.frombuffer(data, "<u4", len(data) // 4).astype(np.uint32, copy=False)
    records.names, spans, end = _walk(data, words.data, mtime_words)
    inputs = [(start + 1 + mtime_words, stop) for start, stop in spans]
    if (wrong := _first_with_unknown_id(words, inputs, len(records.names))) is not None:
        spans, end = spans[:wrong], 0
    if end * 4 != len(data):
        build.warnings.add("records_damaged", member.label)
    view = words.data
    for output, (start, stop) in {view[span[0]]: span for span in spans}.items():
        built_at = view[start + 1] | view[start + 2] << 32 if mtime_words == 2 else 0
        ids = words[start + 1 + mtime_words : stop]
        records.entries.append(Record(records.names[output], ids, built_at=built_at))
    records.superseded = len(records.entries) < len(spans)


def _first_with_unknown_id(words: Ids, spans: list[tuple[int, int]], paths: int) -> int | None:
    import numpy as np

    filled = [position for position, (start, stop) in enumerate(spans) if start < stop]
    if not filled:
        return None
    *bounds, end = (bound for position in filled for bound in spans[position])
    wrong = np.flatnonzero(np.maximum.reduceat(words[:end], bounds)[::2] >= paths)
    return filled[wrong[0]] if len(wrong) else None


def _mtime_words(member: Member, data: bytes) -> int:
    hint = "Build again, or give the output of `ninja -t deps` instead."
    if len(data) < _HEADER_WORDS * 4 or not data.startswith(_SIGNATURE.encode()):
        raise InputError(f"{member.label}: not a Ninja dependency log, or cut off at its start", hint=hint)
    version = int.from_bytes(data[12:16], "little")
    if version not in _MTIME_WORDS:
        raise InputError(f"{member.label}: version {version} of Ninja's dependency log is unknown", hint=hint)
    return _MTIME_WORDS[version]


def _walk(data: bytes, words: memoryview, mtime_words: int) -> tuple[list[str], list[tuple[int, int]], int]:
    """The paths, the payloads of the dependency records, and the word at which sound records end."""
    names: list[str] = []
    spans = []
    at, total = _HEADER_WORDS, len(words)
    while at < total:
        prefix = words[at]
        size = prefix & ~_DEPENDENCIES
        stop = at + 1 + (size >> 2)
        if size & 3 or not 8 <= size < _MAX_PAYLOAD or stop > total:
            break
        if prefix & _DEPENDENCIES:
            if size < 4 + 4 * mtime_words or words[at + 1] >= len(names):
                break
            spans.append((at + 1, stop))
        elif words[stop - 1] == 0xFFFFFFFF - len(names):
            names.append(data[at * 4 + 4 : stop * 4 - 4].rstrip(b"\0").decode("utf-8", "replace"))
        else:
            break
        at = stop
    return names, spans, at


def _count_outputs(data: bytes) -> int:
    """As `_walk` goes, but checking and keeping nothing. An output that was built again counts once."""
    words = memoryview(data)[: len(data) & ~3].cast("I")
    outputs, at, last = BitMap(), _HEADER_WORDS, len(words) - 1
    while at < last and 8 <= (size := words[at] & ~_DEPENDENCIES) < _MAX_PAYLOAD:
        if words[at] & _DEPENDENCIES:
            outputs.add(words[at + 1])
        at += 1 + (size >> 2)
    return len(outputs)


def _read_text(build: Build, names: Sequence[str]) -> None:
    """STALE entries stay: their output is missing or newer, but the unit is still in the build."""
    for member in map(build.folder.source.__getitem__, names):
        text = text_of(member)
        headings = list(_TEXT_HEADING.finditer(text))
        if headings and text[headings[-1].end() :].strip():
            last = text[text.rfind("\n") + 1 :]
            # A line that is not indented is the start of another heading.
            if ends_within_name(text) or (last[:1].strip() and text.endswith("\n\n" + last)):
                build.warnings.add("records_damaged", member.label)
        for heading, following in zip(headings, [*headings[1:], None], strict=False):
            if heading[2] is None:
                build.records.entries.append(Record(heading[1], build.records.ids([]), origin=member.label))
                continue
            body = text[heading.end() : following.start() if following else None]
            inputs = list(filter(None, map(str.strip, body.split("\n"))))
            expected = int(heading[2])
            if len(inputs) < expected:
                build.warnings.add("records_damaged", f"{heading[1]} in {member.label}")
            build.records.entries.append(Record(heading[1], build.records.ids(inputs[:expected])))


def _home(source: Source, name: str, outer: str | None) -> str | None:
    """Ninja's `builddir` setting puts the log in a folder below the manifest."""
    moved = outer is not None and outer + MANIFEST_NAME in source and outer + ".ninja_deps" not in source
    return outer if moved else name.removesuffix(base_name(name))


BINARY = RecordFormat(
    "ninja",
    "Ninja's dependency log",
    _read_binary,
    lambda head: head.startswith(_SIGNATURE),
    endings=(".ninja_deps",),
    certain_endings=(".ninja_deps",),
    find_home=_home,
    count_records=_count_outputs,
)
TEXT = RecordFormat(
    "ninja_text",
    "the output of ninja -t deps",
    _read_text,
    lambda head: ": #deps " in head or ": deps not found" in head,
    count_records=lambda data: data.count(b": #deps "),
)
