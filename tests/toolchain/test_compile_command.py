import pytest

from buildimpact.toolchain.command_line import split_command
from buildimpact.toolchain.compile_command import CompileCommand


def command_of(line):
    return CompileCommand.of(split_command(line, windows=False), "/b", "/s/a.c", "/b/a.o")


@pytest.mark.parametrize(
    "line",
    [
        "gcc -DA -c",
        "/usr/bin/ccache gcc -DA -c",
        "sccache distcc gcc -DA -c",
        "cmake -E __run_co_compile --launcher=ccache --tidy=clang-tidy --source=a.c -- gcc -DA -c",
        "ctest --launch --target-name a --output a.o -- ccache gcc -DA -c",
        "mkdir -p x && gcc -DA -c && mv a.Tpo a.Po",
        "gcc -MD -MT a.o -MF a.o.d -MP -DA -o a.o -c",
        "gcc -Wp,-MMD,.a.o.d -DA -MFa.d -save-temps=obj -ftime-trace -c",
        "gcc -DA --serialize-diagnostics a.dia -MJ a.json -Xclang -dependency-file -Xclang a.d -c",
    ],
)
def test_launchers_and_outputs_are_dropped(line):
    assert command_of(line).with_flags("-E") == ["gcc", "-DA", "-E", "/s/a.c"]


def test_variables_before_the_compiler_are_kept():
    command = command_of("cmake -E env CPATH=/x ccache gcc -c")
    assert (command.flags, command.environment) == (("gcc",), (("CPATH", "/x"),))


def test_another_programs_flag_is_not_taken_for_an_output():
    assert command_of("clang -Xlinker -S -Xclang -c -c").flags == ("clang", "-Xlinker", "-S", "-Xclang", "-c")


def test_msvc_keeps_its_runtime_library_and_gets_its_own_output_flag():
    command = command_of("cl.exe /nologo -MD /showIncludes /Fda.pdb /FS -c")
    assert command.compiling_to("t.obj") == ["cl.exe", "/nologo", "-MD", "-c", "-Fot.obj", "/s/a.c"]
