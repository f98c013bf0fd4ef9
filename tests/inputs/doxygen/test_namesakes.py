"""A project's own string.h, which the installed Doxygen takes for the system's."""

import json
import subprocess

import pytest

from tests.support.tools import answer, require, write_files

FILES = {
    "text/string.h": "enum { LONGEST = 3 };\n",
    "text/text.c": '#include "string.h"\n',
    "src/system.c": "#include <string.h>\n",
    "src/searched.c": "#include <string.h>\n",
    "src/by_path.c": '#include "../text/string.h"\n',
    "Doxyfile": "INPUT = src text\nEXTRACT_ALL = YES\nGENERATE_XML = YES\nHAVE_DOT = NO\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("namesakes"), FILES)
    subprocess.run([require("doxygen")], cwd=folder, check=True, capture_output=True)
    database = [
        {"directory": str(folder), "file": name, "command": f"cc {'-Itext' * ('searched' in name)} -c {name}"}
        for name in FILES
        if name.endswith(".c")
    ]
    return write_files(folder, {"units.json": json.dumps(database)})


def test_search_folders_tell_the_projects_header_from_the_systems(project):
    report = answer("report", "xml", "--units", "units.json", "--changed", "text/string.h", cwd=project)

    assert (report["rebuild"]["units"], report["warnings"]) == (3, [])


@pytest.mark.parametrize("form", ["xml", "html"])
def test_without_commands_the_namesake_is_named(project, form):
    [warning] = answer("report", form, cwd=project)["warnings"]

    assert warning["code"] == "doxygen_namesakes"
    assert "string.h" in warning["message"]
