"""Walk down a tree of paths one folder at a time. The root is the empty string."""

import posixpath
from collections.abc import Iterable


def is_below(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def child_of(folder: str, path: str) -> str:
    """The subfolder of `folder` on the way to `path`, or `folder` itself if the file lies right in it."""
    end = path.find("/", len(folder) + 1)
    return folder if end < 0 else path[:end]


def shared_folder(paths: Iterable[str]) -> str:
    """The deepest folder that holds all of `paths`."""
    return posixpath.commonprefix(list(paths)).rpartition("/")[0]


def trail(folder: str) -> list[tuple[str, str]]:
    """The name and path of each folder from the root down to `folder`."""
    parts = folder.split("/")
    return [(name, "/".join(parts[: depth + 1])) for depth, name in enumerate(parts) if name]
