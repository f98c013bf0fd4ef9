"""Tasks as stored jobs. The database is their record, so they outlive any worker and the broker."""

import dataclasses
import io
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from buildimpact import errors
from buildimpact.errors import BuildImpactError, UnavailableError
from buildimpact.jobs.questions import QuestionTask, answer_question
from buildimpact.jobs.tasks import Recorded, UploadTask, out_of_memory, portable, record_upload
from buildimpact.settings import Settings
from buildimpact.store.jobs import KEEP_FINISHED, Job, Jobs
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.upload import Upload

# A job that kills its worker, as by running out of memory, must not go round for ever.
MOST_ATTEMPTS = 5

_log = logging.getLogger(__name__)


class _StoredUpload(msgspec.Struct, frozen=True):
    without_files: Upload
    files: list[tuple[str, bytes]]
    # Whether the commit was unknown on submission. A retry cannot tell, if a killed attempt has stored it.
    was_new: bool


class _Failure(msgspec.Struct, frozen=True):
    # The name of a class in `errors`.
    kind: str
    message: str
    hint: str | None


def submit(catalog: Catalog, task: UploadTask | QuestionTask, upload: Upload | None) -> Job:
    """Store a job. It runs once it is announced, or once a sweep finds it."""
    store, payload = catalog.store, b""
    if upload:
        files = [(name, stream.read()) for name, stream in upload.files]
        was_new = store.first_recorded(task.project, task.variant, [task.commit]) is None
        payload = msgspec.msgpack.encode(_StoredUpload(dataclasses.replace(upload, files=()), files, was_new))
    return store.jobs.create(task.project, task.kind, msgspec.to_builtins(task), payload)


def task_of(job: Job) -> UploadTask | QuestionTask:
    if job.kind == UploadTask.kind:
        return msgspec.convert(job.arguments, UploadTask)
    # Release 0.1.0 stored the options of its one question, cuts, beside the task's other fields.
    options = {name: job.arguments.get(name) for name in ("page", "third_party", "plan", "window")}
    return msgspec.convert({"kind": job.kind, "options": options} | job.arguments, QuestionTask)


def outcome(job: Job) -> Any:
    """What the task returned, or None while it is pending. If it raised an error, so does this."""
    if job.error is not None:
        failure = msgspec.json.decode(job.error, type=_Failure)
        raise getattr(errors, failure.kind, BuildImpactError)(failure.message, hint=failure.hint)
    if job.result is None:
        return None
    task = task_of(job)
    answer_type = Recorded if isinstance(task, UploadTask) else task.question.answer_type
    return msgspec.json.decode(job.result, type=answer_type)


def run(catalog: Catalog, settings: Settings, job_id: str, share: int | None = None) -> Job | None:
    """Gives the job if it was started. It is not if `Jobs.claim` refuses it."""
    jobs, fields = catalog.store.jobs, {"fields": {"job": job_id}}
    if (claimed := jobs.claim(job_id, settings.job_lease_seconds, share)) is None:
        return None
    job, payload = claimed
    _log.info("job started", extra=fields)
    try:
        with _leased(jobs, job, settings.job_lease_seconds):
            result = _perform(catalog, settings, job, payload)
        jobs.finish(job, msgspec.json.encode(result))
    except (UnavailableError, OSError) as error:
        _log.warning("job put back: %s", error, extra=fields)
        jobs.release(job)
    except BuildImpactError as error:
        _log.info("job refused: %s", error, extra=fields)
        jobs.fail(job, _encoded(error))
    except MemoryError:
        _log.exception("job ran out of memory", extra=fields)
        jobs.fail(job, _encoded(out_of_memory()))
    except Exception:
        _log.exception("job failed", extra=fields)
        hint = f"The service's log has the cause, under job {job_id}."
        jobs.fail(job, _encoded(BuildImpactError("the job failed unexpectedly", hint=hint)))
    else:
        _log.info("job done", extra=fields)
    return job


def sweep(jobs: Jobs, announce: Callable[[Job], None], lease_seconds: float) -> None:
    """Announce again the jobs whose worker or message seems lost, and forget old results."""
    try:
        for job in jobs.overdue(queued_seconds=lease_seconds):
            announce(job)
        if jobs.prune(before := datetime.now(UTC) - KEEP_FINISHED, dry_run=True):
            jobs.prune(before)
    except UnavailableError as error:
        _log.warning("cannot look for lost jobs: %s", error)


def _perform(catalog: Catalog, settings: Settings, job: Job, payload: bytes) -> object:
    if job.attempts > MOST_ATTEMPTS:
        raise BuildImpactError(
            f"the job was started {MOST_ATTEMPTS} times and never finished",
            hint="Look in the service's logs for a lack of memory or disk space, then send it again.",
        )
    task = task_of(job)
    if isinstance(task, QuestionTask):
        return answer_question(catalog, task)
    stored = msgspec.msgpack.decode(payload, type=_StoredUpload)
    files = [(name, io.BytesIO(content)) for name, content in stored.files]
    recorded = record_upload(
        catalog, task, dataclasses.replace(stored.without_files, files=files), settings.limits
    )
    return Recorded(recorded.report, recorded.created or (job.attempts > 1 and stored.was_new))


@contextmanager
def _leased(jobs: Jobs, job: Job, seconds: float) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(seconds / 4):
            with suppress(UnavailableError):
                jobs.renew(job, seconds)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _encoded(error: BuildImpactError) -> str:
    # Messages quote input, which may not be Unicode.
    message, hint = (
        (text or "").encode(errors="backslashreplace").decode() for text in (error.message, error.hint)
    )
    return msgspec.json.encode(_Failure(type(portable(error)).__name__, message, hint or None)).decode()
