"""clang's -ftime-trace: beside `a.cpp.o` lies `a.cpp.json`, with events in microseconds.

`ExecuteCompiler` spans the compilation. A `Source` event spans one reading of the header in `args.detail`,
with all that this includes. Up to clang 18 it is one event with a duration; later, a `b` and an `e` event.
Events under half a millisecond are left out, so their time counts towards the includer.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
from pyroaring import FrozenBitMap

from buildimpact.inputs.layout import Layout
from buildimpact.inputs.options import ReadResult
from buildimpact.model.paths import base_name, joined
from buildimpact.model.snapshot import Snapshot
from buildimpact.toolchain.command_line import Flags

# A trace is often a megabyte, and this many units, evenly spaced, read every header that matters.
_MOST_TRACES = 300


class _Arguments(msgspec.Struct, gc=False):
    detail: str = ""


class _Event(msgspec.Struct, gc=False):
    name: str = ""
    ph: str = ""
    ts: float = 0
    dur: float = 0
    args: _Arguments | None = None


class _Trace(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]


class Traces(NamedTuple):
    # Those whose traces were read, by position and by key.
    units: FrozenBitMap
    unit_seconds: dict[str, float]
    # Summed over those units, without what the header includes.
    header_seconds: dict[str, float]


def read_traces(snapshot: Snapshot, result: ReadResult) -> Traces | None:
    """None unless some unit's command asks for a trace, and that is on this disk."""
    if not (folder := result.build_dir):
        return None
    located = (
        (n, _trace_file(unit.key, result.flags.get(unit.key), folder))
        for n, unit in enumerate(snapshot.units)
    )
    files = [(position, file) for position, file in located if file]
    layout = Layout(result.root, folder)
    unit_seconds, header_seconds = {}, defaultdict[str, float](float)
    for position, file in files[:: len(files) // (_MOST_TRACES + 1) + 1]:
        events = _events(file)
        if (total := sum(each.dur for each in events if each.name == "ExecuteCompiler")) > 0:
            unit_seconds[snapshot.units[position].key] = total / 1e6
            for name, microseconds in own_times(_spans(events)):
                header_seconds[layout.relative(joined(folder, name))] += microseconds / 1e6
    units = FrozenBitMap(map(snapshot.positions.__getitem__, unit_seconds))
    return Traces(units, unit_seconds, header_seconds) if units else None


def _trace_file(output: str, flags: Flags | None, folder: str) -> str | None:
    """The command decides, since a trace outlives the flag. clang 16 and later take a file or a folder."""
    words = flags.words if flags else ()
    given = [word for word in words if word.removeprefix("/clang:").partition("=")[0] == "-ftime-trace"]
    if not given:
        return None
    beside = output.rpartition(".")[0] + ".json"
    place = joined(folder, given[-1].partition("=")[2] or beside)
    return joined(place, base_name(beside)) if os.path.isdir(place) else place


def _events(file: str) -> list[_Event]:
    """A trace that is missing or cut off, as after a cache hit or a failure, has no events."""
    try:
        with open(file, "rb") as opened:
            return msgspec.json.decode(opened.read(), type=_Trace).trace_events
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return []


def _spans(events: Iterable[_Event]) -> Iterator[tuple[float, float, str]]:
    """Each reading of a header: its start, its end, and the header."""
    begun = []
    for event in (each for each in events if each.name == "Source"):
        if event.ph == "b":
            begun.append(event)
        elif (first := begun.pop() if event.ph == "e" and begun else event).args:
            yield first.ts, event.ts + event.dur, first.args.detail


def own_times(spans: Iterable[tuple[float, float, str]]) -> list[tuple[str, float]]:
    """Each span's name, and its length less that of the spans directly inside it."""
    ordered = sorted(spans, key=lambda span: (span[0], -span[1]))
    lengths = [end - start for start, end, _ in ordered]
    around: list[int] = []
    for index, (start, end, _) in enumerate(ordered):
        while around and ordered[around[-1]][1] <= start:
            around.pop()
        if around:
            lengths[around[-1]] -= end - start
        around.append(index)
    return [(name, max(length, 0)) for (*_, name), length in zip(ordered, lengths, strict=True)]
