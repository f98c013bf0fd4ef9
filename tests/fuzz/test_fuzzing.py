import importlib.util
import subprocess
import sys

from tests.fuzz.targets import TARGETS
from tests.support.tools import PROJECT_ROOT, missing


def test_brief_fuzzing_meets_only_our_own_errors(tmp_path):
    if not importlib.util.find_spec("atheris"):
        missing("atheris is not installed")

    done = subprocess.run(
        [sys.executable, "-m", "tests.fuzz", tmp_path, "-seed=1", "-runs=300", "-verbosity=0"],
        cwd=PROJECT_ROOT,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )

    assert done.stdout.splitlines() == [f"{name} passed" for name in TARGETS], done.stderr[-5000:]
