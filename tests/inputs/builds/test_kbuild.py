"""Kbuild's .cmd files, in the forms that Linux 6.1, 6.12 and 6.13 write."""

import pytest

from tests.support.tools import answer, write_files


def cmd(output, source, *headers, kernel="."):
    entries = "".join(f"  {name} \\\n    $(wildcard include/config/X) \\\n" for name in headers)
    return (
        f"savedcmd_{output} := gcc -Wp,-MMD,.x.d -include {kernel}/include/linux/kconfig.h "
        f"-c -o {output} {source} ; objtool {output}\n\nsource_{output} := {source}\n\n"
        f"deps_{output} := \\\n{entries}\n{output}: $(deps_{output})\n\n$(deps_{output}):\n"
    )


def module(folder, kernel):
    """`folder` goes before the module's own paths."""
    common = [f"{kernel}/include/linux/kconfig.h", f"{kernel}/include/linux/module.h"]
    common += ["include/generated/bounds.h"] if folder else []
    own = f"{folder}src/../lamp.h"
    files = {
        "src/.core.o.cmd": cmd(f"{folder}src/core.o", f"{folder}src/core.c", *common, own, kernel=kernel),
        ".lamp.mod.o.cmd": cmd(f"{folder}lamp.mod.o", f"{folder}lamp.mod.c", *common, kernel=kernel),
    }
    shared = cmd(f"{folder}.module-common.o", f"{kernel}/scripts/module-common.c", *common, kernel=kernel)
    return files | {"..module-common.o.cmd": shared, ".lamp.ko.cmd": "savedcmd_lamp.ko := ld -r lamp.o\n"}


def test_source_headers_and_forced_include_are_read_and_links_are_no_units(read):
    files = {
        "fs/.a.o.cmd": cmd("fs/a.o", "fs/a.c", "include/linux/kconfig.h"),
        ".all.o.cmd": "cmd_all.o := ld -r fs/a.o\n",
    }
    found = read(files)

    assert (found.keys, found.counts, found.codes) == (["fs/a.o"], {"include/linux/kconfig.h": 1}, [])
    assert found.snapshot.units[0].forced == ("include/linux/kconfig.h",)


def test_root_of_a_separate_build_is_the_kernel_tree(read):
    text = cmd("fs/a.o", "/home/me/linux/fs/a.c", "/home/me/linux/fs/a.h", kernel="/home/me/linux")

    assert read({"fs/.a.o.cmd": text}).counts == {"fs/a.h": 1}


@pytest.mark.parametrize("kernel", [".", "..", "/work/linux"])
def test_external_module_is_its_own_root(read, kernel):
    found = read(module("/work/lamp/", kernel))

    assert (found.root, found.counts) == ("/work/lamp", {"lamp.h": 1})
    assert found.keys == [".module-common.o", "lamp.mod.o", "src/core.o"]


def test_external_module_that_was_built_in_its_own_folder(tmp_path):
    sources = {"src/core.c": "", "lamp.mod.c": "", "lamp.h": ""}
    folder = write_files(tmp_path / "lamp", module("", tmp_path / "linux") | sources)
    report = answer("report", ".", "--basis", "compiler", cwd=folder)

    assert [(each["path"], each["units"]) for each in report["headers"]] == [("lamp.h", 1)]


@pytest.mark.parametrize("length", [0, 170])
def test_cut_off_file_makes_the_answer_incomplete(read, length):
    cut = cmd("b.o", "b.c", "x.h", "y.h")[:length]

    assert read({".a.o.cmd": cmd("a.o", "a.c"), ".b.o.cmd": cut}).codes == ["records_damaged"]
