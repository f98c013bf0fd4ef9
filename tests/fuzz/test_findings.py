"""Inputs that once took unbounded time or memory."""

import json

import pytest

from buildimpact.errors import LimitError
from tests.fuzz.targets import TARGETS

DEEP = "/d" * 5000


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("depfile", f"a.o: /p/a.c {DEEP}/x.h\n"),
        ("kbuild", f"cmd_a.o := cc\nsource_a.o := {DEEP}/a.c\n"),
        ("cmake_makefile", f"CMakeFiles/t.dir/a.c.o: {DEEP}/a.c\n"),
        ("deps_text", f"a.o: #deps 2, deps mtime 1 (VALID)\n    /p/a.c\n    {DEEP}/x.h\n"),
        ("manifest", f"build a.o: cc {DEEP}/a.c\n"),
        ("database", json.dumps([{"directory": DEEP, "file": "a.c", "command": "cc @f.rsp"}])),
        ("scan_deps", json.dumps({"translation-units": [{"file-deps": ["/p/a.c", f"{DEEP}/x.h"]}]})),
        ("msvc", json.dumps({"Version": "1.2", "Data": {"Source": f"{DEEP}/a.c"}})),
    ],
    ids=lambda value: value[:14],
)
def test_endless_path_is_refused_before_the_root_is_sought(target, text):
    with pytest.raises(LimitError, match="a path has more than 4,096 characters"):
        TARGETS[target].run(text.encode())
