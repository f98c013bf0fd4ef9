"""Real git repositories."""

import subprocess
from pathlib import Path

from tests.support.tools import write_files


class Checkout:
    def __init__(self, folder):
        self.folder = Path(folder)

    @classmethod
    def create(cls, folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        checkout = cls(folder)
        checkout.git("init", "-q", "-b", "main")
        return checkout

    def git(self, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="Change"):
        """Write or delete `files`, commit everything, and return the commit's id."""
        write_files(self.folder, files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
