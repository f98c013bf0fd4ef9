"""The command line, run inside the test's process to save starting Python and importing the package."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager

import pytest

from buildimpact.cli import main

_STREAMS = {"stdin": (0, "r"), "stdout": (1, "w"), "stderr": (2, "w")}


def run_in_process(arguments, cwd=None, env=None):
    """Call the real entry point, and return what `subprocess.run` would. Only for the main thread."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setattr(sys, "argv", ["buildimpact", *arguments])
        files = {name: stack.enter_context(tempfile.TemporaryFile("w+")) for name in _STREAMS}
        # The command must look up TMPDIR afresh.
        patch.setattr(tempfile, "tempdir", None)
        patch.chdir(cwd or ".")
        for name, value in (env or {}).items():
            patch.setenv(name, str(value))
        with _interpreter_restored(), _redirected(files), pytest.raises(SystemExit) as ended:
            main()
        for file in files.values():
            file.seek(0)
        stdout, stderr = files["stdout"].read(), files["stderr"].read()
    return subprocess.CompletedProcess(arguments, ended.value.code or 0, stdout, stderr)


@contextmanager
def _interpreter_restored():
    """Undo what a command changes in the belief that the process is its own."""
    with ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.getsignal(number))
        yield


@contextmanager
def _redirected(files):
    """Replace the descriptors as well as the streams, because the programs that a command starts use them."""
    with ExitStack() as stack:
        for name, (descriptor, mode) in _STREAMS.items():
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(files[name].fileno(), descriptor)
            errors = "backslashreplace" if name == "stderr" else "strict"
            stream = stack.enter_context(open(descriptor, mode, buffering=1, errors=errors, closefd=False))
            stack.callback(setattr, sys, name, getattr(sys, name))
            setattr(sys, name, stream)
        yield
