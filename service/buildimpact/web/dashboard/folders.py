"""Walk down a tree of paths one folder at a time. The root is the empty string."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# A folder with more of the weight than this gives way to its subfolders.
_LARGE_SHARE = 0.25


def is_below(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _child_of(folder: str, path: str) -> str:
    """The subfolder of `folder` on the way to `path`, or `folder` itself if the file lies right in it."""
    end = path.find("/", len(folder) + 1)
    return folder if end < 0 else path[:end]


def _shared_folder(paths: Iterable[str]) -> str:
    """The deepest folder that holds all of `paths`."""
    return posixpath.commonprefix(list(paths)).rpartition("/")[0]


def trail(folder: str) -> list[tuple[str, str]]:
    """The name and path of each folder from the root down to `folder`."""
    parts = folder.split("/")
    return [(name, "/".join(parts[: depth + 1])) for depth, name in enumerate(parts) if name]


@dataclass(frozen=True)
class Grouping:
    """Folders of telling size below `top`. One that is `opened` keeps only the files right in it."""

    top: str
    opened: frozenset[str]

    @classmethod
    def of(cls, weights: Sequence[tuple[str, float]]) -> "Grouping":
        top = _shared_folder(path for path, _ in weights)
        large = _LARGE_SHARE * sum(weight for _, weight in weights)
        opened, pending = set(), [(top, weights)]
        while pending:
            folder, inside = pending.pop()
            opened.add(folder)
            children = defaultdict(list)
            for each in inside:
                children[_child_of(folder, each[0])].append(each)
            children.pop(folder, None)
            pending += [each for each in children.items() if sum(weight for _, weight in each[1]) > large]
        return cls(top, frozenset(opened))

    def folder_of(self, path: str) -> str:
        folder = self.top
        while folder in self.opened and (child := _child_of(folder, path)) != folder:
            folder = child
        return folder
