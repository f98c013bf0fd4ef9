"""Input far past the limit on units or members is refused by a count, before its entries are read."""

import io
import json
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.errors import LimitError
from buildimpact.inputs.dispatch import read_source
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.snapshot import Snapshot
from buildimpact.settings import Limits
from buildimpact.sources import archive
from buildimpact.sources.combined import open_uploads
from buildimpact.sources.member_counts import Counts, count_tar_members, count_zip_members
from buildimpact.sources.source import bytes_member
from tests.support.ninja_deps import write_ninja_deps

NAMES = ("a", "b", "c")
# Each holds three units, some of them recorded twice.
INPUTS = {
    "ninja": {".ninja_deps": write_ninja_deps(*[(f"{n}.o", [f"{n}.c"]) for n in NAMES * 2])},
    "ninja text": {
        "deps.txt": "".join(f"{n}.o: #deps 1, deps mtime 1 (VALID)\n    {n}.c\n\n" for n in NAMES)
    },
    "rules": {"deps.txt": "".join(f"{n}.o: {n}.c\n{n}.o: x.h\nx.h:\n" for n in NAMES)},
    "clang-scan-deps": {
        "scan.json": json.dumps(
            {"translation-units": [{"input-file": f"/p/{n}.c", "file-deps": [f"/p/{n}.c"]} for n in NAMES]}
        )
    },
    "depfiles": {f"{n}.o.d": f"{n}.o: {n}.c\n" for n in NAMES},
    "sources": {f"{n}.c": "" for n in NAMES},
    "database": {"a.c": "", "compile_commands.json": json.dumps([{"file": f"{n}.c"} for n in NAMES])},
}


def read(files, most):
    source = {
        name: bytes_member(name, data if isinstance(data, bytes) else data.encode())
        for name, data in files.items()
    }
    return read_source(source, ReadOptions(limits=Limits(units=most))).snapshot


@pytest.mark.parametrize("files", INPUTS.values(), ids=INPUTS)
def test_units_are_counted_before_they_are_read(files, monkeypatch):
    monkeypatch.setattr("buildimpact.settings._QUICKLY_READ_UNITS", 0)
    assert len(read(files, 3).units) == 3

    monkeypatch.setattr(Snapshot, "enforce", lambda *_: pytest.fail("the input was read"))
    with pytest.raises(LimitError, match=r"more than 2 units.*limits\.units"):
        read(files, 2)


def test_in_a_small_input_a_record_that_is_no_unit_does_not_count():
    log = write_ninja_deps(("a.o", ["a.c"]), ("table.inc", ["table.td"]))

    assert len(read({".ninja_deps": log}, 1).units) == 1


def tar_of(members, mode="w", form=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode, format=form) as tar:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zip_of(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, data in members:
            zipped.writestr(name, data)
    return packed.getvalue()


CONTENTS = (b"", b"x", bytes(512), bytes(600_001), tar_of([("a", b"")]), zip_of([("a", b"")]))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["a", "größe", "long/" * 40]), st.sampled_from(CONTENTS)), max_size=6),
    st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]),
)
def test_the_quick_counts_are_exact_with_long_names_and_nested_archives(drawn, form):
    members = [(f"{name}{number}", data) for number, (name, data) in enumerate(drawn)]

    assert count_zip_members(io.BytesIO(zip_of(members)), 100) == (len(members), 0)
    assert count_tar_members(io.BytesIO(tar_of(members, form=form)), Counts(100, 100), 1 << 30) == (
        len(members),
        0,
    )


@pytest.mark.parametrize("pack", [zip_of, tar_of, lambda members: tar_of(members, "w:gz")])
def test_members_are_counted_before_most_are_read(pack, monkeypatch):
    members = [(f"{number}.h", b"%d" % number) for number in range(100)]
    packed, names = pack(members), []
    monkeypatch.setattr(archive, "_SAMPLE_MEMBERS", 5)
    with open_uploads([("input", io.BytesIO(packed))], Limits(members=100)) as source:
        assert [(name, member.read()) for name, member in source.items()] == members

    monkeypatch.setattr(archive, "member_name", lambda name: names.append(name) or name)
    with (
        pytest.raises(LimitError, match="more than 99 members"),
        open_uploads([("input", io.BytesIO(packed))], Limits(members=99)),
    ):
        pass
    assert len(names) <= 10


@pytest.mark.parametrize("pack", [zip_of, tar_of, lambda members: tar_of(members, "w:gz")])
def test_an_archive_with_a_record_for_each_unit_is_refused_before_most_are_read(pack, monkeypatch):
    packed = pack([(f"{number}{ending}", b"") for number in range(1500) for ending in (".o", ".o.d")])
    monkeypatch.setattr("buildimpact.settings._QUICKLY_READ_UNITS", 0)
    monkeypatch.setattr(archive, "_SAMPLE_MEMBERS", 5)
    with open_uploads([("input", io.BytesIO(packed))], Limits(units=1500)) as source:
        assert len(source) == 3000

    names = []
    monkeypatch.setattr(archive, "member_name", lambda name: names.append(name) or name)
    with (
        pytest.raises(LimitError, match="more than 1,499 units"),
        open_uploads([("input", io.BytesIO(packed))], Limits(units=1499)),
    ):
        pass
    assert len(names) <= 10
