"""The sample project as a git checkout, to try the commands on."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from buildimpact.demo.commits import sample_commits
from buildimpact.errors import InputError
from buildimpact.repo_config import FILE_NAME
from buildimpact.sources.git.repository import Repository


def write_checkout(folder: Path) -> None:
    """Create `folder`, with the history of the sample's branch main."""
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise InputError(
            f"cannot create {folder}: {error.strerror}", hint="Name a new folder, in one that you can write."
        ) from error
    repository = Repository(folder)
    repository.run("init", "--quiet")
    history = "".join(_fast_import_lines()).encode()
    done = subprocess.run(repository.command("fast-import", "--quiet"), input=history, capture_output=True)
    if done.returncode:
        raise repository.failure("fast-import", done.stderr)
    repository.run("checkout", "--quiet", "--force", "main")


def _fast_import_lines() -> Iterator[str]:
    for commit, files in sample_commits():
        if commit.branch != "main":
            continue
        assert commit.committed_at is not None
        yield "commit refs/heads/main\n"
        yield f"committer Demo <demo@example.invalid> {commit.committed_at.timestamp():.0f} +0000\n"
        yield _data(commit.subject or "")
        for path, text in (files | {FILE_NAME: commit.config or "", ".gitignore": "/build/\n"}).items():
            yield f"M 100644 inline {path}\n{_data(text)}"


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
