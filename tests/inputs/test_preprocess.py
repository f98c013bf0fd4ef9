"""--preprocess, held to what real builds record."""

import json
import os
import re
import time

import pytest

from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.inputs.preprocess import preprocess
from buildimpact.inputs.preprocess.compilers import ask_compiler
from buildimpact.inputs.preprocess.scan_deps import ask_scanners
from buildimpact.model.system_files import without_system_files
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.running import Runner
from tests.support.builds import CMakeBuild, run
from tests.support.tools import answer, buildimpact, require, write_files

CLANG = ("-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++")


def asked(*inputs):
    """The snapshot, and the sources that a compiler was asked about."""
    sources = []

    def progress(answers, _total):
        for command, read in answers:
            sources.append(os.path.basename(command.source))
            yield command, read

    # An answer is kept only if its files are older than the run.
    time.sleep(0.03)
    request = InputRequest(inputs=inputs, preprocess=lambda *given: preprocess(*given, progress))
    return open_input(request).snapshot, sorted(sources)


def readers(snapshot, path):
    return sorted(snapshot.units[at].source for at in snapshot.units_by_file.get(path, ()))


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("generator", "settings"),
    [("Ninja", ["-DDEMO_PCH=ON", *CLANG]), ("Unix Makefiles", ["-DDEMO_PCH=ON", "-DDEMO_UNITY=ON"])],
)
def test_a_configured_folder_gives_what_its_build_records(tmp_path, generator, settings):
    require("clang")
    build = CMakeBuild.of_sample(tmp_path / "demo", *settings, generator=generator)
    before = listing(build.folder)

    early, _ = asked(build.folder)
    assert listing(build.folder) == before
    build.build()
    built = open_input(InputRequest(inputs=[build.folder])).snapshot

    assert early.complete and early.basis == "compiler"
    assert (early.units, early.command_hashes) == (built.units, built.command_hashes)
    # clang-scan-deps reaches the same built-in headers through another link.
    assert without_system_files(early).units_by_file == without_system_files(built).units_by_file


def test_mesons_precompiled_header_is_read_as_text(tmp_path):
    files = {
        "meson.build": "project('p', 'c')\nexecutable('a', 'a.c', c_pch: 'pch/all.h')",
        "a.c": "int main(void) { return ZERO; }\n",
        "pch/all.h": '#include "../zero.h"\n',
        "zero.h": "#define ZERO 0\n",
    }
    run("meson", "setup", tmp_path / "build", write_files(tmp_path / "p", files))
    snapshot, _ = asked(tmp_path / "build")
    assert snapshot.complete and "a.c" in readers(snapshot, "zero.h")


@pytest.fixture(params=["gcc", "clang"])
def project(request, tmp_path):
    """Two units with a compile_commands.json, asked once already."""
    root = tmp_path / "p"
    files = {
        "src/a.c": "#include <sub/a.h>\n",
        "src/b.c": '#if __has_include("extra.h")\n#include "b.h"\n#endif\n',
        "second/sub/a.h": "",
        "second/b.h": "",
    }
    entries = [
        {
            "directory": str(root),
            "file": name,
            "command": f"{request.param} -Ifirst -Isecond -c {name} -o {name}.o",
        }
        for name in ("src/a.c", "src/b.c")
    ]
    require(request.param)
    write_files(root, {**files, "compile_commands.json": json.dumps(entries)})
    assert asked(root / "compile_commands.json")[1] == ["a.c", "b.c"]
    return root


def test_a_later_run_asks_only_about_units_that_read_an_edited_file(project):
    database = project / "compile_commands.json"
    write_files(project, {"src/b.c": (project / "src/b.c").read_text()})
    assert asked(database)[1] == []

    write_files(project, {"second/sub/a.h": "#include <b.h>\n"})
    snapshot, sources = asked(database)
    assert (sources, readers(snapshot, "second/b.h")) == (["a.c"], ["src/a.c"])


def test_a_new_header_that_shadows_another_is_noticed_and_so_is_its_removal(project):
    database = project / "compile_commands.json"
    write_files(project, {"first/sub/a.h": ""})
    assert readers(asked(database)[0], "first/sub/a.h") == ["src/a.c"]
    write_files(project, {"first/sub/a.h": None})
    assert readers(asked(database)[0], "second/sub/a.h") == ["src/a.c"]


def test_a_file_that_a_unit_only_probes_for_is_noticed(project):
    write_files(project, {"second/extra.h": ""})
    snapshot, sources = asked(project / "compile_commands.json")
    assert (sources, readers(snapshot, "second/b.h")) == (["b.c"], ["src/b.c"])


def test_changed_flags_are_noticed_and_a_damaged_cache_is_ignored(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    database = project / "compile_commands.json"
    asked(database)
    database.write_text(database.read_text().replace("-c src/a.c", "-DTOKEN=hunter2 -c src/a.c"))
    assert asked(database)[1] == ["a.c"]

    [stored] = (tmp_path / "cache/buildimpact/preprocess").iterdir()
    assert b"hunter2" not in stored.read_bytes()
    stored.write_bytes(stored.read_bytes()[:50])
    assert asked(database)[1] == ["a.c", "b.c"]


def test_a_unit_that_fails_makes_the_answer_incomplete_and_says_why(project):
    write_files(project, {"src/a.c": "#if\n#endif\n", "src/b.c": '#include "b.h"\n#include "absent.h"\n'})
    report = answer("report", project / "compile_commands.json", "--preprocess")
    warnings = {each["code"]: each["message"] for each in report["warnings"]}
    assert not report["complete"] and [row["path"] for row in report["headers"]] == ["second/b.h"]
    assert re.search(r"a\.c.*error", warnings["preprocess_failed"])
    assert "absent.h" in warnings["includes_missing"]


def test_without_the_flag_nothing_is_run_and_a_configured_folder_is_scanned(tmp_path):
    build = CMakeBuild.of_sample(tmp_path / "demo", folder=tmp_path / "build")
    (build.folder / "compile_commands.json").unlink()
    report = answer("report", build.folder)
    assert (report["basis"], report["total_units"]) == ("scan", 13)
    assert "--preprocess" in report["warnings"][0]["message"]


def test_a_compiler_caches_variables_leave_a_unit_to_clang_scan_deps(tmp_path):
    source = str(write_files(tmp_path, {"a.c": ""}) / "a.c")
    commands = [
        CompileCommand.of([variable, "ccache", require("clang"), "-c"], str(tmp_path), source, None)
        for variable in ("CCACHE_CPP2=yes", "CPATH=/opt/include")
    ]
    with Runner() as runner:
        assert [command for command, _ in ask_scanners(commands, runner)] == commands[:1]


def test_clang_scan_deps_names_the_same_files_as_its_compiler(tmp_path):
    source = str(write_files(tmp_path, {"a.c": "#include <stddef.h>\n#include <stdio.h>\n"}) / "a.c")
    command = CompileCommand.of([require("clang"), "-c"], str(tmp_path), source, None)
    with Runner() as runner:
        [(_, scanned)] = ask_scanners([command], runner)
        assert set(scanned.files) == set(ask_compiler(command, runner).files)


def test_an_input_without_commands_is_refused(tmp_path):
    done = buildimpact("report", write_files(tmp_path / "p", {"a.c": ""}), "--preprocess")
    assert done.returncode == 2 and "holds no compile commands" in done.stderr
