import os

import pytest

from buildimpact.errors import InputError
from buildimpact.inputs import builds
from tests.support.git import Checkout
from tests.support.tools import write_files


@pytest.mark.parametrize(
    ("files", "by_name", "by_content"),
    [
        ({"b/.ninja_deps": ""}, True, True),
        ({"a.d": "a.o: a.c\n"}, True, True),
        ({"CMakeCache.txt": "", "CMakeFiles/3/CompilerId.c": ""}, True, True),
        ({"b/CMakeCache.txt": "", "a.c": ""}, False, True),
        ({"saved.txt": "a.o: #deps 1, deps mtime 1 (VALID)\n    a.c\n"}, False, True),
        ({"a.d": "module a;\nimport std.stdio : writeln;\n", "probe.d": "provider x {\n};\n"}, False, False),
        ({"a.cpp.json": '{"traceEvents": []}'}, False, False),
        ({"rules.txt": "a.o: a.c\n\tcc -c a.c\n"}, False, False),
        ({"compile_commands.json": "[]", ".ninja_log": "# ninja log v5\n"}, False, False),
    ],
)
def test_only_dependency_records_are_recognised(source_of, files, by_name, by_content):
    assert builds.recognises(source_of(files), by_content=False) == by_name
    assert builds.recognises(source_of(files), by_content=True) == by_content


def test_root_is_the_folder_above_src_not_the_one_above_the_build(read):
    found = read({"a.d": "/home/ci/out/a.o: /home/ci/app/src/a.c /home/ci/app/include/x.h /opt/b/y.h\n"})

    assert (found.root, found.counts, found.snapshot.root_guessed) == (
        "/home/ci/app",
        {"include/x.h": 1},
        True,
    )


def test_wrong_root_is_refused(read):
    with pytest.raises(InputError, match="--root"):
        read({"a.d": "a.o: /p/a.c /p/x.h\n"}, root="/q", build_dir="/q/build")


def test_root_is_the_top_of_the_checkout_only_on_this_machine(read, tmp_path):
    Checkout.create(tmp_path / "top").commit({"engine/a.c": "", "engine/x.h": ""})
    files = {"a.d": f"a.o: {tmp_path}/top/engine/a.c {tmp_path}/top/engine/x.h\n"}

    assert read(files, local=True).counts == {"engine/x.h": 1}
    assert read(files).counts == {"x.h": 1}


def test_links_are_resolved_before_dots_are_folded(read, tmp_path):
    write_files(tmp_path, {"a.c": "", "b.c": "", "real/deep/x.h": "", "real/y.h": ""})
    (tmp_path / "link").symlink_to("real/deep")
    files = {"a.d": "a.o: a.c link/x.h link/../y.h\n", "b.d": "b.o: b.c real/deep/x.h\n"}
    places = {"root": str(tmp_path), "build_dir": str(tmp_path)}

    assert read(files, local=True, **places).counts == {"real/deep/x.h": 2, "real/y.h": 1}


def test_windows_letter_case_is_restored_from_git(read, tmp_path):
    Checkout.create(tmp_path).commit({"Include/Net.h": ""})

    assert read({"a.d": "a.obj: c:/p/a.c c:/p/include/net.h\n"}, root="C:/P", local=True).counts == {
        "Include/Net.h": 1
    }


def test_upload_never_reaches_the_disk(read, tmp_path, monkeypatch):
    write_files(tmp_path, {"a.c": "", "b/flags.rsp": "-DX", "b/gen.h": "secret"})
    database = [{"directory": f"{tmp_path}/b", "file": "../a.c", "command": "cc @flags.rsp -o a.o -c ../a.c"}]
    files = {"a.d": "a.o: ../a.c gen.h\n", "compile_commands.json": database}
    assert read(files, local=True).snapshot.command_hashes
    asked = []
    for name in ("stat", "lstat"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *, real=real, **more: asked.append(path) or real(path, **more)
        )

    snapshot = read(files).snapshot

    assert (asked, snapshot.command_hashes, snapshot.generated) == ([], {}, {"b/gen.h": ""})


def test_file_spelled_both_ways_places_the_build_folder(read):
    files = {"a.d": "a.o: ../src/a.c ../inc/x.h\n", "b.d": "b.o: /ci/p/src/b.c /ci/p/inc/x.h\n"}

    assert read(files).counts == {"inc/x.h": 2}


def test_relative_header_from_an_unknown_folder_is_warned_of(read):
    assert read({"a.d": "a.o: /ci/p/src/a.c ../inc/x.h\n"}).codes == ["build_dir_unknown"]


@pytest.mark.parametrize("up", ["", "../"])
def test_each_subfolder_climbs_to_the_root_from_its_own_depth(read, up):
    files = {
        ".deps/a.Po": f"a.o: {up}a.c {up}inc/x.h\n",
        "lib/.deps/b.Po": f"b.o: ../{up}lib/b.c ../{up}inc/x.h\n",
    }

    assert read(files).counts == {"inc/x.h": 2}


def test_file_in_a_cmake_targets_folder_places_the_build_folder(read):
    target = "lib/CMakeFiles/t.dir"
    depfile = f"{target}/a.c.o: /w/p/lib/a.c /w/out/{target}/y.h /w/out/gen.h\n"

    found = read({f"{target}/a.c.o.d": depfile}, root="/w/p")

    assert found.counts == {f"<build>/{target}/y.h": 1, "<build>/gen.h": 1}
