import pytest

from buildimpact.web.dashboard.forge import forge_of
from tests.support.graphs import snapshot_of

SNAPSHOT = snapshot_of({"a.c": ["a.h"]}, partial_paths=frozenset({"a.h"}), generated={"version.h": ""})


@pytest.mark.parametrize(
    ("repository", "expected"),
    [
        ("https://github.com/o/r", "https://github.com/o/r/blob/c0/d/a%20%23.h#L7"),
        ("https://me:secret@git.example/o/r.git/", "https://git.example/o/r/blob/c0/d/a%20%23.h#L7"),
        ("https://gitlab.example:8443/g/s/r", "https://gitlab.example:8443/g/s/r/-/blob/c0/d/a%20%23.h#L7"),
        ("https://bitbucket.org/o/r", "https://bitbucket.org/o/r/src/c0/d/a%20%23.h#lines-7"),
        (
            "http://b.example/projects/P/repos/r",
            "http://b.example/projects/P/repos/r/browse/d/a%20%23.h?at=c0#7",
        ),
    ],
)
def test_each_forge_has_its_own_link_to_a_line(repository, expected):
    assert forge_of(repository).file(SNAPSHOT, "c0", "d/a #.h", 7) == expected


@pytest.mark.parametrize(
    "repository", [None, "", "javascript:void(0)", "git@github.com:o/r", "https://[", "http://"]
)
def test_only_a_web_address_is_linked(repository):
    assert forge_of(repository) is None


@pytest.mark.parametrize("path", ["a.h", "version.h", "/usr/include/stdio.h", "../other/b.h"])
def test_a_partial_generated_or_system_path_is_not_linked(path):
    assert forge_of("https://github.com/o/r").file(SNAPSHOT, "c0", path) is None
