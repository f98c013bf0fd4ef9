"""Run git in a checkout. Nothing here writes to it."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildimpact.errors import InputError


@dataclass(frozen=True)
class Repository:
    """`folder` is the source root: the checkout's top, or a folder in it. Paths are relative to it."""

    folder: Path
    # The object folders of other repositories, such as its submodules, whose blobs `answers` reads too.
    borrowed_objects: tuple[str, ...] = ()

    @classmethod
    def at(cls, folder: Path) -> "Repository | None":
        """The repository that holds `folder`, rooted there; None without one, or without git."""
        repository = cls(folder.resolve())
        return repository if repository._is_plausible() and repository.ask("rev-parse", "--git-dir") else None

    @classmethod
    def refusal(cls, folder: Path) -> InputError | None:
        """Why git cannot read a folder that looks like part of a checkout. None if nothing is wrong."""
        repository = cls(folder.resolve())
        try:
            if repository._is_plausible():
                repository.run("rev-parse", "--git-dir", env={**os.environ, "LC_ALL": "C"})
        except InputError as error:
            if "safe.directory" in error.message:
                top = next((each for each in repository._upwards() if (each / ".git").exists()), folder)
                command = f"git config --global --add safe.directory {shlex.quote(str(top))}"
                return InputError(
                    f"git refuses the checkout {top}, because another user owns it",
                    hint=f"If you trust it, run: {command}",
                )
            # Git says this of a folder with no checkout, and gives a path if a checkout's .git leads nowhere.
            if "not a git repository (or any" not in error.message:
                hint = error.hint or "Make `git status` work in that folder."
                return InputError(error.message.partition("\n")[0], hint=hint)
        return None

    def _upwards(self) -> tuple[Path, ...]:
        return self.folder, *self.folder.parents

    def _is_plausible(self) -> bool:
        """Looking for .git first saves starting git where it would find nothing."""
        signs = (*(each / ".git" for each in self._upwards()), self.folder / "HEAD")
        return "GIT_DIR" in os.environ or any(map(os.path.exists, signs))

    def top(self) -> "Repository":
        return Repository(Path(self.ask("rev-parse", "--show-toplevel") or self.folder))

    def submodule(self, path: str) -> "Repository | None":
        """None unless it is checked out."""
        return Repository(self.folder / path) if (self.folder / path / ".git").exists() else None

    def command(self, *arguments: str) -> list[str]:
        return ["git", "--no-optional-locks", "-C", os.fspath(self.folder), *arguments]

    def run(self, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
        try:
            done = subprocess.run(
                self.command(*arguments), capture_output=True, stdin=subprocess.DEVNULL, env=env
            )
        except OSError as error:
            raise InputError(f"cannot run git: {error.strerror}", hint="Install git.") from error
        if done.returncode:
            raise self.failure(arguments[0], done.stderr)
        return done.stdout

    def failure(self, command: str, stderr: bytes) -> InputError:
        return InputError(f"git {command} failed in {self.folder}: {stderr.decode(errors='replace').strip()}")

    def run_on_work_tree(self, *arguments: str) -> bytes:
        """`git diff` rewrites the index when file times have moved, whatever it is told. It gets a copy."""
        index = self.folder / os.fsdecode(self.run("rev-parse", "--git-path", "index")).removesuffix("\n")
        with tempfile.TemporaryDirectory() as scratch:
            if index.exists():
                shutil.copy2(index, scratch)
            return self.run(
                *arguments, env={**os.environ, "GIT_INDEX_FILE": os.path.join(scratch, index.name)}
            )

    def ask(self, *arguments: str) -> str | None:
        """Git's answer without its last line end, or None if it has none."""
        try:
            return self.run(*arguments).decode(errors="replace").removesuffix("\n") or None
        except InputError:
            return None

    def resolve(self, ref: str) -> str | None:
        """The full id of the commit that `ref` names, if this clone has it."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def fields_of(output: bytes) -> list[str]:
    """What git prints under -z."""
    return output.decode(errors="replace").split("\0")[:-1]
