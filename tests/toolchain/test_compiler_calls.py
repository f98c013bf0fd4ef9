import pytest

from buildimpact.toolchain.compiler_calls import compiler_calls, only_inspects, sources_in


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("cd sub && ccache arm-none-eabi-gcc-12 -c a.c && objcopy a.o a.bin", [("/b/sub", ["a.c"])]),
        ("cd sub && true\n@cc a.c b.c -include forced.c -o tool", [("/b", ["a.c", "b.c"])]),
        ("sh -c 'cd /x && A=1 clang++ -c a.cpp'", [("/x", ["a.cpp"])]),
        ("meson --internal exe --capture log -- cc -c a.c", [("/b", ["a.c"])]),
        ("cc -E a.c -o a.i && cc a.o -o a && echo cc a.c && protoc a.c", []),
    ],
)
def test_calls_that_compile_are_found_with_their_folders(command, found):
    assert [(call.directory, sources_in(call.words)) for call in compiler_calls(command, "/b")] == found


@pytest.mark.parametrize(
    ("command", "inspects"),
    [
        ("cc -M -c", True),
        ("cl.exe /nologo /P", True),
        ("cl.exe -MD /EHsc -c", False),
        ("cc -MMD -Xlinker -E", False),
        ("cmake -E env A=1 cc -c", False),
    ],
)
def test_commands_that_compile_nothing(command, inspects):
    assert only_inspects(command.split()) is inspects
