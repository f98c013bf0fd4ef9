"""The files of a folder on disk, in the form that a commit's tree has."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.sources.git.objects import SUBMODULE, Entry, Tree, entries_of
from buildimpact.sources.git.repository import Repository, fields_of
from buildimpact.sources.source import RESOURCE_FORK, SKIPPED_FOLDERS

# A folder that holds one of these was written by a tool, unless it holds a build script too.
BUILD_MARKERS = frozenset({"CMakeCache.txt", ".ninja_log", ".ninja_deps", "config.status", "pyvenv.cfg"})
BUILD_SCRIPTS = frozenset({"CMakeLists.txt", "meson.build", "configure"})


def folder_tree(folder: Path, *, strict: bool = True) -> Tree:
    """Everything below `folder`. Unless `strict`, folders that cannot be listed are passed over."""
    tree = {}
    pending = [(os.fspath(folder), "")]
    while pending:
        location, prefix = pending.pop()
        try:
            with os.scandir(location) as listing:
                for item in listing:
                    path = prefix + _readable(item.name)
                    if item.is_symlink():
                        tree[path] = _link(item.path)
                    elif item.is_dir():
                        if item.name not in SKIPPED_FOLDERS:
                            pending.append((item.path, path + "/"))
                    elif item.is_file() and not item.name.startswith(RESOURCE_FORK):
                        tree[path] = Entry("file", item.path)
        except OSError as error:
            if strict:
                raise InputError(f"{location}: {error.strerror}", hint="Give a readable folder.") from error
    return tree


def working_tree(repository: Repository) -> Tree:
    """Tracked files, and untracked ones that are not ignored. An unedited file is its blob's entry."""
    questions = (("--stage",), ("--modified",), ("--others", "--exclude-standard"))
    with ThreadPoolExecutor() as threads:
        staged, edited, untracked = threads.map(
            lambda each: repository.run("ls-files", "-z", *each), questions
        )
    records = (record.partition("\t") for record in fields_of(staged))
    tree = entries_of(repository, [(path, facts[:6], facts[7:-2]) for facts, _, path in records])
    for name in (*_names(edited), *outside_builds(repository.folder, _names(untracked))):
        path, location = _readable(name), os.path.join(repository.folder, name)
        if name.endswith("/") or tree.get(path) == SUBMODULE:
            continue
        if os.path.islink(location):
            tree[path] = _link(location)
        elif os.path.isfile(location):
            tree[path] = Entry("file", location)
        else:
            tree.pop(path, None)
    return tree


def checkout_tree(folder: Path) -> tuple[Repository | None, Tree]:
    """The working tree if git knows of any file in `folder`; else everything in it, and no repository."""
    repository = Repository.at(folder)
    if repository and repository.ask("rev-parse", "--is-inside-work-tree") == "true":
        tree = working_tree(repository)
        if tree:
            return repository, tree
    return None, folder_tree(folder)


def outside_builds(folder: Path, names: Iterable[str]) -> list[str]:
    """The disk is asked, because a .gitignore often hides a build folder's markers but not all its files."""

    @cache
    def is_built(inner: str) -> bool:
        def holds(wanted: Iterable[str]) -> bool:
            return any(os.path.exists(os.path.join(folder, inner, name)) for name in wanted)

        return bool(inner) and (
            is_built(inner.rpartition("/")[0]) or (holds(BUILD_MARKERS) and not holds(BUILD_SCRIPTS))
        )

    return [name for name in names if not is_built(name.rpartition("/")[0])]


def _names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _readable(name: str) -> str:
    """A name on disk as git's output and #include lines are decoded, so that it can be stored and printed."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def _link(location: str) -> Entry:
    return Entry("link", _readable(os.readlink(location)))
