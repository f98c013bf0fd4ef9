"""A scan follows the #if branches that the compiler would."""

import pytest
from hypothesis import given, settings

from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.inputs.scan.conditions.expressions import UNKNOWN, Macro, evaluate
from buildimpact.model.rewriting import with_every_branch
from tests.support.conditions import Project, gcc_follows, lines_followed, projects, write_project
from tests.support.preprocessor import reads_of
from tests.support.tools import answer, buildimpact, write_files

PORTABLE = {
    "main.c": '#include "port.h"\n',
    "port.h": """#if defined(_WIN32)
#include "win.h"
#elif defined(__APPLE__)
#include "mac.h"
#else
#include "posix.h"
#endif
#ifdef WITH_LOG
#include "log.h"
#endif
""",
    "win.h": '#include "handles.h"\n#include "win_only.c"\n',
    **dict.fromkeys(("mac.h", "posix.h", "log.h", "handles.h", "win_only.c"), ""),
}


def scanned(folder, project):
    units = write_project(folder, project) / "compile_commands.json"
    return open_input(InputRequest(inputs=[folder], units=units, basis="scan")).snapshot


def headers(*words):
    return {row["path"] for row in answer("report", *words)["headers"]}


@settings(max_examples=40)
@given(projects())
def test_with_commands_each_unit_follows_the_lines_that_gcc_follows(tmp_path_factory, project):
    folder = tmp_path_factory.mktemp("project")
    snapshot = scanned(folder, project)

    for position, unit in enumerate(snapshot.units):
        assert lines_followed(snapshot, position) == gcc_follows(
            folder, unit.source, project.flags[unit.source]
        )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), {"posix.h"}),
        (("--platform", "macOS"), {"mac.h"}),
        (("--platform", "windows"), {"win.h", "handles.h", "win_only.c"}),
        (("--platform", "any"), {"posix.h", "mac.h", "win.h", "handles.h", "win_only.c"}),
    ],
)
def test_without_commands_one_platform_is_assumed_and_other_macros_may_be_set(tmp_path, flags, expected):
    assert headers(write_files(tmp_path, PORTABLE), *flags) == {"port.h", "log.h", *expected}


def test_the_assumed_platform_is_named_and_the_repository_can_choose_it(tmp_path):
    write_files(tmp_path, PORTABLE)
    assert "assuming Linux" in buildimpact("report", tmp_path).stderr

    write_files(tmp_path, {".buildimpact.toml": '[paths]\nplatform = "macos"\n'})
    assert "assuming macOS" in buildimpact("report", tmp_path).stderr
    assert "mac.h" in headers(tmp_path)


def test_a_source_that_only_another_platform_includes_is_no_unit(tmp_path):
    assert answer("report", write_files(tmp_path, PORTABLE))["total_units"] == 1


@pytest.mark.parametrize("with_commands", [False, True])
def test_every_branch_can_be_had_back(tmp_path, with_commands):
    snapshot = scanned(tmp_path, Project(PORTABLE, {"main.c": []}))
    if not with_commands:
        snapshot = open_input(InputRequest(inputs=[tmp_path], basis="scan")).snapshot

    assert "handles.h" not in snapshot.units_by_file
    assert reads_of(with_every_branch(snapshot)) == [set(PORTABLE)]


def test_a_header_that_a_command_names_in_a_macro_is_read_by_that_unit_alone(tmp_path):
    text = "#ifdef CUSTOM\n#include CUSTOM\n#endif\n"
    files = {"a.c": text, "b.c": text, "custom.h": ""}
    snapshot = scanned(tmp_path, Project(files, {"a.c": ['-DCUSTOM="custom.h"'], "b.c": []}))

    assert (reads_of(snapshot), snapshot.warnings) == ([{"a.c", "custom.h"}, {"b.c"}], ())


@pytest.mark.parametrize(
    ("before", "macro", "followed"),
    [
        ("#include <limits.h>", "PATH_MAX", True),
        ("#include <limits.h>", "WITH_LOG", False),
        ("#include <zlib.h>", "ZLIB_VERNUM", True),
        ("#include <zlib.h>", "WITH_LOG", False),
        ('#include "config.h"', "WITH_LOG", True),
        ("#include SETTINGS_FILE", "WITH_LOG", True),
        ("", "__AVX2__", True),
    ],
)
def test_a_macro_that_an_unread_header_may_define_leaves_its_branch_open(tmp_path, before, macro, followed):
    files = {"main.c": f'{before}\n#ifdef {macro}\n#include "log.h"\n#endif\n', "log.h": ""}
    snapshot = scanned(tmp_path, Project(files, {"main.c": []}))

    assert ("log.h" in snapshot.units_by_file, bool(snapshot.undecided)) == (followed, followed)


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("VERSION >= AT_LEAST(2, 1)", True),
        ("VERSION / 100 == 3 ? 0 : 1", False),
        ("defined MAYBE || VERSION", True),
        ("defined(MAYBE) && !VERSION", False),
        ("MAYBE > 1", None),
        ("not defined ABSENT and ABSENT == 0", True),
        ("010 == 8 && 0x10 == 16 && 1'000 == 1000L", True),
        ("-1 < 0u", None),
        ("1 / 0", None),
        ("LOOP", False),
        ("__has_include(<a.h>)", None),
        ("(1", None),
        ("", None),
    ],
)
def test_a_condition_has_a_value_only_where_every_compiler_would_agree(condition, value):
    macros = {
        "VERSION": Macro("302"),
        "AT_LEAST": Macro("((a) * 100 + (b))", ("a", "b")),
        "MAYBE": UNKNOWN,
        "LOOP": Macro("LOOP"),
    }
    assert evaluate(condition, macros.get) is value
