"""A real server on a database that lasts only as long as it does."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from buildimpact.errors import UnavailableError


@contextmanager
def throwaway_server(port: int) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Its URL and its process. The user's own settings and database play no part."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BUILDIMPACT_")}
    with tempfile.TemporaryDirectory(prefix="buildimpact-demo-") as folder:
        environment |= {
            "BUILDIMPACT_DATABASE_URL": f"sqlite:///{folder}/demo.db",
            "BUILDIMPACT_LOG_LEVEL": "warning",
        }
        command = [sys.executable, "-m", "buildimpact", "serve", "--no-auth", "--port", str(port)]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout is not None
                # "Serving URL from …"
                if not (words := process.stdout.readline().split()):
                    raise UnavailableError("the demo's server did not start")
                yield words[1], process
            finally:
                process.terminate()
