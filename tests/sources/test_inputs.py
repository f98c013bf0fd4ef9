import io
import tarfile
import zipfile

import pytest

from buildimpact.errors import InputError, LimitError
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_paths, open_uploads
from tests.support.tools import write_files

FILES = {"src/größe.c": b"one" * 400, "a b.h": b"two"}


def tar_of(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def contents(*parts, limits=None):
    with open_uploads([(name, io.BytesIO(data)) for name, data in parts], limits or Limits()) as source:
        return {name: member.read() for name, member in source.items()}


@pytest.mark.parametrize(
    "data", [zip_of(FILES), *(tar_of(FILES, mode) for mode in ("w", "w:gz", "w:bz2", "w:xz"))]
)
def test_an_archive_is_known_by_its_content(data):
    assert contents(("blob", data)) == FILES


def test_archives_from_windows_and_macos_read_like_clean_ones():
    files = {
        "./src\\gro\u0308ße.c": FILES["src/größe.c"],
        "a b.h": b"two",
        "__MACOSX/._a b.h": b"x",
        "._a b.h": b"x",
    }

    assert contents(("a.zip", zip_of(files))) == FILES


def test_a_folder_reads_like_its_archive(tmp_path):
    write_files(tmp_path, FILES | {".git/config": ""})

    with open_paths([tmp_path], Limits()) as source:
        assert {name: member.read() for name, member in source.items()} == FILES


def test_an_empty_folder_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path.name}: holds no"), open_paths([tmp_path], Limits()):
        pass


def test_an_empty_archive_is_called_empty():
    with pytest.raises(InputError, match="it is empty"):
        contents(("maps.zip", b""))


def test_parts_keep_the_folders_in_their_names():
    assert contents(("./src/a.c", b"1"), ("include\\a.h", b"2")) == {"src/a.c": b"1", "include/a.h": b"2"}


def test_two_files_of_one_name_are_both_kept():
    assert sorted(contents(("x.d", b"1"), ("x.d", b"2")).values()) == [b"1", b"2"]


def test_a_link_in_an_archive_is_not_followed_to_the_disk(tmp_path):
    secret = write_files(tmp_path, {"secret.h": "secret"}) / "secret.h"
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, kind in (("soft.h", tarfile.SYMTYPE), ("hard.h", tarfile.LNKTYPE)):
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, str(secret)
            archive.addfile(entry)

    assert contents(("a.tar", buffer.getvalue())) == {}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"text",
        tar_of(FILES)[:700],
        tar_of(FILES)[:2048],
        tar_of(FILES, "w:gz")[:-40],
        zip_of(FILES)[:-30],
    ],
    ids=["empty", "text", "in a member", "between members", "gzip", "zip"],
)
def test_a_cut_off_archive_is_refused_by_name(data):
    with pytest.raises(InputError, match=r"maps\.tar: not a readable"):
        contents(("maps.tar", data))


def test_a_flipped_bit_in_a_compressed_tar_is_refused():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as archive:
        entry = tarfile.TarInfo("a.h")
        entry.size = 7
        archive.addfile(entry, io.BytesIO(b"content"))

    with pytest.raises(InputError, match="not a readable"):
        contents(("a.tgz", buffer.getvalue().replace(b"content", b"kontent")))


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize("limit", [{"members": 1}, {"unpacked_bytes": 1000}, {"path_length": 6}])
def test_an_archive_past_a_limit_names_the_setting(pack, limit):
    with pytest.raises(LimitError, match=f"limits.{next(iter(limit))}"):
        contents(("a", pack(FILES)), limits=Limits(**limit))


def test_a_huge_name_is_refused_before_it_is_read():
    with pytest.raises(LimitError, match="name or header"):
        contents(("a.tgz", tar_of({"a" * 2_000_000: b""}, "w:gz")))


def test_a_hard_link_in_a_tar_is_a_file_of_its_own(tmp_path):
    write_files(tmp_path, {"a.c": "one"})
    (tmp_path / "b.c").hardlink_to(tmp_path / "a.c")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(tmp_path, ".")

    assert contents(("p.tar", buffer.getvalue())) == {"a.c": b"one", "b.c": b"one"}


def test_a_prefix_header_in_an_archive_keeps_its_text():
    files = {"Prefix.pch": b'#include "a.h"'}

    assert contents(("p.zip", zip_of(files))) == files
