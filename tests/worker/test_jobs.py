import io

import pytest

from buildimpact.analysis.paging import Page
from buildimpact.errors import BuildImpactError, ConflictError
from buildimpact.jobs import runner
from buildimpact.jobs.tasks import UploadTask
from buildimpact.model.history.commit import Commit
from buildimpact.settings import Settings
from buildimpact.store.store import Store
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.upload import Upload, record
from tests.support.graphs import recorded_snapshot
from tests.support.uploads import GROWN, SOURCES, archive, commit_id

SETTINGS = Settings()


def upload_of(files):
    parts = [("input", io.BytesIO(archive(files)))]
    return Upload(project="engine", variant="default", commit=Commit(id=commit_id(1)), files=parts)


@pytest.fixture
def queued(sqlite_url):
    """A catalog, and the id of an upload that nobody has started."""
    with Store(sqlite_url) as store:
        store.upgrade()
        catalog = Catalog(store)
        task = UploadTask(
            project="engine", variant="default", commit=commit_id(1), page=Page(), form="json", jobs=1
        )
        yield catalog, runner.submit(catalog, task, upload_of(SOURCES)).id


def test_a_repeated_message_does_not_undo_a_later_upload(queued):
    catalog, job = queued
    runner.run(catalog, SETTINGS, job)
    record(catalog, upload_of(GROWN), SETTINGS.limits)

    runner.run(catalog, SETTINGS, job)

    assert catalog.view("engine", "default", commit_id(1)).snapshot.total_pairs == 11


def test_a_commit_is_still_new_if_a_killed_attempt_had_stored_it(queued):
    catalog, job = queued
    catalog.store.jobs.claim(job, 0)
    record(catalog, upload_of(SOURCES), SETTINGS.limits)

    runner.run(catalog, SETTINGS, job)

    assert runner.outcome(catalog.store.jobs.get(job)).created


def test_a_job_that_would_replace_another_basis_ends_in_a_conflict(queued):
    catalog, job = queued
    catalog.store.put("engine", "default", Commit(id=commit_id(1)), recorded_snapshot({"a.c": ["a.h"]}))

    runner.run(catalog, SETTINGS, job)

    with pytest.raises(ConflictError, match="replace=true"):
        runner.outcome(catalog.store.jobs.get(job))


def test_a_job_that_keeps_killing_its_worker_is_given_up(queued):
    catalog, job = queued
    for _ in range(runner.MOST_ATTEMPTS):
        catalog.store.jobs.claim(job, 0)

    runner.run(catalog, SETTINGS, job)

    with pytest.raises(BuildImpactError, match="never finished"):
        runner.outcome(catalog.store.jobs.get(job))
