"""Run compilers, several at a time. No other module starts one, and the service cannot import this one.

with Runner(jobs) as runner:
    for command, finished in runner.map(lambda each: runner.compile(each, "-fsyntax-only"), commands):
        ...
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Self, TypeVar

from buildimpact.toolchain.compile_command import CompileCommand

Item = TypeVar("Item")
Result = TypeVar("Result")

# A compiler's name may be a link to ccache, and its messages must not be translated.
_ENVIRONMENT = {"CCACHE_DISABLE": "1", "LC_MESSAGES": "C", "LANGUAGE": "C", "VSLANG": "1033"}
# With these set, gcc and clang write a file that no flag names.
_OUTPUT_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_HEADERS", "CC_PRINT_OPTIONS")
# As a shell reports a program that it cannot start.
NOT_STARTED = 127
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: bytes
    stderr: str
    # Of the program and all that it started. Windows does not tell, so there it is the wall time.
    cpu_seconds: float

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def first_error(self) -> str:
        """The line that best says why the program failed."""
        lines = self.stderr.strip().splitlines() or [f"exit status {self.status}"]
        return next((line for line in lines if "error" in line), lines[0]).strip()


def default_jobs() -> int:
    """The number of processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runner:
    """Leaving the `with` block, as on Ctrl-C, ends every program that is still running."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or default_jobs()
        self._pool = ThreadPoolExecutor(self.jobs)
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._cancelled = False
        inherited = {name: value for name, value in os.environ.items() if name not in _OUTPUT_VARIABLES}
        self._environment = inherited | _ENVIRONMENT

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._pool.shutdown(cancel_futures=True)

    def cancel(self) -> None:
        """End what runs, from any thread. Those calls of `run`, and all later ones, raise CancelledError."""
        with self._lock:
            self._cancelled = True
            for process in self._running:
                _kill(process)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish. Leaving the loop drops the items not yet started."""
        futures = {self._pool.submit(work, item): item for item in items}
        try:
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        finally:
            for future in futures:
                future.cancel()

    def compile(self, command: CompileCommand, *flags: str) -> Finished:
        """Run a unit's compiler with `flags` in place of `-c` and its outputs."""
        return self.run(command.with_flags(*flags), command.directory, command.environment)

    def run(
        self, arguments: Sequence[str], directory: str, environment: Iterable[tuple[str, str]] = ()
    ) -> Finished:
        """Run one program, without a shell, and wait for it."""
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                with self._started(arguments, directory, environment, stdout, stderr) as process:
                    cpu_seconds = _cpu_seconds(process)
            except (OSError, ValueError) as error:
                return Finished(NOT_STARTED, b"", f"error: cannot run {arguments[0]}: {error}", 0.0)
            stdout.seek(0)
            stderr.seek(0)
            return Finished(process.returncode, stdout.read(), os.fsdecode(stderr.read()), cpu_seconds)

    def stream(self, arguments: Sequence[str], directory: str) -> Iterator[bytes]:
        """A long-running program's output, in pieces as it comes. Its errors and status are dropped."""
        with (
            suppress(OSError),
            self._started(arguments, directory, (), subprocess.PIPE, subprocess.DEVNULL) as process,
        ):
            assert process.stdout
            while chunk := os.read(process.stdout.fileno(), _CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _started(
        self,
        arguments: Sequence[str],
        directory: str,
        environment: Iterable[tuple[str, str]],
        stdout: IO[bytes] | int,
        stderr: IO[bytes] | int,
    ) -> Iterator[subprocess.Popen[bytes]]:
        if self._cancelled:
            raise CancelledError
        with subprocess.Popen(
            arguments,
            cwd=directory,
            env=self._environment | dict(environment),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        ) as process:
            try:
                with self._lock:
                    self._running.add(process)
                    if self._cancelled:
                        _kill(process)
                yield process
            except BaseException:
                _kill(process)
                raise
            finally:
                with self._lock:
                    self._running.discard(process)
        if self._cancelled:
            raise CancelledError


def _cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """Wait for the process to end."""
    started = time.monotonic()
    if sys.platform == "win32":
        process.wait()
        return time.monotonic() - started
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def _kill(process: subprocess.Popen[bytes]) -> None:
    """A compiler driver leaves the work to programs of its own, so its whole group has to end."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
