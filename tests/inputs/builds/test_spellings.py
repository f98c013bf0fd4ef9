"""Records as Windows, macOS and other compilers spell them give the same counts as plain ones."""

import json
import re

import pytest

from buildimpact.inputs.compile_database import read_compilations
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.unit_list import limit_units
from buildimpact.model.records import units_of
from buildimpact.model.snapshot import Snapshot
from buildimpact.sources.source import bytes_member
from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import answer, write_files

ONE, TWO = "one.o: one.c shape.h\r\n", "two.o: two.c shape.h\r\n"


def listed(command, directory="/p/build"):
    database = json.dumps([{"directory": directory, "file": "../a.c", "command": f"{command} -c ../a.c"}])
    return read_compilations(bytes_member("db.json", database.encode()), {}, ReadOptions(root="/p"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["one.d", "ONE.D", "One.Dep"])
def test_depfile_is_read_in_any_letter_case_and_unicode_form(read, name, encoding):
    found = read({name: ONE.encode(encoding), "two.d": TWO})

    assert (found.counts, found.codes) == ({"shape.h": 2}, [])


def test_saved_ninja_text_may_be_utf16(read):
    text = "a.o: #deps 2, deps mtime 1 (VALID)\r\n    /p/a.c\r\n    /p/x.h\r\n"

    assert read({"deps.txt": text.encode("utf-16")}, root="/p").counts == {"x.h": 1}


def test_backslashes_show_that_letter_case_does_not_count(read):
    spellings = {"a": r"..\Drivers\Board.h", "b": r"..\Drivers\board.h", "c": r"..\drivers\BOARD.H"}
    files = {f"{unit}.d": f"{unit}.o: ..\\{unit}.c\n{unit}.o: {name}\n" for unit, name in spellings.items()}

    assert read(files).counts == {"Drivers/Board.h": 3}


@pytest.mark.parametrize(
    ("tracked", "untracked", "counts"),
    [
        (["Mark.h"], [], {"Mark.h": 2}),
        (["Mark.h", "mark.h"], [], {"Mark.h": 1, "mark.h": 1}),
        (["Mark.h"], ["mark.h"], {"Mark.h": 1, "mark.h": 1}),
    ],
)
def test_checkout_tells_whether_two_spellings_are_one_file(tmp_path, tracked, untracked, counts):
    Checkout.create(tmp_path).commit(dict.fromkeys(["a.c", "b.c", *tracked], ""))
    records = {"a.d": "a.o: a.c Mark.h\n", "b.d": "b.o: b.c mark.h\n"}
    write_files(tmp_path, records | dict.fromkeys(untracked, ""))
    report = answer("report", ".", "--basis", "compiler", cwd=tmp_path)

    assert {each["path"]: each["units"] for each in report["headers"]} == counts


@pytest.mark.parametrize(
    "command",
    [
        "gcc -include f.h",
        "gcc -includef.h",
        "gcc --include f.h",
        "gcc --include=f.h",
        "gcc -imacros f.h",
        "gcc --imacros=f.h",
        "gcc --imacros f.h",
        "gcc -Wp,-include,f.h",
        "gcc -Wp,-DX,-imacros,f.h",
        "gcc -Wp,-include -Wp,f.h",
        "gcc -Xpreprocessor -include -Xpreprocessor f.h",
        "clang -Xclang -include -Xclang f.h",
    ],
)
def test_forced_include_is_the_one_that_the_compiler_reads(tmp_path, command):
    write_files(tmp_path, {"a.c": "", "f.h": ""})
    rule = run(*command.split(), "-MM", "a.c", cwd=tmp_path).stdout

    assert listed(command)[0].forced == tuple(re.findall(r"\w+\.h", rule)) == ("f.h",)


@pytest.mark.parametrize(
    "command",
    [
        "clang -Xarch_arm64 -include -Xarch_arm64 f.h",
        "cl /FIf.h",
        "cl -FI f.h",
        "clang-cl /clang:-include /clang:f.h",
        "nvcc --pre-include f.h",
        "nvcc -Xcompiler=-include,f.h",
        "iccarm --preinclude f.h",
        "cl2000 --include_path=inc --preinclude=f.h",
        "gcc --include-directory-after=inc --include-barrier -include f.h",
    ],
)
def test_forced_includes_of_other_compilers(command):
    assert listed(command)[0].forced == ("f.h",)


@pytest.mark.parametrize("flags", ["-include /p/b/f.h", "-include ../b/f.h", "-I../none -I../b -include f.h"])
def test_forced_include_is_looked_for_as_the_compiler_does(flags):
    includes = {"a.c": (), "a/f.h": (), "b/f.h": ()}
    documented = Snapshot("doxygen", units_of(["a.c"]), includes=includes)

    assert limit_units(documented, listed(f"cc {flags}"), ReadOptions(root="/p")).headers == ["b/f.h"]


@pytest.mark.parametrize("content", [b"\0" * 40, b"\x1f\x8b\x08 packed", "cc: out of memory".encode("cp037")])
def test_unreadable_depfile_makes_the_answer_incomplete(read, content):
    found = read({"one.d": content, "two.d": TWO})

    assert (found.codes, found.snapshot.complete) == (["records_damaged"], False)


def test_other_files_that_end_as_depfiles_do_are_passed_over(read):
    others = {"probes.d": "provider p {\n};\n", "table.h.d": "table.h: table.txt\n", "de.po": 'msgid "a"\n'}

    assert read({"two.d": TWO, **others}).codes == []


def test_short_object_folders_of_cmake(read):
    """As CMake 4.2 and later write them. The target in .o/0000000b was removed."""
    files = {
        "CMakeCache.txt": "\nCMAKE_HOME_DIRECTORY:INTERNAL=/p\nCMAKE_CACHEFILE_DIR:INTERNAL=/p/b\n",
        "CMakeFiles/Makefile2": "all: sub/.o/0000000a/all\nsub/.o/0000000a/all:\nq: sub/.o/0000000a/rule\n",
        "sub/.o/0000000a/1a.o.d": "sub/.o/0000000a/1a.o: /p/sub/q.c ../../x.h\n",
        ".o/0000000b/2b.o.d": ".o/0000000b/2b.o: /p/old.c /p/x.h\n",
    }
    makefile = {"sub/.o/0000000a/build.make": "sub/.o/0000000a/1a.o: /p/sub/q.c\n"}

    assert read(files).counts == read(files | makefile).counts == {"x.h": 1}
    assert read(files | makefile).snapshot.targets == {"sub/.o/0000000a/1a.o": "q"}
