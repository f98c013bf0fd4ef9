"""Find the project's own folder among a command's inputs, and the git repository around it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import DATABASE_NAME
from buildimpact.inputs.options import ReadResult
from buildimpact.model.paths import SOURCE_EXTENSIONS
from buildimpact.repo_config import FILE_NAME
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.trees import BUILD_MARKERS

# A build.ninja may be written by hand, so it marks a build folder only in one that the user named.
_BUILD_MARKERS = BUILD_MARKERS | {"build.ninja", "meson-info"}
_PROJECT_MARKERS = ("CMakeLists.txt", "meson.build", "Kconfig", "configure.ac", "MODULE.bazel", FILE_NAME)


def is_source_tree(path: Path) -> bool:
    """Recognise a project's folder by its top alone. A walk would also find the build folders inside it."""
    if not path.is_dir() or (_holds(path, _BUILD_MARKERS) and not _holds(path, [".git"])):
        return False
    if _holds(path, _PROJECT_MARKERS):
        return True
    sources = (f":(icase)*{extension}" for extension in SOURCE_EXTENSIONS)
    repository = Repository.at(path)
    return repository is not None and repository.ask("ls-files", "--", *sources) is not None


def refuse_several_trees(inputs: Sequence[Path]) -> None:
    """All paths of a scan start at one root, so `src include` would lose the headers or their folder."""
    folders = [
        path
        for path in dict.fromkeys(inputs)
        if is_source_tree(path) or (path.is_dir() and not _holds(path, {*_BUILD_MARKERS, DATABASE_NAME}))
    ]
    if len(folders) > 1:
        raise InputError(
            f"{', '.join(map(str, folders))}: a scan reads one folder of sources",
            hint=f"Give the folder that holds them all, and exclude the rest in {FILE_NAME}.",
        )


def candidate_trees(result: ReadResult, given: Path | None) -> list[Path]:
    """The folders that may hold the sources of a build or of Doxygen's output, the likeliest first."""
    root = result.root
    if given is not None:
        # A build's paths start at the top of the checkout, which may lie above the folder that was given.
        return (
            [given, Path(root)]
            if root and given.resolve().is_relative_to(os.path.realpath(root))
            else [given]
        )
    candidates = [Path(root)] if root and Path(root).is_dir() else []
    if here := Repository.at(Path()):
        # A guessed root may lie below the checkout's top, from which git names its paths.
        candidates.insert(0 if result.snapshot.root_guessed else len(candidates), here.top().folder)
    return list(dict.fromkeys(each.resolve() for each in candidates))


def tracking_repository(folder: Path) -> Repository | None:
    """The repository that tracks `folder`. A download that was only unpacked in a checkout has none."""
    repository = Repository.at(folder)
    return (
        repository if repository and (_holds(folder, [".git"]) or repository.ask("ls-tree", "HEAD")) else None
    )


def from_root(path: str, tree: Path | None) -> str:
    """Respell a typed path from `tree`. It may be absolute, start at the working folder, or cross a link."""
    if tree is None:
        return path
    given = tree.resolve() / path if os.path.exists(tree / path) else Path(path)
    typed = Path(os.path.realpath(given.parent), given.name)
    if typed == given and not Path(path).is_absolute():
        return path
    inside = typed.is_relative_to(tree.resolve()) and (os.path.exists(typed) or Path(path).is_absolute())
    return typed.relative_to(tree.resolve()).as_posix() if inside else path


def _holds(folder: Path, names: Iterable[str]) -> bool:
    return any((folder / name).exists() for name in names)
