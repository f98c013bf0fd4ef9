import json
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import implied_layout, read_compilations
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.source import bytes_member
from buildimpact.toolchain.command_line import split_command

WORDS = st.lists(st.text("ab \t\"'\\$=/", min_size=1))


def read(content, files=None):
    text = content if isinstance(content, str) else json.dumps(content)
    source = {name: bytes_member(name, each.encode()) for name, each in (files or {}).items()}
    return read_compilations(bytes_member("units", text.encode()), source, ReadOptions())


def entry(command, file="../src/a.c", directory="/p/build", **more):
    return {
        "directory": directory,
        "file": file,
        "command" if isinstance(command, str) else "arguments": command,
        **more,
    }


@given(WORDS)
def test_posix_quoting_is_undone(words):
    assert split_command(shlex.join(words), windows=False) == words


@given(WORDS)
def test_windows_quoting_is_undone(words):
    assert split_command(subprocess.list2cmdline(words), windows=True) == words


def test_search_folders_keep_the_compilers_order():
    command = "cc -isystem /s -I../inc -iquote q -I '/with space' -I/s"
    command += " -Xclang -include -Xclang f.h -o t/a.o -c ../src/a.c"
    [each] = read([entry(command)])

    assert (each.source, each.output) == ("/p/src/a.c", "/p/build/t/a.o")
    assert (each.quote_dirs, each.include_dirs) == (("/p/build/q",), ("/p/inc", "/with space", "/s"))
    assert each.forced == ("f.h",)


def test_msvc_values_may_be_joined_or_separate():
    command = (
        r'"C:\Program Files\cl.exe" /IC:\p\a /I "C:\p\b c" -imsvc C:\s /FI f.h /Foobj\a.obj /c -- C:\p\a.c'
    )
    [each] = read([entry(command, "C:\\p\\a.c", "C:\\p\\build")])

    assert (each.include_dirs, each.forced) == (("C:/p/a", "C:/p/b c", "C:/s"), ("f.h",))
    assert each.output == "C:/p/build/obj/a.obj"


def test_quoted_output_flag_is_not_the_output():
    assert read([entry('cc "-DHELP=use -o file" -o a.o -c ../src/a.c')])[0].output == "/p/build/a.o"


def test_response_files_are_read_from_the_source_and_may_name_themselves():
    [each] = read([entry(["cc", "@t/i.rsp", "-c", "../src/a.c"])], {"t/i.rsp": '-I"/a b" @t/i.rsp'})

    assert each.include_dirs == ("/a b",)


@pytest.mark.parametrize("flag", ["--options-file i.rsp", "-optf i.rsp", "--via=i.rsp"])
def test_response_files_of_other_compilers(flag):
    [each] = read([entry(f"nvcc {flag} -c ../src/a.cu", "../src/a.cu")], {"i.rsp": "-I/inc -include f.h"})

    assert (each.include_dirs, each.forced) == (("/inc",), ("f.h",))


@pytest.mark.parametrize(
    "tool", ["clang-tidy-14 ../src/a.c --", "clang-scan-deps -format=p1689 -- cc ../src/a.c"]
)
def test_tool_that_is_given_a_compilers_flags_is_no_unit(tool):
    listed = read([entry(f"{tool} -DCHECKING -c"), entry("cc -c ../src/a.c -o a.o")])

    assert [each.output for each in listed] == ["/p/build/a.o"]


def test_hash_is_unknown_without_the_response_file():
    assert read([entry("cc @gone.rsp -c ../src/a.c")])[0].command_hash is None


def test_hash_follows_flags_and_not_folders_or_depfile_options():
    def hashed(root, flags):
        return read([entry(f"cc -I{root}/inc {flags} -o a.o -c ../src/a.c", directory=f"{root}/build")])[
            0
        ].command_hash

    assert hashed("/p", "-O2") == hashed("/ci/q", "-O2 -MD -MT a.o -MF a.o.d") != hashed("/p", "-O3")


def test_steps_that_compile_nothing_are_dropped():
    steps = [
        entry("cc -o a.o -c ../src/a.c"),
        entry("cc -o b.o -c ../src/a.c"),
        entry("cc a.o -o app", "a.o"),
        entry("", output="phony"),
        entry("scan ../src/a.c -o a.o.ddi"),
        entry("cp ../src/a.c copy.c", output="copy.c"),
    ]

    assert [each.output for each in read(steps)] == ["/p/build/a.o", "/p/build/b.o"]


def test_layout_makes_paths_relative():
    listed = read([entry("cc -I../include -o a.o -c ../src/a.c")])
    layout = implied_layout(listed, ReadOptions())

    assert (layout.relative(listed[0].source), layout.key(listed[0].output)) == ("src/a.c", "a.o")


def test_list_reads_the_same_however_it_was_saved():
    saved = '\ufeffSources built\r\n\r\n# twice\r\n./src/a.c \r\n"src\\a.c"\r\nmy file.cpp'

    assert [each.source for each in read(saved)] == ["src/a.c", "src/a.c", "my file.cpp"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "lists no"),
        ("[]", "lists no"),
        ('[{"file": "a.c"', "not a compilation database"),
        ('{"file": "a.c"}', "not a compilation database"),
        ("a.c\nREADME\n", "units:2"),
        ("a.c b.c\n", "more than a path"),
    ],
)
def test_unusable_list_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_json_with_text_around_it_is_not_taken_for_a_list_of_sources():
    member = bytes_member("compile_commands.json", b"// saved\n[]")

    with pytest.raises(InputError, match="not a compilation database"):
        read_compilations(member, {}, ReadOptions())


@pytest.mark.parametrize("program", ["a", "a.exe", "a.out"])
def test_a_step_that_compiles_and_links_is_a_compilation(program):
    assert [each.source for each in read([entry(f"cc ../src/a.c -o {program}")])] == ["/p/src/a.c"]
