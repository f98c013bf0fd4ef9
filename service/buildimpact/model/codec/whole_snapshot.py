"""A whole snapshot as compact bytes, for upload. docs/storage.md gives the layout."""

import dataclasses
import hashlib

import msgspec

from buildimpact.errors import InputError, LimitError, past_limit
from buildimpact.model.codec.columns import (
    COLUMNS,
    UNIT_SET_COLUMNS,
    pack_names,
    unpack_names,
    unpack_numbers,
)
from buildimpact.model.codec.difference import EMPTY, Difference, difference
from buildimpact.model.codec.framing import (
    FORMAT_VERSION,
    DamagedError,
    NewerFormatError,
    TooLargeError,
    pack,
    unpack,
)
from buildimpact.model.codec.patching import patched
from buildimpact.model.codec.timings import pack_seconds, unpack_seconds
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import without_system_files
from buildimpact.settings import Limits

# As in PNG, the first byte is no text, and the line end shows a transfer that rewrote line ends.
MAGIC = b"\x89BISNAP\n"

# A real snapshot unpacks to some six times its size.
_MAX_RATIO = 100
_ALWAYS_ALLOWED_BYTES = 32 << 20
# Far above anything real, and low enough that a sum over every pair fits 64 bits.
_MAX_FILE_BYTES = 1 << 34
_MAX_SECONDS = 1e9
# On average. A few files, such as lists of X macros, name one file on hundreds of lines.
_MAX_LINES_PER_INCLUDE = 4


class _Whole(msgspec.Struct, frozen=True, array_like=True):
    graph: Difference
    timed_keys: bytes
    # MessagePack again, so that its length can be checked before it is decoded.
    seconds: bytes


def is_encoded_snapshot(data: bytes) -> bool:
    """Whether `data`, or its first nine bytes, starts as a snapshot of any format version does."""
    return data.startswith(MAGIC) and len(data) > len(MAGIC)


def encode_snapshot(snapshot: Snapshot, version: int = FORMAT_VERSION) -> bytes:
    """An earlier `version` is for a service that is yet to be upgraded. It keeps every count."""
    if version == 1:
        snapshot = _in_format_1(snapshot)
    keys = sorted(snapshot.seconds)
    whole = _Whole(difference(EMPTY, snapshot), pack_names(keys), pack_seconds(keys, snapshot.seconds))
    return MAGIC + pack(msgspec.msgpack.encode(whole), level=9, version=version)


def content_id(snapshot: Snapshot) -> str:
    """Stands in for a commit's id where there is no git. The same files and includes get the same id."""
    graph = difference(EMPTY, dataclasses.replace(snapshot, warnings=()))
    return hashlib.blake2b(msgspec.msgpack.encode(graph), digest_size=20).hexdigest()


def _in_format_1(snapshot: Snapshot) -> Snapshot:
    if not snapshot.system_ranked:
        snapshot = without_system_files(snapshot)
    return dataclasses.replace(
        snapshot,
        lines={path: tuple(each[:1] for each in lines) for path, lines in snapshot.lines.items()},
        seconds={key: seconds for key, seconds in snapshot.seconds.items() if key not in snapshot.steps},
        skipped={},
        undecided={},
        inactive={},
        scan_method="",
        parse_density={},
        header_share=None,
        system_names={},
        system_cost="unrecorded",
        system_ranked=True,
        units_listed=False,
        steps={},
        targets={},
        tests={},
        doubts={},
        probes={},
    )


def decode_snapshot(data: bytes, limits: Limits, name: str) -> Snapshot:
    """Decode untrusted bytes, which messages call `name`. Raises only InputError and LimitError."""
    allowed = min(limits.unpacked_bytes, max(_ALWAYS_ALLOWED_BYTES, _MAX_RATIO * len(data)))
    try:
        if not is_encoded_snapshot(data):
            raise DamagedError("it does not start as one")
        whole = msgspec.msgpack.decode(unpack(data[len(MAGIC) :], allowed), type=_Whole)
        _check_counts(whole, limits, name)
        seconds = unpack_seconds(unpack_names(whole.timed_keys), whole.seconds)
        snapshot = dataclasses.replace(patched(EMPTY, [whole.graph]), seconds=seconds)
        _check_values(snapshot)
    except TooLargeError as error:
        raise LimitError(
            f"{name}: the snapshot unpacks to more than {allowed:,} bytes",
            hint=f"The limit is limits.unpacked_bytes in the settings, and {_MAX_RATIO} times its own size.",
        ) from error
    except NewerFormatError as error:
        raise InputError(
            f"{name}: a newer release of buildimpact wrote this snapshot: {error}",
            hint="Upgrade the service, or push with the release that it runs.",
        ) from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{name}: not a whole buildimpact snapshot: {error}", hint="Make it again, and send it unchanged."
        ) from error
    snapshot.enforce(limits)
    return snapshot


def _check_counts(whole: _Whole, limits: Limits, name: str) -> None:
    """Refuse what is too large while it is still packed."""
    graph, subject = whole.graph, f"{name}: the snapshot"
    # A unit brings a key and a command's hash; a generated file, a hash of its content.
    most_names = 2 * (limits.members + limits.units)
    keyed = [getattr(graph, name) for name in (*COLUMNS, "recorded", "partial_paths")]
    names = graph.names.count(0)
    steps = len(graph.steps.keys) // 4 if graph.steps else 0
    lists = [graph.includes, graph.inactive, graph.lines, graph.steps, graph.tests, graph.probes]
    lists += [graph.skipped, graph.undecided]
    for count, limit, what, setting in (
        (len(graph.units.keys) // 4 if graph.units else 0, limits.units, "units", "units"),
        (whole.timed_keys.count(0) - steps, limits.units, "timings", "units"),
        (names, most_names, "names", "members"),
        (
            max((len(each.values) // 4 for each in lists if each), default=0),
            limits.pairs,
            "includes",
            "pairs",
        ),
    ):
        if count > limit:
            raise past_limit(subject, limit, what, setting)
    longest = max(map(len, unpack_names(graph.names + whole.timed_keys)), default=0)
    if longest > limits.path_length:
        raise past_limit(subject, limits.path_length, "characters in a path", "path_length")
    if any(len(each.keys) > 4 * names for each in keyed if each):
        raise DamagedError("it has more entries than names")
    unit_sets = [getattr(graph, name) for name in UNIT_SET_COLUMNS]
    if len(graph.bitmap_sizes) > sum(len(each.values) for each in unit_sets if each):
        raise DamagedError("it has more sets of units than it uses")
    if graph.units and len(graph.units.runs) > 2 * len(graph.units.keys):
        raise DamagedError("it has more runs of units than units")
    line_bytes = len(graph.lines.values) if graph.lines else 0
    if line_bytes > _MAX_LINES_PER_INCLUDE * len(graph.includes.values if graph.includes else b"") + (
        1 << 20
    ):
        raise DamagedError("it has far more line numbers than includes")
    if any(len(each.values) > line_bytes for each in (graph.skipped, graph.undecided) if each):
        raise DamagedError("it has more conditions than line numbers")
    if graph.includes and max(unpack_numbers(graph.includes.counts), default=0) > names:
        raise DamagedError("a file has more includes than there are files")


def _check_values(snapshot: Snapshot) -> None:
    """The invariants that analysis relies on."""
    if len(snapshot.positions) != len(snapshot.units):
        raise DamagedError("two units have the same key")
    for path, targets in snapshot.includes.items():
        if len(set(targets)) != len(targets):
            raise DamagedError(f"{path} has the same include twice")
    for path, lines in snapshot.lines.items():
        if lines and len(lines) != len(snapshot.includes.get(path, ())):
            raise DamagedError(f"the line numbers of {path} do not match its includes")
    for includer, target, line in (*snapshot.skipped, *snapshot.undecided):
        if snapshot.recorded is None or line not in snapshot.lines_of(includer, target):
            raise DamagedError(f"a condition in {includer} belongs to no include")
    if max([0, *snapshot.size_bytes.values(), *snapshot.parse_density.values()]) > _MAX_FILE_BYTES:
        raise DamagedError("a file's size is impossibly large")
    if not all(0 <= seconds <= _MAX_SECONDS for seconds in snapshot.seconds.values()):
        raise DamagedError("a duration is negative, impossibly long or not a number")
    texts = [*snapshot.third_party, *(warning.code + warning.message for warning in snapshot.warnings)]
    if any("\0" in text for text in texts):
        raise DamagedError("its text holds a NUL")
