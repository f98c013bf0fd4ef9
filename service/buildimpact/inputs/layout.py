"""Where the source root and the build folder lie, as an input spells them."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from buildimpact.inputs.options import ReadOptions
from buildimpact.lazy import cached_property
from buildimpact.model.paths import (
    base_name,
    below,
    clean,
    common_folder,
    contains,
    is_absolute,
    is_windows,
    parent,
)
from buildimpact.sources.git.repository import Repository

# What a build folder outside the root is called, so that its files keep their names on every machine.
OUTSIDE_BUILD = "<build>"

# Stands for the root when an input has only relative paths.
UNKNOWN_ROOT = "/<root>"
# Stands for the build folder when nothing says where that lay.
UNKNOWN_BUILD = "/<build>"

# What CMake puts between a target's folder and a source's path, in the name of an object.
CMAKE_OBJECT = re.compile(r"(?:^|/)CMakeFiles/[^/]+\.dir/(?:(?:Debug|Release|RelWithDebInfo|MinSizeRel)/)?")

# Folders that hold many projects, and so are none's root.
SHARED_FOLDER = re.compile(
    r"(?i)(?:[a-z]:)?(?:/(?:(?:home|users)(?:/[^/]+)?|tmp|opt|usr(?:/src)?|var|mnt))?/?"
)
INSTALLED = re.compile(
    r"(?i)/(?:usr/(?!src/)|usr/src/(?:linux-headers-|kernels/)|lib|nix/|gnu/|applications/|system/)"
    r"|[a-z]:/(?:program files|windows(?: kits)?/|msys|mingw|cygwin)"
    # Where Bazel puts the other repositories of a workspace.
    r"|/.*/execroot/[^/]+/external/"
)
# Folders that are one part of a project, and so are never its root.
PROJECT_PART = re.compile(r"(?i)src|sources?|libs?|inc|includes?|headers")


@dataclass(frozen=True)
class Layout:
    root: str | None
    build_dir: str | None
    # The root comes from the paths alone, so it may lie below the repository's.
    guessed: bool = False

    def relative(self, path: str) -> str:
        """A cleaned path as snapshots spell it. One outside the root and the build folder stays as it is."""
        if (inside := below(self.root, path)) is not None:
            return inside
        if self.root and contains(self.root, path):
            return "."
        if (built := below(self.private_build_dir, path)) is not None:
            return f"{OUTSIDE_BUILD}/{built}"
        return OUTSIDE_BUILD if path == self.private_build_dir else path

    def key(self, output: str) -> str:
        """A unit's identity: its output, relative to the build folder."""
        return below(self.build_dir, output) or self.relative(output)

    @cached_property
    def private_build_dir(self) -> str | None:
        """The build folder, unless the sources lie in it too."""
        shared = self.root and self.build_dir and contains(self.build_dir, self.root)
        return None if shared else self.build_dir

    def fingerprint(self, text: str) -> str:
        """A short hash that is the same wherever the project is checked out and built."""
        for folder, name in self._named_folders:
            # The pattern is slow on large generated files, few of which name a folder.
            if is_windows(folder) or folder in text:
                text = _folder_pattern(folder).sub(rf"\1{name}", text)
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()

    @cached_property
    def _named_folders(self) -> list[tuple[str, str]]:
        names = {self.private_build_dir: OUTSIDE_BUILD, self.root: "<root>"}
        folders = sorted((each for each in names if each and len(each) > 1), key=len, reverse=True)
        return [(folder, names[folder]) for folder in folders]


@lru_cache(maxsize=16)
def _folder_pattern(folder: str) -> re.Pattern[str]:
    # A root such as /src must match in `-I/src/x`, but not in `/usr/src/x` or `/src2`.
    start = r"""(?<![^\s\0"'=,;:(<\[])([-/][A-Za-z]+)?"""
    body = r"[/\\]+".join(map(re.escape, folder.split("/")))
    return re.compile(rf"{start}{body}(?![\w.+-])", re.IGNORECASE if is_windows(folder) else 0)


def given_folder(folder: str | None, options: ReadOptions) -> str | None:
    """--root or --build-dir, cleaned. On the command line a relative one starts from the working folder."""
    if not folder:
        return None
    folder = clean(folder)
    return clean(os.path.abspath(folder)) if options.local and not is_absolute(folder) else folder


def find_layout(
    options: ReadOptions,
    *,
    sources: Iterable[str],
    header_folders: Iterable[str] = (),
    build_dir: str | None = None,
    root: str | None = None,
) -> Layout:
    """The options first, then what the input states (`root`, `build_dir`), then what its paths suggest."""
    build_dir = given_folder(options.build_dir, options) or build_dir
    if options.root:
        return Layout(given_folder(options.root, options), build_dir)
    folders = sorted({parent(path) for path in sources if is_absolute(path)})
    # A CMakeLists.txt may lie in a folder beside the sources.
    written = [
        folder
        for folder in folders
        if not (INSTALLED.match(folder) or (build_dir and contains(build_dir, folder)))
    ]
    guessed = root is None or (bool(written) and not any(contains(root, folder) for folder in written))
    if guessed:
        root = _guess_root([*folders, root] if root else folders, header_folders, build_dir)
    if root and options.local and (top := _checkout_top(root)):
        return Layout(top, build_dir)
    return Layout(root, build_dir, guessed and root is not None)


def _guess_root(folders: list[str], header_folders: Iterable[str], build_dir: str | None) -> str | None:
    header_folders = sorted(
        folder
        for folder in set(header_folders)
        if is_absolute(folder)
        and not INSTALLED.match(folder)
        and not (build_dir and contains(build_dir, folder))
    )
    written = [folder for folder in folders if not (build_dir and contains(build_dir, folder))]
    own = [folder for folder in written if not INSTALLED.match(folder)]
    if build_dir and folders and not own:
        # All sources are in the build folder: a unity build, or one among the sources.
        own = header_folders if all("/Unity/" in folder + "/" for folder in folders) else []
        own = own or [build_dir]
    own = own or written
    root = common_folder(own)
    if SHARED_FOLDER.fullmatch(root) and build_dir:
        # Some sources come from a dependency elsewhere: the project is the one around the build folder.
        around = max((common_folder([build_dir, folder]) for folder in own), key=len, default="")
        root = root if SHARED_FOLDER.fullmatch(around) else around
    if not root:
        return None
    beside_build = common_folder([root, build_dir]) if build_dir else None
    if PROJECT_PART.fullmatch(base_name(root)) and not SHARED_FOLDER.fullmatch(parent(root)):
        root = parent(root)
    for folder in header_folders:
        wider = common_folder([root, folder])
        if wider == root or SHARED_FOLDER.fullmatch(wider):
            continue
        if wider == beside_build or PROJECT_PART.fullmatch((below(wider, folder) or "").partition("/")[0]):
            root = wider
    return root


def _checkout_top(folder: str) -> str | None:
    """The top of the checkout that holds `folder`, spelled through the same links where that works."""
    if not is_absolute(folder) or not os.path.isdir(folder):
        return None
    repository = Repository(Path(folder))
    prefix = repository.ask("rev-parse", "--show-prefix", "--is-inside-work-tree")
    if not prefix or not prefix.endswith("\ntrue"):
        return None
    prefix = prefix.removesuffix("\ntrue")
    if not prefix:
        return folder
    # A tree that was only unpacked below some checkout, such as a home folder, is no part of it.
    if not repository.ask("ls-tree", "--name-only", "HEAD", ".") and not repository.ask("ls-files", "."):
        return None
    if (folder + "/").endswith("/" + prefix):
        return folder[: -len(prefix)] or "/"
    return clean(str(repository.top().folder))
