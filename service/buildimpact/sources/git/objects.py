"""Trees and blobs, straight from git's object store."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Literal, NamedTuple

from buildimpact.errors import InputError
from buildimpact.sources.git.repository import Repository, fields_of


class Entry(NamedTuple):
    """What lies at a path. Two equal entries have the same content."""

    kind: Literal["blob", "file", "link", "submodule"]
    # A blob's id, the name to open a file by, a link's target, or nothing.
    content: str


Tree = dict[str, Entry]

SUBMODULE = Entry("submodule", "")
LINK_MODE = "120000"
SUBMODULE_MODE = "160000"


def commit_tree(repository: Repository, commit: str) -> Tree:
    listing = repository.run("ls-tree", "-r", "-z", commit)
    records = (record.partition("\t") for record in fields_of(listing))
    return entries_of(
        repository, [(path, facts[:6], facts[facts.rfind(" ") + 1 :]) for facts, _, path in records]
    )


def entries_of(repository: Repository, records: Sequence[tuple[str, str, str]]) -> Tree:
    """The entries for `records`, each a path, a mode and an object's id."""
    tree = {
        path: SUBMODULE if mode == SUBMODULE_MODE else Entry("blob", blob) for path, mode, blob in records
    }
    links = {path: blob for path, mode, blob in records if mode == LINK_MODE}
    for path, target in zip(links, read_blobs(repository, list(links.values())), strict=True):
        tree[path] = Entry("link", target.decode(errors="replace"))
    return tree


def read_blobs(repository: Repository, ids: Sequence[str]) -> Iterator[bytes]:
    """The content of each blob, in order."""
    if not ids:
        return
    with answers(repository, ("cat-file", "--batch", "--buffer"), ids) as stream:
        for blob in ids:
            size = stream.readline().rpartition(b" ")[2].strip()
            if not size.isdigit() or len(data := stream.read(int(size))) + len(stream.read(1)) <= int(size):
                raise InputError(
                    f"{repository.folder}: git cannot read object {blob}",
                    hint="If this is a partial clone, clone it again without --filter; else run git fsck.",
                )
            yield data


@contextmanager
def answers(
    repository: Repository, arguments: Sequence[str], questions: Sequence[str]
) -> Iterator[IO[bytes]]:
    """Git's output for lines of input. They come from a file, so that git works ahead and never deadlocks."""
    with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as complaints:
        asked.write("".join(f"{question}\n" for question in questions).encode())
        asked.seek(0)
        command = repository.command(*arguments)
        borrowed = os.pathsep.join(repository.borrowed_objects)
        env = {**os.environ, "GIT_ALTERNATE_OBJECT_DIRECTORIES": borrowed} if borrowed else None
        with subprocess.Popen(
            command, stdin=asked, stdout=subprocess.PIPE, stderr=complaints, env=env
        ) as git:
            assert git.stdout is not None
            yield git.stdout
            git.stdout.read()
        if git.returncode:
            complaints.seek(0)
            raise repository.failure(arguments[0], complaints.read())
