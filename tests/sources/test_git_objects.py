import pytest

from buildimpact.errors import InputError
from buildimpact.sources.git.log import first_parents
from buildimpact.sources.git.objects import commit_tree, read_blobs
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.trees import working_tree
from tests.support.git import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout.create(tmp_path)


def test_blobs_come_back_byte_for_byte_in_the_order_asked(checkout):
    files = {"empty": b"", "binary": b"\0\n\xff" * 50_000, "tab\tand\nline": b"x"}
    repository = Repository(checkout.folder)
    tree = commit_tree(repository, checkout.commit(files))

    assert list(read_blobs(repository, [tree[path].content for path in files])) == list(files.values())


def test_a_missing_blob_is_an_error_that_names_it(checkout):
    with pytest.raises(InputError, match="cannot read object 1111"):
        list(read_blobs(Repository(checkout.folder), ["1" * 40]))


def test_a_clean_working_tree_equals_its_commit(checkout):
    (checkout.folder / "link").symlink_to("a/größe.h")
    commit = checkout.commit({"a/größe.h": "x"})
    repository = Repository(checkout.folder)

    assert working_tree(repository) == commit_tree(repository, commit)


def test_a_repository_without_commits_has_no_history(checkout):
    with pytest.raises(InputError, match="HEAD names no commit"):
        first_parents(Repository(checkout.folder))
