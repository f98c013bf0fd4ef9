"""What any release stored must open whole. The files under tests/fixtures/formats are never rewritten."""

import shutil

import pytest

from buildimpact.model.codec.whole_snapshot import decode_snapshot
from buildimpact.model.history.commit import Commit
from buildimpact.settings import Limits
from buildimpact.store.store import Store
from buildimpact.store.transfer import import_database
from tests.store import sample
from tests.store.stored import assert_tidy, version
from tests.support.snapshots import FORMAT_1_SAMPLE, FORMAT_2_SAMPLE
from tests.support.tools import PROJECT_ROOT


@pytest.fixture(params=[1])
def folder(request):
    return PROJECT_ROOT / f"tests/fixtures/formats/v{request.param}"


def assert_holds_the_sample(store, folder):
    projects, commits, tokens, [job] = sample.contents(store)
    assert len(commits) == len(sample.ENTRIES)
    for project, variant, commit, snapshot in sample.ENTRIES:
        stored = store.find(project, variant, commit.id)
        assert (stored.commit, store.load(stored)) == (commit, snapshot)
    assert store.find("engine", "default", "b2").figures == sample.FIGURES
    assert {name: getattr(projects[0], name) for name in sample.SETTINGS} == sample.SETTINGS
    live, revoked = map(store.tokens.verify, (folder / "sample-tokens.txt").read_text().split())
    assert (live.project, live.scope, live.label, revoked, len(tokens)) == ("engine", "write", "CI", None, 2)
    assert (job.project, job.kind, job.arguments, store.jobs.claim(job.id, 60)[1]) == sample.JOB


def test_an_earlier_database_opens_whole_and_takes_further_writes(folder):
    shutil.copyfile(folder / "history.sqlite", "history.sqlite")
    with Store("sqlite:///history.sqlite") as store:
        store.prepare()
        assert_holds_the_sample(store, folder)

        stored, _ = store.put("engine", "default", Commit(id="f6", parent="e5"), version(3))
        store.delete("engine", "default", "b2")

        assert store.load(stored) == version(3)
        assert_tidy(store)


def test_an_earlier_export_imports_whole(folder, store):
    import_database(store, folder / "history.dump")
    assert_holds_the_sample(store, folder)


@pytest.mark.parametrize(("number", "expected"), [(1, FORMAT_1_SAMPLE), (2, FORMAT_2_SAMPLE)])
def test_an_earlier_encoded_snapshot_decodes_whole(number, expected):
    data = (PROJECT_ROOT / f"tests/fixtures/formats/v{number}/snapshot.bin").read_bytes()
    assert decode_snapshot(data, Limits(), "snapshot.bin") == expected
