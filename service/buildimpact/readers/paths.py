"""Paths as an input spells them: of any system, and perhaps of no file on this disk."""

from collections.abc import Iterable

from buildimpact.graph.paths import clean, is_absolute


def joined(folder: str | None, path: str) -> str:
    """`path` as seen from `folder`, cleaned."""
    if "\\" in path:
        path = path.replace("\\", "/")
    if folder and not is_absolute(path):
        path = f"{folder}/{path}" if folder != "/" else "/" + path
    if "/." in path or "//" in path or path.startswith(".") or path.endswith("/"):
        return clean(path)
    return path


def parent(path: str) -> str:
    return path[: max(path.rfind("/"), path.startswith("/"))]


def is_windows(path: str | None) -> bool:
    return path is not None and path[1:2] == ":"


def below(folder: str | None, path: str) -> str | None:
    """`path` relative to `folder`, or None if it lies elsewhere. Windows paths match in any letter case."""
    if not folder:
        return None
    prefix = folder if folder.endswith("/") else folder + "/"
    if path.startswith(prefix) or (is_windows(folder) and path[: len(prefix)].lower() == prefix.lower()):
        return path[len(prefix) :]
    return None


def contains(folder: str, path: str) -> bool:
    return below(folder, path + "/") is not None


def common_folder(folders: Iterable[str]) -> str:
    """The deepest folder that holds all of `folders`; "" if there is none."""
    remaining = iter(folders)
    common = next(remaining, "")
    for folder in remaining:
        while common and not contains(common, folder):
            common = parent(common) if common != "/" else ""
    return common
