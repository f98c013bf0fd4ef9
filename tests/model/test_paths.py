import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.model.paths import glob_matcher


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("include/*.h", "include/a.h", True),
        ("include/*.h", "include/net/a.h", False),
        ("include/**/*.h", "include/a.h", True),
        ("include/**", "include/net/a.h", True),
        ("third_party/", "lib/third_party/z/a.h", True),
        ("./src\\gen", "src/gen/a.h", True),
        ("src/gen", "src/generic.h", False),
        ("/tests", "lib/tests/a.c", False),
        ("*.pb.h", "api/a.pb.h", True),
        ("c++/[x].h", "c++/[x].h", True),
    ],
)
def test_globs_match_as_gitignore_does(glob, path, matches):
    assert glob_matcher([glob])(path) is matches


GLOB_PARTS = {
    "a": "a",
    "b": "b",
    "b/": "b/",
    "?": "[^/]",
    "*a": "[^/]*a",
    "*/": "[^/]*/",
    "a/**/": "a/(?:.*/)?",
}


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(list(GLOB_PARTS)), max_size=6), st.lists(st.text("ab", min_size=1, max_size=3))
)
def test_globs_agree_with_a_plain_backtracking_pattern(parts, folders):
    path = "/".join([*folders, "a"])

    expected = re.match("".join(GLOB_PARTS[part] for part in parts) + "[^/]*a(?:/|$)", path)

    assert glob_matcher(["/" + "".join(parts) + "*a"])(path) is bool(expected)


def test_a_glob_of_many_stars_does_not_blow_up():
    assert not glob_matcher(["*a" * 40 + "b", "**/a/" * 40 + "b"])("a/" * 100 + "a" * 200)
