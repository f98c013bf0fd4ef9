"""Outside programs, and the installed command."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.in_process import run_in_process

PROGRAM = str(Path(sys.executable).with_name("buildimpact"))
PROJECT_ROOT = Path(__file__).parents[2]

# These commands take over the logging and the signals of their process.
_SERVICES = ("serve", "worker", "demo")
# Python reads the variables that begin like this only when it starts.
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ")


def missing(reason):
    """Skip on a developer's machine; fail in CI, which must install everything."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def buildimpact(*arguments, cwd=None, env=None, own_process=False):
    """Run the real command. It must never show a traceback.

    It runs in this process unless it needs its own: pass `own_process` to test what belongs to a process,
    such as its hash seed, its imports or its memory.
    """
    arguments = list(map(str, arguments))
    if own_process or _needs_own_process(arguments, env or {}):
        variables = {**os.environ, **(env or {})}
        done = subprocess.run(
            [PROGRAM, *arguments], cwd=cwd, env=variables, capture_output=True, text=True, timeout=300
        )
    else:
        done = run_in_process(arguments, cwd, env)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _needs_own_process(arguments, env):
    return (
        threading.current_thread() is not threading.main_thread()
        or any(command in _SERVICES for command in arguments[:1])
        or any(name.startswith(_READ_AT_START) for name in env)
    )


def answer(*arguments, status=0, **options):
    """A command's JSON answer, with every row."""
    done = buildimpact(*arguments, "--format", "json", "--limit", "0", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def write_files(folder, files):
    """Write `files`, a dict of text or bytes by relative path. None deletes one."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)
