"""Outside programs, and the installed command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = str(Path(sys.executable).with_name("buildimpact"))
PROJECT_ROOT = Path(__file__).parents[2]


def missing(reason):
    """Skip on a developer's machine; fail in CI, which must install everything."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def buildimpact(*arguments, cwd=None, env=None):
    """Run the real command. It must never show a traceback."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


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
