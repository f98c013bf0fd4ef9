from datetime import UTC, datetime, timedelta

import pytest

from buildimpact.errors import InputError, NotFoundError
from buildimpact.store.commits.pruning import Pruned, Selection, prune
from buildimpact.store.store import Store
from tests.store.stored import assert_tidy, line_of, loaded, put, version
from tests.support.tools import buildimpact

# Name, parent, branch and age in days. `merged` was uploaded from its branch, then fast-forwarded into main.
HISTORY = [
    ("m1", None, "main", 300),
    ("merged", "m1", "pr/1", 200),
    ("m2", "merged", "main", 100),
    ("old-pr", "m1", "pr/2", 250),
    ("release", "m1", "release/1", 280),
    ("new-pr", "m2", "pr/3", 1),
]


def ago(days):
    return datetime.now(UTC) - timedelta(days=days)


@pytest.fixture
def filled(store):
    for number, (name, parent, branch, age) in enumerate(HISTORY):
        put(
            store,
            name,
            version(number, seconds={"a.c": 1.0}),
            parent=parent,
            branch=branch,
            committed_at=ago(age),
        )
    return store


@pytest.mark.parametrize(
    ("selection", "gone"),
    [
        (Selection(before=ago(220)), {"m1", "old-pr", "release"}),
        (Selection(before=ago(50)), {"m1", "merged", "old-pr", "release"}),
        (Selection(branches=["pr/*"]), {"old-pr", "new-pr"}),
        (Selection(before=ago(50), branches=["pr/*"]), {"old-pr"}),
        (Selection(before=ago(50), keep_branches=["main", "release/*"]), {"old-pr"}),
        (Selection(branches=["*"], variant="v"), {each[0] for each in HISTORY}),
    ],
    ids=["age", "main's newest stays", "main's history stays", "both", "kept branches", "whole variant"],
)
def test_pruning_deletes_what_is_selected_and_the_rest_still_loads(filled, database_url, selection, gone):
    assert sum(each.commits for each in prune(filled, selection)) == len(gone)

    left = {each[0]: number for number, each in enumerate(HISTORY) if each[0] not in gone}
    with Store(database_url) as cold:
        assert cold.recorded_ids("p", "v") == set(left)
        assert all(loaded(cold, name) == version(n, seconds={"a.c": 1.0}) for name, n in left.items())
    assert_tidy(filled)


def test_pruning_across_several_full_copies_keeps_the_newest_commit_whole(store):
    store.put_many("p", "v", line_of(600))
    assert list(prune(store, Selection(before=ago(0)))) == [Pruned("p", "v", None, 599)]
    assert loaded(store, "c599") == version(599)
    assert_tidy(store)


def test_pruning_needs_a_condition_and_real_names(filled):
    with pytest.raises(InputError, match="--older-than"):
        list(prune(filled, Selection(project="p")))
    for names in ({"project": "typo"}, {"variant": "typo"}):
        with pytest.raises(NotFoundError):
            list(prune(filled, Selection(before=ago(0), **names)))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_dry_run_shows_what_the_real_one_deletes(filled, database_url):
    command, env = ("db", "prune", "--older-than", 30, "--branch", "pr/*"), {"DATABASE_URL": database_url}
    revision = filled.revision("p", "v")

    planned = buildimpact(*command, "--dry-run", env=env).stdout
    assert planned.startswith("Would delete 1 commit ") and "pr/2" in planned
    assert filled.revision("p", "v") == revision

    assert buildimpact(*command, env=env).stdout == planned.replace("Would delete", "Deleted")
    assert "old-pr" not in filled.recorded_ids("p", "v")
