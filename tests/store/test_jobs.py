from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from buildimpact.store import jobs
from buildimpact.store.database import tables
from tests.store.stored import rows


def test_a_job_hands_over_its_payload_and_drops_it_when_finished(store, monkeypatch):
    monkeypatch.setattr(jobs, "_PART_BYTES", 7)
    made = store.jobs.create("p", "upload", {"commit": "é\0"}, bytes(range(100)))

    job, payload = store.jobs.claim(made.id, 60)
    assert (job.arguments, job.attempts, payload) == ({"commit": "é\0"}, 1, bytes(range(100)))
    assert store.jobs.finish(job, b"report")

    assert (store.jobs.get(made.id).state, store.jobs.get(made.id).result) == ("done", b"report")
    assert rows(store, tables.job_parts) == []
    assert store.jobs.claim(made.id, 60) is store.jobs.get("unknown") is None


def test_only_one_of_many_workers_claims_a_job(store):
    job = store.jobs.create("p", "cuts", {})
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(lambda _: store.jobs.claim(job.id, 60), range(8)))) == 1


def test_a_job_whose_lease_ended_is_overdue_and_passes_to_another_worker(store):
    made = store.jobs.create("p", "upload", {}, b"data")
    killed, _ = store.jobs.claim(made.id, 0)
    assert store.jobs.overdue(60) == [killed]

    second, payload = store.jobs.claim(made.id, 60)

    assert (payload, store.jobs.overdue(0)) == (b"data", [])
    assert not store.jobs.finish(killed, b"late")
    assert store.jobs.fail(second, "bad input")
    assert store.jobs.get(made.id).error == "bad input"


def test_a_renewed_lease_holds_and_a_released_job_is_queued_again(store):
    job, _ = store.jobs.claim(store.jobs.create("p", "upload", {}, b"data").id, 0)
    assert store.jobs.renew(job, 60)
    assert store.jobs.claim(job.id, 60) is None

    store.jobs.release(job)

    assert (len(store.jobs.overdue(0)), len(store.jobs.overdue(60))) == (1, 0)
    assert store.jobs.claim(job.id, 60)[1] == b"data"


def test_only_finished_jobs_are_pruned(store):
    waiting, done = (store.jobs.create("p", "cuts", {}) for _ in range(2))
    store.jobs.finish(store.jobs.claim(done.id, 60)[0], b"")
    tomorrow = datetime.now(UTC) + timedelta(days=1)

    assert store.jobs.prune(tomorrow - timedelta(days=2)) == 0
    assert store.jobs.prune(tomorrow, dry_run=True) == store.jobs.prune(tomorrow) == 1
    assert [row.id for row in rows(store, tables.jobs)] == [waiting.id]


def test_workers_that_claim_at_once_take_only_their_share_of_a_projects_questions(store):
    questions = [store.jobs.create("engine", "cuts", {}) for _ in range(8)]
    others = [store.jobs.create("engine", "upload", {}), store.jobs.create("other", "cuts", {})]

    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda job: store.jobs.claim(job.id, 60, share=2), questions))

    passed_over = [job.id for job, claim in zip(questions, claims, strict=True) if claim is None]
    assert len(passed_over) == 6
    assert [job.id for job in store.jobs.unstarted_questions("engine", 2)] == passed_over[:2]
    assert all(store.jobs.claim(job.id, 60, share=2) for job in others)
