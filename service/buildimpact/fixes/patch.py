"""Edits as a patch for `git apply`, and written into the checkout."""

import difflib
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildimpact.errors import ConflictError
from buildimpact.sources.git.repository import Repository


class EditedFile(NamedTuple):
    # Relative to the source root.
    path: str
    before: bytes
    after: bytes


def as_patch(files: Sequence[EditedFile], root: Path | None = None) -> bytes:
    """Paths start at the top of the checkout that holds `root`. `git apply` silently skips any others."""
    repository = Repository.at(root) if root else None
    prefix = (repository and repository.ask("rev-parse", "--show-prefix")) or ""
    return b"".join(line for file in sorted(files) for line in _diff(file._replace(path=prefix + file.path)))


def _diff(file: EditedFile) -> Iterator[bytes]:
    old, new = _quoted(f"a/{file.path}"), _quoted(f"b/{file.path}")
    yield b"diff --git %s %s\n" % (old, new)
    # Only a line feed ends a line for git, whereas `splitlines` knows many line ends.
    before, after = (io.BytesIO(each).readlines() for each in (file.before, file.after))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, old, new):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    spelt = b"".join(b"\\%03o" % each if each < 32 or each in b'"\\' else bytes([each]) for each in name)
    return name if spelt == name and b" " not in name else b'"%s"' % spelt


def apply_edits(root: Path, files: Sequence[EditedFile], changed: Sequence[str]) -> None:
    """Write all of `files` or none. `changed` lists the files of the proof that differ by now."""
    if changed:
        more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
        raise ConflictError(
            f"{changed[0]}{more} changed while the patch was being proved, so nothing was applied",
            hint="Run `buildimpact fix` again, and leave the checkout alone until it ends.",
        )
    written = []
    try:
        for file in files:
            (root / file.path).write_bytes(file.after)
            written.append(file)
    except BaseException:
        for file in written:
            (root / file.path).write_bytes(file.before)
        raise
