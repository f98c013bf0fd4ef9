import contextlib
import dataclasses
import random
import struct

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyroaring import FrozenBitMap

from buildimpact.errors import InputError, LimitError
from buildimpact.model.codec.difference import EMPTY, UNCHANGED, difference
from buildimpact.model.codec.framing import pack, unpack
from buildimpact.model.codec.patching import patched
from buildimpact.model.codec.whole_snapshot import (
    MAGIC,
    decode_snapshot,
    encode_snapshot,
    is_encoded_snapshot,
)
from buildimpact.model.records import IncludeLine, Unit
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice
from buildimpact.settings import Limits
from tests.support.graphs import recorded_snapshot, snapshot_of
from tests.support.snapshots import EVERY_FIELD, snapshots

INNER = unpack(encode_snapshot(EVERY_FIELD)[len(MAGIC) :])


def decode(data, **limits):
    return decode_snapshot(data, Limits(**limits), "upload.bin")


def test_the_sample_sets_every_field_so_that_a_new_field_cannot_be_left_out_of_the_format():
    fields = [field.name for field in dataclasses.fields(Snapshot) if field.compare]
    assert [name for name in fields if getattr(EVERY_FIELD, name) == getattr(EMPTY, name)] == []
    assert Unit.__struct_fields__ == ("key", "source", "forced")
    assert decode(encode_snapshot(EVERY_FIELD)) == EVERY_FIELD


@settings(max_examples=50)
@given(snapshots())
def test_a_snapshot_survives_encoding(snapshot):
    assert decode(encode_snapshot(snapshot)) == snapshot


@settings(max_examples=60)
@given(st.lists(snapshots(), min_size=2, max_size=4))
def test_a_chain_of_differences_gives_the_last_graph_with_its_keys_in_one_order(chain):
    steps = [difference(old, new) for old, new in zip([EMPTY, *chain], chain, strict=False)]

    graph = patched(EMPTY, steps)

    assert graph == dataclasses.replace(chain[-1], seconds={})
    assert difference(graph, chain[-1]) == UNCHANGED
    for mapping in (graph.includes, graph.recorded or {}, graph.size_bytes):
        assert list(mapping) == sorted(mapping)


def test_a_unit_inserted_in_the_middle_costs_only_its_own_files():
    chance = random.Random(1)
    reads = {f"s{n:03}.c": [f"h{k}.h" for k in chance.sample(range(400), 100)] for n in range(500)}
    grown = dict(sorted((reads | {"s250b.c": ["h1.h", "h2.h"]}).items()))
    old, new = recorded_snapshot(reads), recorded_snapshot(grown)

    step = difference(old, new)

    assert len(msgspec.msgpack.encode(step)) < 200
    assert patched(old, [step]) == new


def test_the_marker_tells_a_snapshot_from_other_files():
    assert is_encoded_snapshot(encode_snapshot(EMPTY)[:9])
    assert not any(map(is_encoded_snapshot, (b"", MAGIC, b"<map></map>", b"\x89PNG\r\n\x1a\n\0")))


def test_a_snapshot_cut_off_anywhere_or_followed_by_more_is_refused_by_name():
    data = encode_snapshot(EVERY_FIELD)
    for broken in (*(data[:length] for length in range(len(data))), data + b"\n"):
        with pytest.raises(InputError, match=r"upload\.bin: not a whole"):
            decode(broken)


def test_no_flipped_bit_changes_a_snapshot_silently():
    data = encode_snapshot(EVERY_FIELD)
    for place in range(len(data)):
        with contextlib.suppress(InputError):
            assert decode(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]) == EVERY_FIELD


@given(snapshots())
def test_format_1_keeps_every_count_and_holds_nothing_that_its_release_would_refuse(snapshot):
    data = encode_snapshot(snapshot, version=1)
    graph = msgspec.msgpack.decode(unpack(data[len(MAGIC) :]))[0]

    assert data[len(MAGIC)] == 1
    assert graph.keys().isdisjoint(["skipped", "undecided", "system_names", "steps", "targets", "tests"])
    assert decode(data).units_by_file == snapshot.units_by_file


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"newer release.*version 99.*Upgrade"):
        decode(MAGIC + bytes([99]) + encode_snapshot(EMPTY)[9:])


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(INNER) - 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_damage_under_a_good_checksum_gives_an_input_error_or_a_sound_snapshot(edits):
    inner = bytearray(INNER)
    for place, byte in edits:
        inner[place] = byte
    with contextlib.suppress(InputError):
        snapshot = decode(MAGIC + pack(bytes(inner)))
        assert all(unit < len(snapshot.units) for units in snapshot.units_by_file.values() for unit in units)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"seconds": {"a.o": float("nan")}}, "duration"),
        ({"seconds": {"a.o": float("inf")}}, "duration"),
        ({"seconds": {"a.o": -1.0}}, "duration"),
        ({"size_bytes": {"a.h": 1 << 60}}, "size"),
        ({"recorded": {"a.h": FrozenBitMap([99])}}, "unit that is not listed"),
        ({"units": (Unit("a.o", "a.c"),) * 3}, "same key"),
        (
            {"includes": {"a.c": ("a.h", "a.h")}, "lines": {}, "skipped": {}, "undecided": {}},
            "same include twice",
        ),
        ({"lines": {"src/a.c": ((1,),)}}, "line numbers"),
        ({"skipped": {IncludeLine("src/a.c", "include/é.h", 4): FrozenBitMap([2])}}, "belongs to no include"),
        ({"warnings": (Notice("code", "a\0b"),)}, "NUL"),
        ({"third_party": ("a\0b",)}, "NUL"),
    ],
)
def test_values_that_analysis_could_not_trust_are_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        decode(encode_snapshot(dataclasses.replace(EVERY_FIELD, **fields)))


def test_a_bitmap_whose_units_are_out_of_order_is_refused():
    snapshot = recorded_snapshot({f"{n}.c": ["a.h"] if n in (1, 3, 5) else [] for n in range(6)})
    inner = unpack(encode_snapshot(snapshot)[len(MAGIC) :])
    shuffled = inner.replace(struct.pack("<3H", 1, 3, 5), struct.pack("<3H", 900, 3, 5))

    with pytest.raises(InputError, match="bitmap"):
        decode(MAGIC + pack(shuffled))


@pytest.mark.parametrize("path", ["a\0b.h", "caf\udce9.h"])
def test_a_path_that_cannot_be_written_is_named(path):
    with pytest.raises(InputError) as refusal:
        encode_snapshot(snapshot_of({"a.c": ["ok.h", path]}))
    assert repr(path) in str(refusal.value)


def test_a_small_file_that_unpacks_hugely_is_refused():
    with pytest.raises(LimitError, match="unpacks to more than"):
        decode(MAGIC + pack(bytes(40 << 20), level=1))


@pytest.mark.parametrize("limit", ["units", "pairs", "path_length", "unpacked_bytes"])
def test_each_limit_is_enforced_and_named(limit):
    with pytest.raises(LimitError, match=f"limits.{limit}"):
        decode(encode_snapshot(EVERY_FIELD), **{limit: 2})
