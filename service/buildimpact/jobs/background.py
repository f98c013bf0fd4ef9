"""A web process's long work, done in helper processes while the request only waits."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from cachetools import LRUCache

from buildimpact.errors import BuildImpactError, UnavailableError
from buildimpact.jobs import runner, tasks
from buildimpact.jobs.broker import Broker
from buildimpact.jobs.helper_pool import HelperPool, Lane
from buildimpact.jobs.questions import answer_question, is_long, question_task
from buildimpact.model.history.commit import Figures, Stored
from buildimpact.settings import Settings
from buildimpact.store.jobs import Job
from buildimpact.store.store import Store
from buildimpact.workflows.stored.subject import StoredSubject
from buildimpact.workflows.stored.upload import Upload
from buildimpact.workflows.subject import Subject

Value = TypeVar("Value")
Options = ParamSpec("Options")

# With more answers than this under way, every request waits for its own, so that no more pile up.
_MOST_UNATTENDED = 64

_deadline = ContextVar[float | None]("deadline", default=None)
_log = logging.getLogger(__name__)


class StillRunning(Exception):
    """The answer was not ready in time. The work goes on, and the same question will find it."""


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Within this, a wait for a helper's answer raises StillRunning once the time is up."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


class Background:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        # CI waits for its upload, which must not queue behind analyses.
        self._helpers, self._upload_helpers = HelperPool(settings), HelperPool(settings)
        self.broker = Broker(settings.broker_url) if settings.broker_url else None
        self._lock = threading.Lock()
        self._answers = LRUCache[Hashable, Future[Any]](16)
        self._under_way: dict[Hashable, Future[Any]] = {}
        self._jobs_under_way: set[str] = set()

    def ask(
        self,
        subject: StoredSubject,
        workflow: Callable[Concatenate[Subject, Options], Value],
        *arguments: Options.args,
        **options: Options.kwargs,
    ) -> Value:
        """Call one of `LONG_QUESTIONS`' workflows: in a helper, unless the subject is small."""
        task = question_task(subject, workflow, arguments, options)
        if not is_long(subject, task):
            return workflow(subject, *arguments, **options)
        key = self._store.revision(task.project, task.variant), msgspec.json.encode(task)
        answer: Value = self._shared(Lane(task.project, task.variant, task.kind), key, answer_question, task)
        return answer

    def figures(self, commits: Sequence[Stored], seen: str | None) -> list[Figures]:
        """`Catalog.figures` in a helper, for commits of one variant."""
        lane = Lane(commits[0].project, commits[0].variant, "figures")
        key = seen, tuple(each.revision for each in commits)
        figures: list[Figures] = self._shared(lane, key, tasks.compute_figures, commits, seen)
        return figures

    def record(self, task: tasks.UploadTask, upload: Upload) -> tasks.Recorded:
        lane = Lane(task.project, task.variant, task.kind)
        recorded: tasks.Recorded = self._upload_helpers.call(
            lane, tasks.record_upload, task, upload, self._settings.limits
        )
        return recorded

    def _shared(self, lane: Lane, key: Hashable, function: Callable[..., Any], *arguments: object) -> Any:
        """Requests that ask the same wait for one call, and its answer is kept for those that come back."""
        key = lane, key
        with self._lock:
            if (answer := self._under_way.get(key) or self._answers.get(key)) is None:
                answer = Future()
                call = partial(self._helpers.call, lane, function, *arguments)
                threading.Thread(target=self._settle, args=(key, answer, call), daemon=True).start()
                self._under_way[key] = answer
            deadline = _deadline.get() if len(self._under_way) <= _MOST_UNATTENDED else None
        if not wait([answer], None if deadline is None else max(deadline - time.monotonic(), 0)).done:
            raise StillRunning
        if answer.exception():
            # A failure is kept only until one request has seen it.
            with self._lock:
                self._answers.pop(key, None)
        return answer.result()

    def _settle(self, key: Hashable, answer: Future[Any], call: Callable[[], object]) -> None:
        try:
            settle = partial(answer.set_result, call())
        except Exception as error:
            settle = partial(answer.set_exception, error)
        with self._lock:
            self._answers[key] = self._under_way.pop(key)
        settle()

    def announce(self, job: Job) -> None:
        """Have a stored job run: by a worker if the broker answers, and otherwise by a helper."""
        if self.broker:
            try:
                self.broker.announce(job)
                return
            except UnavailableError as error:
                _log.warning("running a job without a worker: %s", error, extra={"fields": {"job": job.id}})
        with self._lock:
            if job.id not in self._jobs_under_way:
                # It is no daemon thread, so a web process that is told to stop first finishes its jobs.
                threading.Thread(target=self._run_job, args=[job], daemon=False).start()
                self._jobs_under_way.add(job.id)

    def _run_job(self, job: Job) -> None:
        lane = Lane(job.project, runner.task_of(job).variant, job.kind)
        helpers = self._upload_helpers if job.kind == tasks.UploadTask.kind else self._helpers
        try:
            helpers.call(lane, runner.run, self._settings, job.id)
        except (BuildImpactError, OSError) as error:
            _log.warning("job left for another attempt: %s", error, extra={"fields": {"job": job.id}})
        finally:
            with self._lock:
                self._jobs_under_way.discard(job.id)

    def close(self) -> None:
        self._helpers.stop_idle()
        self._upload_helpers.stop_idle()

    def watch_for_lost_jobs(self) -> None:
        """Without a broker there is no worker to take over the jobs of a web process that was killed."""

        def watch() -> None:
            while True:
                time.sleep(self._settings.job_lease_seconds / 4)
                runner.sweep(self._store.jobs, self.announce, self._settings.job_lease_seconds)

        if not self.broker:
            threading.Thread(target=watch, daemon=True).start()
