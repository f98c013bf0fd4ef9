import threading
import time
from concurrent.futures import CancelledError

import pytest

from buildimpact.inputs.local_commands import compile_commands
from buildimpact.settings import Limits
from buildimpact.toolchain.running import NOT_STARTED, Runner
from tests.support.builds import GENERATORS, CMakeBuild, run
from tests.support.tools import write_files

PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
        project(p C)
        add_subdirectory(sub)
        add_library(extra EXCLUDE_FROM_ALL extra.c)""",
    "sub/CMakeLists.txt": """add_library(a "a b.c")
        target_compile_definitions(a PRIVATE "WORD=\\"x y\\"")""",
    "meson.build": """project('p', 'c')
static_library('a', 'sub/a b.c', c_args: '-DWORD="x y"')""",
    "sub/a b.c": "char word[] = WORD;\n",
    "extra.c": "int extra;\n",
}


@pytest.mark.parametrize("generator", [*GENERATORS, "Meson"])
def test_a_configured_folders_commands_run_and_leave_it_as_it_was(tmp_path, generator):
    source, build = write_files(tmp_path / "p", PROJECT), tmp_path / "build"
    if generator == "Meson":
        run("meson", "setup", build, source)
    else:
        CMakeBuild(source, "-DCMAKE_C_COMPILER_LAUNCHER=/absent/ccache", generator=generator, folder=build)
    before = set(build.rglob("*"))

    [command] = compile_commands(build, Limits())
    with Runner() as runner:
        preprocessed = runner.compile(command, "-E")
        compiled = runner.run(command.compiling_to(str(tmp_path / "a.o")), command.directory)

    assert command.source == str(source / "sub/a b.c")
    assert b'word[] = "x y"' in preprocessed.stdout
    assert compiled.ok and compiled.cpu_seconds > 0
    assert set(build.rglob("*")) == before


def test_a_missing_program_is_a_failure_that_names_it(tmp_path):
    with Runner() as runner:
        finished = runner.run(["absent-compiler"], str(tmp_path))
    assert finished.status == NOT_STARTED and "absent-compiler" in finished.first_error


def test_cancelling_ends_running_programs_and_starts_no_more(tmp_path):
    started = time.monotonic()
    with pytest.raises(CancelledError), Runner(2) as runner:
        threading.Timer(0.2, runner.cancel).start()
        list(runner.map(lambda _: runner.run(["sh", "-c", "sleep 100; true"], str(tmp_path)), range(6)))
    assert time.monotonic() - started < 50
