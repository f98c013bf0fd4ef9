"""Background jobs. The database is their record; a broker only says which one to run."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, func, or_, select

from buildimpact.store.database.connections import Database, insert_missing
from buildimpact.store.database.tables import job_parts, jobs

State = Literal["queued", "running", "done", "failed"]

KEEP_FINISHED = timedelta(days=1)

_UNFINISHED = jobs.c.state.in_(["queued", "running"])
_QUESTION = jobs.c.kind != "upload"
_PART_BYTES = 16 << 20


class Job(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    project: str
    kind: str
    arguments: dict[str, Any]
    created_at: datetime
    state: State = "queued"
    # How often it has been claimed.
    attempts: int = 0
    result: bytes | None = None
    error: str | None = None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, project: str, kind: str, arguments: dict[str, Any], payload: bytes = b"") -> Job:
        job = Job(
            id=secrets.token_hex(16),
            project=project,
            kind=kind,
            arguments=arguments,
            created_at=datetime.now(UTC),
        )
        with self._database.writing() as connection:
            enqueue(connection, job, payload)
        return job

    def get(self, job_id: str) -> Job | None:
        with self._database.reading() as connection:
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        return None if row is None else _job(row)

    def claim(self, job_id: str, lease_seconds: float, share: int | None = None) -> tuple[Job, bytes] | None:
        """The job and its payload; None if it is finished, unknown, or under another worker's lease.

        A question is also left in the queue while `share` other questions of its project run.
        """
        now = datetime.now(UTC)
        free = jobs.c.id == job_id, _UNFINISHED, or_(jobs.c.state == "queued", jobs.c.due_at <= now)
        lease = {"state": "running", "attempts": jobs.c.attempts + 1, "due_at": _in(lease_seconds)}
        with self._database.writing() as connection:
            if share and _questions_beside(connection, job_id) >= share:
                return None
            if not connection.execute(jobs.update().where(*free).values(lease)).rowcount:
                return None
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
            return _job(row), payload_of(connection, job_id)

    def unstarted_questions(self, project: str, limit: int) -> list[Job]:
        """The project's oldest questions that nobody has claimed yet."""
        query = select(jobs).where(jobs.c.project == project, _QUESTION, jobs.c.attempts == 0)
        with self._database.reading() as connection:
            return [_job(row) for row in connection.execute(query.order_by(jobs.c.created_at).limit(limit))]

    def renew(self, claimed: Job, lease_seconds: float) -> bool:
        """Like `release`, `finish` and `fail`, this returns False if another worker has taken the job."""
        return self._change(claimed, due_at=_in(lease_seconds))

    def release(self, claimed: Job) -> bool:
        """Put a job back in the queue, after a failure that may pass."""
        return self._change(claimed, state="queued", due_at=_in(0))

    def finish(self, claimed: Job, result: bytes) -> bool:
        return self._change(claimed, state="done", result=result, due_at=_in(0))

    def fail(self, claimed: Job, error: str) -> bool:
        return self._change(claimed, state="failed", error=error, due_at=_in(0))

    def _change(self, claimed: Job, **values: object) -> bool:
        held = jobs.c.id == claimed.id, jobs.c.state == "running", jobs.c.attempts == claimed.attempts
        with self._database.writing() as connection:
            changed = bool(connection.execute(jobs.update().where(*held).values(values)).rowcount)
            if changed and values.get("state") in ("done", "failed"):
                connection.execute(job_parts.delete().where(job_parts.c.job_id == claimed.id))
        return changed

    def overdue(self, queued_seconds: float, limit: int = 100) -> list[Job]:
        """Jobs whose lease has ended, or that have been queued for this long: their message may be lost."""
        lapsed = (jobs.c.state == "running") & (jobs.c.due_at <= _in(0))
        forgotten = (jobs.c.state == "queued") & (jobs.c.due_at <= _in(-queued_seconds))
        query = select(jobs).where(lapsed | forgotten).order_by(jobs.c.created_at).limit(limit)
        with self._database.reading() as connection:
            return [_job(row) for row in connection.execute(query)]

    def prune(self, before: datetime, *, dry_run: bool = False) -> int:
        """Delete the jobs that finished before this time, and count them."""
        old = jobs.c.state.in_(["done", "failed"]), jobs.c.due_at < before
        if dry_run:
            with self._database.reading() as connection:
                return connection.execute(select(func.count()).where(*old)).scalar_one()
        with self._database.writing() as connection:
            return connection.execute(jobs.delete().where(*old)).rowcount


def _questions_beside(connection: Connection, job_id: str) -> int:
    """How many questions of this question's project are running. 0 for an upload."""
    project = connection.scalar(select(jobs.c.project).where(jobs.c.id == job_id, _QUESTION))
    if project is None:
        return 0
    if connection.dialect.name == "postgresql":
        # Otherwise two workers could both count before either claims. SQLite has one writer at a time.
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(project))))
    running = jobs.c.project == project, _QUESTION, jobs.c.state == "running", jobs.c.due_at > _in(0)
    return connection.execute(select(func.count()).where(*running)).scalar_one()


def enqueue(connection: Connection, job: Job, payload: bytes) -> None:
    """A job that is already there is left as it is."""
    encoded = {"arguments": msgspec.json.encode(job.arguments), "state": "queued", "due_at": _in(0)}
    insert = insert_missing(connection, jobs).execution_options(preserve_rowcount=True)
    if connection.execute(insert, msgspec.structs.asdict(job) | encoded).rowcount:
        for number, start in enumerate(range(0, len(payload), _PART_BYTES)):
            part = {"job_id": job.id, "number": number, "data": payload[start : start + _PART_BYTES]}
            connection.execute(job_parts.insert(), part)


def unfinished(connection: Connection) -> list[Job]:
    return [
        _job(row) for row in connection.execute(select(jobs).where(_UNFINISHED).order_by(jobs.c.created_at))
    ]


def payload_of(connection: Connection, job_id: str) -> bytes:
    query = select(job_parts.c.data).where(job_parts.c.job_id == job_id).order_by(job_parts.c.number)
    return b"".join(connection.scalars(query))


def _job(row: Row[Any]) -> Job:
    fields = {name: getattr(row, name) for name in Job.__struct_fields__}
    return Job(**fields | {"arguments": msgspec.json.decode(row.arguments)})


def _in(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
