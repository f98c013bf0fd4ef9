"""Replay the sample project's history."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from buildimpact.model.history.commit import Commit
from buildimpact.sources.source import walk_folder

SAMPLE = Path(__file__).parent / "sample"
# The sources that each variant does not build.
VARIANTS = {"default": (), "server": ("src/audio/", "src/editor/", "src/gpu/", "src/main.cpp")}


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    subject: str
    branch: str = "main"
    edit: tuple[str, ...] = ()
    include: tuple[tuple[str, str], ...] = ()
    exclude: tuple[tuple[str, str], ...] = ()

    def applied(self, files: dict[str, str]) -> dict[str, str]:
        files = dict(files)
        for path in self.edit:
            files[path] += f"// {self.subject}.\n"
        for path, header in self.include:
            text = files.get(path, "")
            after_includes = text.find("\n", max(text.rfind("#include"), 0)) + 1
            name = header if header.startswith("<") else f'"{header}"'
            files[path] = f"{text[:after_includes]}#include {name}\n{text[after_includes:]}"
        for path, header in self.exclude:
            files[path] = files[path].replace(f'#include "{header}"\n', "")
        return files


def sample_commits() -> Iterator[tuple[Commit, dict[str, str]]]:
    """Each commit with its files, oldest first, one a day up to now."""
    history = msgspec.toml.decode((SAMPLE / "history.toml").read_bytes(), type=dict[str, list[_Step]])
    steps = [_Step("Start the engine"), *history["commits"]]
    budget = (SAMPLE / "budget.toml").read_text(encoding="utf-8")
    first = {name: member.text() for name, member in walk_folder(SAMPLE / "tree")}
    before: dict[str, str] = {}
    parent = None
    for number, step in enumerate(steps, 1):
        files = step.applied(before or first)
        commit = Commit(
            id=hashlib.sha256(f"{parent} {step.subject}".encode()).hexdigest()[:40],
            parent=parent,
            changed=tuple(path for path in files if files[path] != before.get(path)),
            branch=step.branch,
            subject=step.subject,
            committed_at=datetime.now(UTC).replace(microsecond=0) - timedelta(days=len(steps) - number),
            config=budget,
        )
        yield commit, files
        if step.branch == "main":
            before, parent = files, commit.id
