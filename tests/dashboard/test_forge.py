import pytest

from buildimpact.model.history.commit import Commit, Submodule
from buildimpact.web.dashboard.forge import forge_of
from tests.support.graphs import snapshot_of

SNAPSHOT = snapshot_of({"a.c": ["a.h"]}, partial_paths=frozenset({"a.h"}), generated={"version.h": ""})
COMMIT = Commit(id="c0")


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
    assert forge_of(repository).file(SNAPSHOT, COMMIT, "d/a #.h", 7) == expected


@pytest.mark.parametrize(
    "repository", [None, "", "javascript:void(0)", "git@github.com:o/r", "https://[", "http://"]
)
def test_only_a_web_address_is_linked(repository):
    assert forge_of(repository) is None


@pytest.mark.parametrize("path", ["a.h", "version.h", "/usr/include/stdio.h", "../other/b.h"])
def test_a_partial_generated_or_system_path_is_not_linked(path):
    assert forge_of("https://github.com/o/r").file(SNAPSHOT, COMMIT, path) is None


@pytest.mark.parametrize(
    ("repository", "expected"),
    [
        ("https://github.com/o/r/tree/main/lib", "https://github.com/o/r/blob/c0/lib/b.h"),
        ("https://gitlab.example/g/s/r/-/tree/main/lib/", "https://gitlab.example/g/s/r/-/blob/c0/lib/b.h"),
        ("https://bitbucket.org/o/r/src/main/lib", "https://bitbucket.org/o/r/src/c0/lib/b.h"),
        (
            "http://b.example/projects/P/repos/r/browse/lib",
            "http://b.example/projects/P/repos/r/browse/lib/b.h?at=c0",
        ),
    ],
)
def test_the_address_of_a_folder_places_the_source_root(repository, expected):
    assert forge_of(repository).file(SNAPSHOT, COMMIT, "b.h") == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("../z.git", "https://github.com/o/z/blob/c1/z.h"),
        ("git@gitlab.example:g/z.git", "https://gitlab.example/g/z/-/blob/c1/z.h"),
        ("ssh://git@git.example:22/g/z", "https://git.example/g/z/blob/c1/z.h"),
        ("/srv/z.git", None),
        ("file:///srv/z.git", None),
    ],
)
def test_a_submodules_file_is_linked_in_its_own_repository(url, expected):
    commit = Commit(id="c0", source_prefix="lib/", submodules={"lib/z": Submodule(url, "c1")})

    assert forge_of("https://github.com/o/r").file(SNAPSHOT, commit, "z/z.h") == expected
