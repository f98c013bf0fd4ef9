"""How long Bazel's actions took. Its profile and its execution log both cover only what one command ran."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs.builds.bazel.output_tree import OutputTree, is_for_tools
from buildimpact.inputs.named_files import text_of
from buildimpact.sources.source import Member

# Bazel's messages leave out the folder of outputs, and that of another repository.
_TOP = re.compile(r"(?:bazel-out/[^/]+/bin/)?(?:external/[^/]+/)?")


class _Event(msgspec.Struct):
    cat: str = ""
    name: str = ""
    # In microseconds.
    dur: float = 0
    out: str | None = None


class _Profile(msgspec.Struct, rename="camel"):
    trace_events: list[_Event]


class _Metrics(msgspec.Struct, rename="camel"):
    execution_wall_time: str = ""


class _Spawn(msgspec.Struct, rename="camel"):
    listed_outputs: list[str] = []
    cache_hit: bool = False
    metrics: _Metrics = msgspec.field(default_factory=_Metrics)


def starts_like_profile(head: str) -> bool:
    return head.lstrip().startswith("{") and '"otherData"' in head and '"output_base"' in head


def starts_like_execution_log(head: str) -> bool:
    return re.match(r'\s*\{\s*"commandArgs"', head) is not None


def logged_seconds(member: Member) -> dict[str, float]:
    """By output, from --execution_log_json_file: JSON objects one after another."""
    try:
        spawns = msgspec.json.Decoder(_Spawn).decode_lines(text_of(member))
    except (msgspec.DecodeError, RecursionError) as error:
        raise _unreadable(member, error) from error
    return {
        output: float(took[1])
        for spawn in spawns
        if not spawn.cache_hit
        and (took := re.fullmatch(r"(\d+(?:\.\d+)?)s", spawn.metrics.execution_wall_time))
        for output in spawn.listed_outputs
    }


def profiled_seconds(member: Member | None, tree: OutputTree, sources: Mapping[str, str]) -> dict[str, float]:
    """By output, from --profile, else from the profile that Bazel keeps of its last command.

    `sources` gives the source of each object.
    """
    try:
        events = _events(text_of(member)) if member else _latest_events(tree)
    except (msgspec.DecodeError, RecursionError) as error:
        assert member
        raise _unreadable(member, error) from error
    seconds: dict[str, float] = {}
    by_message, outputs = defaultdict(list), defaultdict(list)
    for event in events:
        by_message[event.name].append(event.dur / 1e6)
    for output in tree.files.keys() | sources.keys():
        message = f"Compiling {_short(sources[output])}" if output in sources else f"Linking {_short(output)}"
        outputs[message + " [for tool]" * is_for_tools(output.split("/")[1])].append(output)
    for message, named in outputs.items():
        # A source that is compiled twice has one message for both. Their sum is known if both ran.
        if len(times := by_message.get(message, ())) == len(named):
            seconds |= dict.fromkeys(named, fmean(times))
    return seconds | {event.out: event.dur / 1e6 for event in events if event.out}


def _short(path: str) -> str:
    return _TOP.sub("", path, count=1)


def _events(text: str | bytes) -> list[_Event]:
    events = msgspec.json.decode(text, type=_Profile).trace_events
    return [event for event in events if event.cat == "action processing"]


def _latest_events(tree: OutputTree) -> list[_Event]:
    if not (tree.execution_root and tree.is_latest):
        return []
    try:
        return _events(
            gzip.decompress((Path(tree.execution_root).parents[1] / "command.profile.gz").read_bytes())
        )
    except (OSError, EOFError, zlib.error, msgspec.DecodeError):
        # Profiling is off, or a command is still writing the file.
        return []


def _unreadable(member: Member, error: Exception) -> InputError:
    return InputError(
        f"{member.label}: not readable as Bazel's profile or execution log ({error})",
        hint="It may be cut off. Let the build finish, or leave this file out.",
    )
