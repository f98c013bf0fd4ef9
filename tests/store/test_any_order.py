import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildimpact.errors import ConflictError, NotFoundError
from buildimpact.model.history.commit import Commit
from buildimpact.store.commits import graphs
from buildimpact.store.store import Store
from tests.store.stored import assert_tidy
from tests.support.snapshots import snapshots

NAMES = st.sampled_from("abcdef")
COMMITS = st.builds(Commit, id=NAMES, parent=st.none() | NAMES, base=st.none() | NAMES)
ENTRY = st.tuples(COMMITS, st.integers(0, 3))
STEPS = st.one_of(
    st.tuples(st.sampled_from(["put", "replace"]), ENTRY.map(lambda entry: [entry])),
    st.tuples(st.just("many"), st.lists(ENTRY, max_size=5)),
    st.tuples(st.just("delete"), NAMES),
)


def conflicts(old, new):
    return old.basis != new.basis or (old.complete and not new.complete)


def write(store, project, model, action, entries):
    before, refused = len(model), False
    for commit, snapshot in entries:
        if refused := action != "replace" and commit.id in model and conflicts(model[commit.id][1], snapshot):
            break
        model[commit.id] = commit, snapshot
    try:
        if action == "many":
            new = store.put_many(project, "v", [(*entry, None) for entry in entries])
        else:
            new = store.put(project, "v", *entries[0], replace=action == "replace")[1]
    except ConflictError:
        assert refused
    else:
        assert (refused, new) == (False, len(model) - before)


def test_random_writes_and_deletions_in_any_order_agree_with_a_dict(store, database_url, monkeypatch):
    monkeypatch.setattr(graphs, "FULL_COPY_EVERY", 4)
    projects = (f"p{number}" for number in itertools.count())

    @settings(max_examples=15)
    @given(st.lists(snapshots(), min_size=4, max_size=4), st.lists(STEPS, min_size=6, max_size=16))
    def check(pool, steps):
        project, model = next(projects), {}
        for action, argument in steps:
            if action != "delete":
                write(store, project, model, action, [(commit, pool[n]) for commit, n in argument])
            elif model.pop(argument, None):
                store.delete(project, "v", argument)
            else:
                with pytest.raises(NotFoundError):
                    store.delete(project, "v", argument)
        with Store(database_url, cache_bytes=0) as cold:
            for reader in (store, cold):
                stored = reader.commits(project, "v")[1]
                assert {each.commit.id: (each.commit, reader.load(each)) for each in stored} == model
                assert list(reader.timings(stored)) == [model[each.commit.id][1].seconds for each in stored]
        assert_tidy(store)

    check()
