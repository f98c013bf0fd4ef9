"""A process that runs functions for a web process, so that they do not compete for its GIL.

Calls and results are pickled over the helper's stdin and stdout. An upload's files follow their call in
chunks, so that neither side holds one in memory.
"""

import io
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from buildimpact.errors import BuildImpactError
from buildimpact.jobs.tasks import portable
from buildimpact.logs import start_logging
from buildimpact.settings import Settings
from buildimpact.store.store import Store
from buildimpact.workflows.stored.catalog import Catalog

_CHUNK_BYTES = 1 << 20
# Where processors are scarce, requests come first.
_NICENESS = 10

_log = logging.getLogger(__name__)


class HelperProcess:
    """The web process's end. It takes one call at a time."""

    def __init__(self, settings: Settings) -> None:
        # -P keeps the working folder off the module path.
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._calls, self._results = self._process.stdin, self._process.stdout
        pickle.dump(settings, self._calls)
        _log.info("helper started", extra={"fields": {"helper": self._process.pid}})

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Return or raise what `function(catalog, *arguments)` does in the helper."""
        try:
            _send((function, arguments), self._calls)
            result = pickle.load(self._results)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            self.stop()
            raise BuildImpactError(
                "the process that worked on this request was killed",
                hint="Try again. If it happens again, the service probably needs more memory.",
            ) from error
        except BaseException:
            # Half of a message may be left in either pipe.
            self.stop()
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._calls.close()
        self._results.close()
        self._process.wait()


def _send(call: object, pipe: IO[bytes]) -> None:
    files: list[Any] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            if not isinstance(value, io.IOBase):
                return None
            files.append(value)
            return "file"

    Pickler(pipe).dump(call)
    for file in files:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            pickle.dump(chunk, pipe)
        pickle.dump(b"", pipe)
    pipe.flush()


def _receive(pipe: IO[bytes], stack: ExitStack) -> Any:
    files: list[IO[bytes]] = []

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _name: object) -> IO[bytes]:
            files.append(stack.enter_context(SpooledTemporaryFile(4 * _CHUNK_BYTES)))  # noqa: SIM115
            return files[-1]

    call = Unpickler(pipe).load()
    for file in files:
        while chunk := pickle.load(pipe):
            file.write(chunk)
        file.seek(0)
    return call


def _serve(calls: IO[bytes], results: IO[bytes]) -> None:
    settings = pickle.load(calls)
    start_logging(settings.log_level)
    catalog = Catalog(Store.configured(settings))
    while True:
        with ExitStack() as stack:
            function, arguments = _receive(calls, stack)
            try:
                result = function(catalog, *arguments)
            except BuildImpactError as error:
                result = portable(error)
            except (MemoryError, OSError) as error:
                result = error.with_traceback(None)
            except Exception:
                _log.exception("a helper process failed")
                result = RuntimeError(f"helper process {os.getpid()} failed, and has logged why")
        pickle.dump(result, results)
        results.flush()
        del result


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


if __name__ == "__main__":
    # A signal to the whole process group must not cut short the requests that the web process lets finish.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=[os.getppid()], daemon=True).start()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    with suppress(EOFError, BrokenPipeError):
        _serve(sys.stdin.buffer, sys.stdout.buffer)
