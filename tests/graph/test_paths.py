import pytest

from buildimpact.graph.paths import glob_matcher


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
